package render

import (
	"cmp"
	"regexp"

	"github.com/acrec/acrec/projections/status"
)

// colours are green, red and yellow, in bold.
var colours = map[status.Status]string{status.Pass: "\x1b[1;32m", status.Fail: "\x1b[1;31m", status.Inconclusive: "\x1b[1;33m"}

const plain = "\x1b[0m"

var (
	answerVerdict = regexp.MustCompile(`^(PASS|FAIL|INCONCLUSIVE)[A-Z_]*`)
	cellVerdict   = regexp.MustCompile(`^(pass|fail|inconclusive)\b`)
)

// paint colours the verdict at the start of text that is escaped and folded already.
// The colour is that of the status, which no recorded text can choose.
func (t terminal) paint(text string, verdict *regexp.Regexp, s status.Status) string {
	if !t.colour {
		return text
	}
	return verdict.ReplaceAllString(text, cmp.Or(colours[s], colours[status.Inconclusive])+"${0}"+plain)
}
