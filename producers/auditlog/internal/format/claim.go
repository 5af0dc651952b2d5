package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// anonymous is the actor of a record which says that nobody was signed in. An
// empty actor means that the record does not say.
const anonymous = "-"

// noFiles marks a request that was answered without a file, such as a redirect.
var noFiles = []event.ClaimedFile{}

// standsFor gives, for a part that the mapping cannot name, the part whose naming replaces it.
var standsFor = [parts]part{
	partDate: partTime, partMethod: partAction, partRequest: partAction, partAddress: partTarget, partArguments: partTarget, partAllowed: partOutcome, partSuccess: partOutcome,
}

// get returns the field that holds a part of the current record.
func (m *mapper) get(p part) value {
	if !m.row.has[p] && m.templates[p] == nil {
		return value{}
	}
	v, err := m.find(p)
	if err != nil && m.fault == nil {
		m.fault = err
	}
	return v
}

func (m *mapper) find(p part) (value, error) {
	var empty value
	for _, t := range m.templates[p] {
		v, err := m.row.fill(t)
		if err != nil || v.text != "" {
			return v, err
		}
		if v.fieldNode != nil {
			empty = v
		}
	}
	// A pattern's groups keep their usual names, whatever the fields of a JSON record are called.
	isNamed := len(m.templates[p]) > 0 || len(m.templates[standsFor[p]]) > 0
	if isNamed && m.matched == nil {
		return empty, nil
	}
	return m.row.byUsualName(p)
}

// claim turns the row into claims. If a part is missing or cannot be read, the
// rest still counts, as it may show a violation. If two fields conflict, nothing does.
func (m *mapper) claim(r record.Record, e *record.Entry) error {
	m.fault = nil
	given := m.Defaults
	if m.matched != nil {
		given = m.matched.or(given)
	}
	status := wholeNumber(cmp.Or(m.get(partOutcome).text, given.Outcome))
	c := event.Claim{ID: m.get(partID).text, Action: m.action(given.Action, status)}
	actor, target := m.get(partActor), m.target(c.Action)
	if method, url, ok := m.requestLine(); ok {
		c.Action, target = cmp.Or(m.actions[strings.ToLower(method)], method), m.withURL(target, url)
	}
	c.Actor, c.Target = cmp.Or(actor.text, given.Actor), cmp.Or(target.text, given.Target)
	if m.matched != nil && m.matched.Argv {
		c.Target = sudoCommand(c.Target)
	}
	if c.Actor == "" && actor.fieldNode != nil {
		c.Actor = anonymous
	}
	var exitErr error
	c.Exit, exitErr = exitStatus(m.get(partExit))
	c.Outcome = m.outcome(status, c.Exit)
	if isRedirect(status) && event.IsRequest(c.Action) {
		c.Files = noFiles
	}
	var timeErr error
	e.Time, timeErr = m.clock.Parse(m.timeText())
	if err := m.checkChoice(r, actor, target); err != nil {
		return err
	}
	if also := m.furtherTargets(c); len(also) > 0 {
		target.list = withFurther(c.Target, target.list, also)
		c.Target = target.list[0]
	}
	if c.Action != event.ActionExec && slices.ContainsFunc(target.list, isJSONObject) {
		return m.advise(r, partTarget, "the targets are a list of objects; name their field as in LIST.*.FIELD")
	}
	addEach(e, c, target.list)
	switch {
	case c.Action == "":
		return m.advise(r, partAction, "the record has no action")
	case c.Target == "" && needsTarget(c.Action):
		return m.advise(r, partTarget, "the record does not say what to "+c.Action)
	}
	return cmp.Or(timeErr, exitErr)
}

func isJSONObject(text string) bool {
	return strings.HasPrefix(text, "{") && record.CheckJSON(text) == nil
}

// checkChoice returns an error if the actor or the target that was found cannot be trusted.
func (m *mapper) checkChoice(r record.Record, actor, target value) error {
	if c, ok := errors.AsType[*conflict](m.fault); ok {
		if c.a.name == c.b.name {
			return c
		}
		return m.advise(r, c.a.part, fmt.Sprintf("%s and %s differ, and either could be the %s", c.a.name, c.b.name, partNames[c.a.part]))
	}
	hasTarget := target.text != "" && target.part == partTarget
	if hasTarget && m.matched == nil && describesLogger(target) {
		return m.advise(r, partTarget, "the field "+target.name+" seems to name the code that logged, not what was acted on")
	}
	if actor.list != nil {
		return m.advise(r, partActor, "the actor is a list")
	}
	if isText := utf8.ValidString(actor.text) && utf8.ValidString(target.text); m.matched == nil && !isText {
		return errors.New("the record is not UTF-8; save the file as UTF-8")
	}
	return nil
}

// timeText joins a date and a time of day that stand in two fields.
func (m *mapper) timeText() string {
	clock, date := m.get(partTime).text, m.get(partDate).text
	if colon := strings.IndexByte(clock, ':'); date != "" && (colon == 1 || colon == 2) {
		return date + " " + clock
	}
	return cmp.Or(clock, date)
}

// wholeNumber respells a number such as 403.0 or 2.00E+00, as a data frame or a
// spreadsheet writes it, and leaves any other text as it is.
func wholeNumber(text string) string {
	if strings.ContainsAny(text, ".+") {
		if n, err := strconv.ParseFloat(text, 64); err == nil && n == float64(int32(n)) {
			return strconv.Itoa(int(n))
		}
	}
	return text
}

// genericEvent matches what a logger calls every request, whatever its method.
var genericEvent = lazyregexp.New(`^(?i:audit|log|access|(?:http[ ._-]?)?(?:request|response)(?:[ ._-]\w+)?|http)$`)

// action returns an HTTP method in upper case, and any other word in lower case.
func (m *mapper) action(fallback, status string) string {
	action, method := m.get(partAction), m.get(partMethod)
	if action.list != nil || method.list != nil {
		return ""
	}
	if method.text != "" && m.templates[partAction] == nil && genericEvent().MatchString(action.text) {
		action = value{}
	}
	word := cmp.Or(action.text, method.text, fallback)
	lower := strings.ToLower(word)
	if mapped, ok := m.actions[lower]; ok {
		return mapped
	}
	if action.text == "" && event.IsRequest(strings.ToUpper(method.text)) {
		return strings.ToUpper(word)
	}
	// DELETE and CONNECT are also acrec's own words. A status code tells which is meant.
	ours := lower == event.ActionDelete || lower == event.ActionConnect
	if event.IsRequest(word) && (!ours || statusOutcome(status) != event.Unknown) {
		return word
	}
	return lower
}
