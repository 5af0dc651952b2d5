package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

func (m *mapper) outcome(status string, exit *int) event.Outcome {
	allowed, success := wholeNumber(m.get(partAllowed).text), wholeNumber(m.get(partSuccess).text)
	word := cmp.Or(status, allowed, success)
	if outcome, ok := m.listedOutcome(word); ok {
		return outcome
	}
	if said := wordOutcome(status); (said == event.Denied || said == event.Failed) && m.saysDone(said) {
		return event.Unknown
	}
	for _, outcome := range []event.Outcome{wordOutcome(status), truth(allowed, event.Denied), truth(success, event.Failed)} {
		if outcome != event.Unknown {
			return outcome
		}
	}
	if exit != nil && word == "" {
		return record.ExitOutcome(*exit)
	}
	return event.Unknown
}

// saysDone reports whether another field gives a success, as status=200 does beside
// decision=deny when a rule is only tried out. What was allowed may still fail, so
// decision=allow beside status=404 is no such case.
func (m *mapper) saysDone(said event.Outcome) bool {
	return m.templates[partOutcome] == nil && slices.ContainsFunc(m.row.values, func(v value) bool {
		isVerdict := v.key == "decision" || said == event.Failed && isPermission(v.text)
		if v.part == partOutcome && !isVerdict {
			isRedirected := isRedirect(v.text) // as to a login page
			return wordOutcome(v.text) == event.OK && !isRedirected
		}
		return v.part == partSuccess && truth(v.text, event.Failed) == event.OK
	})
}

func isPermission(word string) bool {
	return slices.Contains([]string{"allow", "allowed", "permit", "permitted", "granted", "accepted"}, strings.ToLower(word))
}

// listedOutcome looks a value up in the mapping's outcomes.
func (f *Format) listedOutcome(word string) (event.Outcome, bool) {
	word = strings.ToLower(word)
	if outcome, ok := f.outcomes[word]; ok || word == "" {
		return outcome, ok
	}
	for _, wild := range f.wildOutcomes {
		if wild.expression.MatchString(word) {
			return wild.outcome, true
		}
	}
	return event.Unknown, false
}

// requestOutcome reads an HTTP status code, unless the mapping lists it.
func (f *Format) requestOutcome(status string) event.Outcome {
	if outcome, ok := f.listedOutcome(status); ok {
		return outcome
	}
	return statusOutcome(status)
}

func truth(text string, otherwise event.Outcome) event.Outcome {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "1":
		return event.OK
	case "false", "no", "n", "0":
		return otherwise
	}
	return event.Unknown
}

func wordOutcome(word string) event.Outcome {
	switch strings.ToLower(word) {
	case "ok", "success", "succeeded", "successful", "allow", "allowed", "permit", "permitted", "granted", "accepted", "done", "completed", "true":
		return event.OK
	case "denied", "deny", "forbidden", "refused", "rejected", "blocked", "unauthorized", "unauthorised", "eacces", "eperm", "erofs":
		return event.Denied
	case "failed", "fail", "failure", "error", "missing", "not found", "not_found", "not-found", "notfound", "enoent", "timeout", "false":
		return event.Failed
	}
	return statusOutcome(word)
}

func statusOutcome(code string) event.Outcome {
	if len(code) != 3 {
		return event.Unknown
	}
	status, _ := strconv.Atoi(code)
	switch {
	case status == 401, status == 403, status == 407, status == 451:
		return event.Denied
	case status == 499, status == 504: // the client or a proxy gave up waiting, and the server may well have done the work
		return event.Unknown
	case status >= 100 && status < 400:
		return event.OK
	case status >= 400 && status < 600:
		return event.Failed
	}
	return event.Unknown
}

func isRedirect(code string) bool { return len(code) == 3 && code[0] == '3' && code != "304" }

func exitStatus(v value) (*int, error) {
	if v.text == "" || v.text == "-" {
		return nil, nil
	}
	code, err := strconv.Atoi(wholeNumber(v.text))
	if err != nil {
		return nil, fmt.Errorf("the exit status in %s is not a whole number", v.name)
	}
	return &code, nil
}
