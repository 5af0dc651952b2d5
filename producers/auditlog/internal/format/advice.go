package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// partNames holds the key of each part under fields.
var partNames = [parts]string{
	partNone: "field", partID: "id", partDate: "time", partTime: "time", partActor: "actor", partAction: "action", partMethod: "method", partRequest: "action",
	partTarget: "target", partAddress: "target", partAlso: "also", partArguments: "target", partOutcome: "outcome", partAllowed: "outcome", partSuccess: "outcome", partExit: "exit",
}

// An advice is a record that a mapping could make clear. Its text is worked out
// only when it is shown, as a log can hold millions of them.
type advice struct {
	problem string
	// about is the part that the mapping must name.
	about  part
	format *Format
	names  func() []string
}

func (m *mapper) advise(r record.Record, about part, problem string) error {
	if m.matched != nil {
		return fmt.Errorf("%s. Give its pattern a group (?P<%s>...)", problem, partNames[about])
	}
	return &advice{problem, about, m.Format, func() []string { return m.names(r) }}
}

func (a *advice) Error() string {
	const most = 20
	names := a.names()
	if len(names) == 0 {
		return a.problem + ", and no fields"
	}
	shown := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		shown += fmt.Sprintf(" and %d more", len(names)-most)
	}
	text := fmt.Sprintf("%s. Its fields are %s. Put this in acrec.yaml, check the names, and read the log as mine:FILE: "+
		"audit: {formats: {mine: {format: %s, fields: {%s}}}}", a.problem, shown, a.format.Name, strings.Join(a.proposal(names), ", "))
	if a.about == partAction {
		text += `. To pass over records with no action, add ignore: [{` + a.actionField(names) + `: ""}]`
	}
	return text
}

func (a *advice) actionField(names []string) string {
	if len(a.format.Fields.Action) > 0 {
		return yamlWord(a.format.Fields.Action[0])
	}
	return cmp.Or(likeliest(names, partAction), "FIELD")
}

// proposal names the likeliest field for each main part.
func (a *advice) proposal(names []string) (entries []string) {
	for _, p := range []part{partTime, partActor, partAction, partMethod, partTarget, partOutcome} {
		name := likeliest(names, p)
		if p == a.about {
			name = cmp.Or(name, "FIELD")
		}
		if name != "" {
			entries = append(entries, partNames[p]+": "+name)
		}
	}
	return entries
}

// likeliest returns a field whose name, or the end of it, is a usual one for a part.
func likeliest(names []string, p part) (best string) {
	usual, bestRank := usualVocabulary(), 0
	for _, name := range names {
		f := cmp.Or(usual[fieldKey(name)], usual[fieldKey(name[strings.LastIndexByte(name, '.')+1:])])
		if f.key == "target" || f.key == "file" { // loggers use these two for themselves
			f.rank += len(usual)
		}
		if f.part == p && (best == "" || f.rank < bestRank) {
			best, bestRank = yamlWord(name), f.rank
		}
	}
	return best
}

var plainWord = lazyregexp.New(`^[A-Za-z_][\w.-]*$`)

func yamlWord(name string) string {
	if plainWord().MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// fieldNames lists the names in a JSON or logfmt record, and none of its values.
func (m *mapper) fieldNames(r record.Record) (names []string) {
	const most, longest = 200, 60
	add := func(name string) {
		if len(names) < most && len(name) <= longest && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	var walk func(prefix string, object gjson.Result)
	walk = func(prefix string, object gjson.Result) {
		object.ForEach(func(key, v gjson.Result) bool {
			if name := prefix + key.Str; v.IsObject() && len(name) < longest {
				walk(name+".", v)
			} else {
				add(name)
			}
			return len(names) < most
		})
	}
	if object, err := record.Object(r.Text); err == nil {
		walk("", object)
	} else {
		_ = eachPair(r.Text, func(key, _ string, _ bool) { add(key) }) // the record has been read once already
	}
	return names
}
