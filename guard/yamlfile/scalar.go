package yamlfile

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

func (n *Node) decodeScalar(v reflect.Value) error {
	text, want, ok := strings.TrimSpace(n.Text), "", false
	switch {
	case v.Kind() == reflect.String:
		v.SetString(n.Text)
		want, ok = "text", true
	case v.Type() == reflect.TypeFor[time.Duration]():
		want, ok = "a duration with a unit, such as 30s or 5m", setDuration(v, text)
	case v.Kind() == reflect.Bool:
		want, ok = "true or false", setBool(v, text)
	case v.CanInt():
		want, ok = "a whole number", setInt(v, text)
	case v.CanUint():
		want, ok = "a whole number that is not negative", setUint(v, text)
	case v.CanFloat():
		want, ok = "a number", setFloat(v, text)
	}
	if !ok || n.Kind != Scalar {
		return n.expected(want)
	}
	return nil
}

func setDuration(v reflect.Value, text string) bool {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	v.SetInt(int64(d))
	return err == nil
}

func setBool(v reflect.Value, text string) bool {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		v.SetBool(true)
	case "false", "no", "off":
		v.SetBool(false)
	default:
		return false
	}
	return true
}

// base reads 010 as ten, as YAML 1.2 does, and 0o10 and 0x10 by their prefixes.
func base(text string) int {
	if strings.HasPrefix(text, "0o") || strings.HasPrefix(text, "0x") {
		return 0
	}
	return 10
}

func setInt(v reflect.Value, text string) bool {
	i, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), base(text), v.Type().Bits())
	v.SetInt(i)
	return err == nil
}

func setUint(v reflect.Value, text string) bool {
	u, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), base(text), v.Type().Bits())
	v.SetUint(u)
	return err == nil
}

func setFloat(v reflect.Value, text string) bool {
	f, ok := finite(text)
	v.SetFloat(f)
	return ok
}

func finite(text string) (float64, bool) {
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// scalar is the value that YAML gives a scalar when no type is asked for.
func (n *Node) scalar() any {
	if n.Quoted {
		return n.Text
	}
	if i, err := strconv.ParseInt(n.Text, 10, 64); err == nil {
		return i
	}
	if f, ok := finite(n.Text); ok {
		return f
	}
	if lower := strings.ToLower(n.Text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	return n.Text
}
