package projections_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/claims"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/costs"
	"github.com/acrec/acrec/projections/diff"
	"github.com/acrec/acrec/projections/explain"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/summary"
	"github.com/acrec/acrec/projections/timeline"
)

var documented = map[string]any{
	"compliance": compliance.Result{}, "finding": compliance.Finding{}, "finding's process": compliance.Process{}, "finding's claim": compliance.Cause{},
	"policy line": policy.Rule{}, "waiver": compliance.Waiver{}, "judged gap": compliance.Gap{}, "judged run": compliance.Run{},
	"claims": claims.Result{}, "claim": claims.Claim{}, "claimed file": event.ClaimedFile{}, "effect": claims.Effect{},
	"discrepancy": claims.Discrepancy{}, "log": claims.Log{}, "log's gap": claims.Gap{},
	"flows": flows.Result{}, "flow": flows.Flow{}, "end": flows.End{}, "server's effect": flows.Effect{}, "skew": flows.Skew{}, "flows' gap": flows.Gap{},
	"summary of a run": summary.Summary{}, "diff": diff.Result{}, "side": diff.Side{}, "act": summary.Act{}, "recorded gap": event.Gap{},
	"explain": explain.Explanation{}, "ancestor": explain.Process{}, "sighting": explain.Sighting{}, "remedy": explain.Remedy{},
	"tree": timeline.Tree{}, "process": timeline.Process{},
	"costs": costs.Result{}, "total": costs.Total{}, "adversarial run": costs.Run{},
}

// fieldsOf lists a type's JSON fields as the manual does, and the objects among them.
func fieldsOf(of reflect.Type) (list string, objects []reflect.Type) {
	var names []string
	for _, field := range reflect.VisibleFields(of) {
		if !field.IsExported() || field.Anonymous {
			continue
		}
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name = "`" + name + "`"; options != "" {
			name += "?"
		}
		inner := field.Type
		for inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if names = append(names, name); inner.Kind() == reflect.Struct {
			objects = append(objects, inner)
		}
	}
	return strings.Join(names, ", "), objects
}

// A field, once printed, is a promise. The manual's tables are the list of them.
func TestTheManualHasEveryJSONField(t *testing.T) {
	page, err := os.ReadFile("../docs/json.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| ([^|]+) \| ([^|]+) \|`).FindAllStringSubmatch(string(page), -1) {
		rows[row[1]] = row[2]
	}
	known := map[reflect.Type]bool{reflect.TypeFor[timeline.Record](): true}
	for _, value := range documented {
		known[reflect.TypeOf(value)] = true
	}
	for name, value := range documented {
		want, objects := fieldsOf(reflect.TypeOf(value))
		if rows[name] != want {
			t.Errorf("docs/json.md should have\n| %s | %s |", name, want)
		}
		for _, object := range objects {
			if !known[object] {
				t.Errorf("%s holds a %s, which is not documented", name, object)
			}
		}
	}
}
