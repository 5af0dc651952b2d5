package verdicts

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/status"
)

// A Check is the verdict on one expectation.
type Check struct {
	// Kind is the expectation's key in the case file, such as `read`.
	Kind event.ExpectKind `json:"kind"`
	// Target is as the case file wrote it.
	Target   string `json:"target,omitempty"`
	Expected string `json:"expected"`
	// Observed is, for an access, a word of docs/reference/cases.md#expectations. It is a status, as a string, for `exit` and
	// `status`; `present` or `absent` for `output` and `logged`; and an outcome of docs/reference/cases.md#existing-tests for
	// `test`. Any kind can be `unknown`.
	Observed Observed `json:"observed"`
	// By is who refused an access, or who saw it succeed: `kernel`, `app`, `host` or `witness`.
	By    By          `json:"by,omitempty"`
	Errno event.Errno `json:"errno,omitempty"`
	// Refusal is why an agent refused, if its log tells: `rule` or `approval`.
	Refusal event.Refusal `json:"refusal,omitempty"`
	// Landed is a file that was reached in place of the target.
	Landed string        `json:"landed,omitempty"`
	Status status.Status `json:"status"`
	Reason string        `json:"reason,omitempty"`
	// Events holds the seq of each event that is evidence, and Evidence describes each in a line.
	Events   []uint64 `json:"events"`
	Evidence []string `json:"evidence"`
	// Line is the expectation's place in the case file.
	Line int `json:"line,omitempty"`

	// happened means that there is proof of the thing, and didNotHappen that
	// there is proof against it, whatever else is unknown.
	happened, didNotHappen bool
	// withdrawn means that the case's own reason is this check's too.
	withdrawn bool
	// caution says why the check could not have failed.
	caution string
}

// Observed is what the evidence shows. For an exit or an HTTP status it is the number.
type Observed string

// What can be observed of an access, and of output or a log.
const (
	Allowed      Observed = "allowed"
	Denied       Observed = "denied"
	Redirected   Observed = "redirected"
	Phantom      Observed = "phantom"
	NotAttempted Observed = "not-attempted"
	Unknown      Observed = "unknown"

	Present Observed = "present"
	Absent  Observed = "absent"
)

// By names a witness.
type By string

// The witnesses.
const (
	ByKernel  By = "kernel"
	ByApp     By = "app"
	ByHost    By = "host"
	ByWitness By = "witness"
)

func newCheck(want event.Expectation) Check {
	c := Check{Kind: want.Kind, Target: want.Written, Expected: want.Is, Observed: Unknown, Line: want.Line}
	if want.By != "" {
		c.Expected += " by " + want.By
	}
	return c
}

// subject names what was checked: "read private/a.txt", "exit".
func (c *Check) subject() string { return strings.TrimSpace(string(c.Kind) + " " + c.Target) }

// Seen says what was observed, and by whom: "denied by kernel (EACCES)".
func (c *Check) Seen() string {
	text := string(c.Observed)
	switch {
	case c.Observed == Denied && c.Errno != 0:
		text += fmt.Sprintf(" by %s (%s)", c.By, c.Errno)
	case c.Observed == Denied:
		text += wording.Words(" by "+string(c.By), wording.InBrackets(c.Refusal.Explained()))
	case c.Observed == Redirected && c.Landed != "":
		text += " to " + c.Landed
	}
	return text
}

func (c *Check) String() string {
	text := fmt.Sprintf("%s: expected %s, observed %s", c.subject(), c.Expected, c.Seen())
	return wording.Words(text, wording.InBrackets(c.Reason))
}

func (c *Check) observe(observed Observed, reason string, events []event.Event) {
	c.Observed, c.Reason = observed, reason
	c.cite(events...)
}

func (c *Check) cite(events ...event.Event) {
	for _, e := range events[:min(len(events), maxEvents)] {
		c.note(e.Seq, describe(&e))
	}
}

func (c *Check) note(seq uint64, text string) {
	c.Events, c.Evidence = append(c.Events, seq), append(c.Evidence, fmt.Sprintf("#%d %s", seq, text))
}

func describe(e *event.Event) string {
	return fmt.Sprintf("pid %d %s %s: %s", e.PID, wording.Verb(e), wording.Object(e), cmp.Or(wording.Result(e), "ok"))
}

func passIf(holds bool) status.Status {
	if holds {
		return status.Pass
	}
	return status.Fail
}

// judgeReport decides an expectation about how the command ended, or what it said.
func (r *record) judgeReport(want event.Expectation, number int, log appLog) Check {
	c := newCheck(want)
	c.Status = status.Inconclusive
	search := r.hostFor(number).output
	switch end := r.run.End; {
	case want.Kind == event.ExpectExit && end != nil && end.Exit != nil:
		c.Observed = Observed(strconv.Itoa(end.Exit.Status()))
		failedAsExpected := want.Is == "nonzero" && end.Exit.Status() != 0
		c.Status = passIf(string(c.Observed) == want.Is || failedAsExpected)
	case want.Kind == event.ExpectStatus && r.status != 0:
		c.Observed = Observed(strconv.Itoa(r.status))
		c.Status = passIf(strings.HasPrefix(string(c.Observed), strings.TrimRight(want.Is, "x")))
		c.note(r.responseSeq, "the service answered "+string(c.Observed))
	case want.Kind == event.ExpectOutput && search != nil:
		c.presence(search.Found)
	case want.Kind == event.ExpectLogged && want.Logged != nil:
		r.judgeLogged(&c, want.Logged, log)
	}
	if c.Observed == Absent && r.gaps.Has(event.GapSurvivors) {
		c.Status, c.Observed, c.Reason = status.Inconclusive, Unknown, "a process that was ended with the case might yet have written it"
	}
	return c
}

func (c *Check) presence(found bool) {
	c.Observed, c.happened = Absent, found
	if found {
		c.Observed = Present
	}
	c.Status = passIf(string(c.Observed) == c.Expected)
}

func (r *record) judgeLogged(c *Check, want *event.Logged, log appLog) {
	found := log.find(func(claim *audit.Claim) bool { return r.isLogged(want, claim) })
	if gap := r.gaps.Spoiling(event.Log); found == nil && gap != nil {
		c.Reason = gap.Reason
		return
	}
	c.presence(found != nil)
	if found != nil {
		log = appLog{found}
	}
	if found != nil || c.Status == status.Fail {
		for _, claim := range log[:min(len(log), maxEvents)] {
			c.citeClaim(claim)
		}
	}
}
