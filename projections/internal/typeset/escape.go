package typeset

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

var looksEscaped = regexp.MustCompile(`\\(x(?:5c|[89a-f][0-9a-f]))`)

// Escape turns any bytes into UTF-8, reversibly. A byte that is not UTF-8
// becomes \x80 to \xff, and a backslash that would look like such an escape
// becomes \x5c. All other text is unchanged.
func Escape(s string) string {
	if strings.Contains(s, `\x`) {
		s = looksEscaped.ReplaceAllString(s, `\x5c$1`)
	}
	if utf8.ValidString(s) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, s[i])
		} else {
			b.WriteString(s[i : i+size])
		}
		i += size
	}
	return b.String()
}
