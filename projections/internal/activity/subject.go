package activity

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/lazyregexp"
)

// Subject names a path as another run of the same work would.
func (c *Classifier) Subject(path string) string { return maskMadeUp(c.names.Path(path)) }

func maskMadeUp(subject string) string {
	if mayBeMadeUp(subject) {
		subject = madeUp().ReplaceAllString(subject, "${1}${2}${4}*${3}${5}")
	}
	return strings.ReplaceAll(subject, "**", "*")
}

// mayBeMadeUp is false for most of the paths that madeUp does not match, and is far quicker.
func mayBeMadeUp(path string) bool {
	digits, word := 0, 0 // the lengths of the runs that end here
	for _, c := range []byte(path) {
		switch {
		case '0' <= c && c <= '9':
			digits, word = digits+1, word+1
		case 'a' <= c && c <= 'z':
			digits, word = 0, word+1
		case c == '-' && digits >= 4:
			return true
		default:
			digits, word = 0, 0
		}
		if digits >= 9 || word >= 16 {
			return true
		}
	}
	return slices.ContainsFunc([]string{"/objects/", "/s-", ".rcgu", "tmp", ".stash.", ".sock"}, func(mark string) bool { return strings.Contains(path, mark) })
}

// knownStems are what git and Cargo put before a template, whose letters can be of one kind by chance.
var knownStems = strings.Fields(`/.git/t /info/packs_ /info/refs_ /tmp_obj_ /tmp_pack_ /tmp_idx_ /tmp_rev_ /target /rmeta /rustc`)

// TemplateStem returns the fixed start of a path that mkstemp may have made from a template such as stXXXXXX:
// one that ends in six letters and digits, of mixed kinds or after a known stem.
func TemplateStem(path string) (stem string, ok bool) {
	const capitals, others = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz0123456789"
	split := max(0, len(path)-6)
	stem, end := path[:split], path[split:]
	isKnown := slices.ContainsFunc(knownStems, func(known string) bool { return strings.HasSuffix("/"+stem, known) })
	isMixed := strings.ContainsAny(end, capitals) && strings.ContainsAny(end, others)
	return stem, strings.Trim(end, capitals+others) == "" && (isMixed || isKnown)
}

// madeUp matches more than a finding's id may mask, since no waiver depends on it.
var madeUp = lazyregexp.New(strings.Join([]string{
	`\d{4}-\d\d-\d\d[T_][\d_:.-]+\dZ?`,  // a timestamp
	`[0-9a-f]{16,}`,                     // a digest
	`\d{9,}`,                            // a time as a number
	`(/objects/)[0-9a-f]{2}\b`,          // git's folders of objects
	`(/s-)[0-9a-z]{8,}-[\w-]+`,          // Cargo's sessions
	`\b[0-9a-z]{25}\b`,                  // rustc's units of code
	`\.[0-9a-z]{7}(\.rcgu)`,             // and their object files
	`(\.tmp\.|_tmp_|\.stash\.)\d[\d_]*`, // a pid in the name of a draft
	`\b(?:\d+-)*\d+(\.sock)$`,           // or of a socket
}, "|"))
