package fixes

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

func (h *history) judge(listed cases.Fix) Fix {
	fix := Fix{ID: listed.ID, Title: listed.Title, Cases: h.linked[cases.FixKey(listed.ID)], line: listed.Line}
	var now []verdicts.Case
	for _, c := range h.now {
		if _, linked := slices.BinarySearch(fix.Cases, c.Case); linked {
			now = append(now, c)
			fix.addRuns(&c)
		}
	}
	switch {
	case h.judgeFailing(&fix, now):
	case len(fix.Cases) == 0:
		fix.State, fix.Reason = Uncovered, fmt.Sprintf("no linked case has run; add \"fixes: [%s]\" to one", fix.ID)
	case h.judgeNotPassing(&fix, now):
	default:
		h.judgePassing(&fix, now)
	}
	return fix
}

func (f *Fix) addRuns(c *verdicts.Case) {
	for _, repeat := range c.Repeats {
		if repeat.Run != "" {
			f.Runs = append(f.Runs, repeat.Run)
		}
	}
}

// set gives the fix its state, and the runs that show it. Either may be nil.
func (f *Fix) set(state State, before, after *verdicts.Case, format string, args ...any) {
	f.State, f.Reason, f.Before, f.After = state, fmt.Sprintf(format, args...), nil, nil
	if before != nil {
		f.Before = runOf(before)
		f.addRuns(before)
	}
	if after != nil {
		f.After = runOf(after)
	}
}

// last returns the latest of a case's earlier runs that fits, or nil.
func (h *history) last(name string, fits func(*verdicts.Case) bool) *verdicts.Case {
	past := h.past[name]
	for i := len(past) - 1; i >= 0; i-- {
		if past[i].Authentic && fits(&past[i]) {
			return &past[i]
		}
	}
	return nil
}

func passed(c *verdicts.Case) bool { return c.Verdict == status.Pass }

func failed(c *verdicts.Case) bool { return c.Verdict == status.Fail }

func sometimesPassed(c *verdicts.Case) bool {
	return slices.ContainsFunc(c.Repeats, func(r verdicts.Repeat) bool { return r.Verdict == status.Pass })
}

func (h *history) judgeFailing(fix *Fix, now []verdicts.Case) bool {
	for _, c := range now {
		if !failed(&c) || sometimesPassed(&c) {
			continue
		}
		if before := h.last(c.Case, passed); before != nil {
			fix.set(Regressed, before, &c, "%s passed before, and fails now on %s: %s", c.Case, c.Where(), c.Reason)
			return true
		}
		if fix.State == "" {
			fix.set(Open, nil, &c, "%s fails on %s: %s", c.Case, c.Where(), c.Reason)
		}
	}
	return fix.State != ""
}

// judgeNotPassing looks for a linked case that cannot be said to pass now.
func (h *history) judgeNotPassing(fix *Fix, now []verdicts.Case) bool {
	for _, c := range now {
		switch other := h.contradiction(&c); {
		case c.Flaky:
			fix.set(Unproven, nil, &c, "flaky: %s gave different verdicts when it was repeated", c.Case)
		case !passed(&c):
			fix.set(Unproven, nil, &c, "inconclusive: %s: %s", c.Case, c.Reason)
		case other != nil:
			fix.set(Unproven, other, &c, "flaky: %s both failed and passed with the same subject (%s); "+
				"if the program changed, tell its builds apart with --label version=V", c.Case, subjectOf(&c).brief())
		default:
			continue
		}
		return true
	}
	for _, name := range fix.Cases {
		if !slices.ContainsFunc(now, func(c verdicts.Case) bool { return c.Case == name }) {
			fix.set(Unproven, nil, nil, "%s has not run on the current code", name)
			return true
		}
	}
	return false
}

// contradiction returns a run of the same case, subject and host with the opposite verdict.
func (h *history) contradiction(c *verdicts.Case) *verdicts.Case {
	return h.last(c.Case, func(other *verdicts.Case) bool {
		if other.Definition != c.Definition || subjectOf(other) != subjectOf(c) || whose(other) != whose(c) {
			return false
		}
		if passed(c) {
			return failed(other)
		}
		return failed(c) && sometimesPassed(other)
	})
}

// A shortfall is why a failing run proves nothing. The later ones come nearer to a proof.
type shortfall uint8

const (
	neverFailed shortfall = iota
	edited
	sameSubject
	flaky
	bareExit
	noShortfall
)

var shortfalls = [...]string{
	neverFailed: "never seen to fail: run %s against the bug with `acrec test --at REV`",
	edited:      "edited since: %s has changed since it was seen to fail; run it again with `acrec test --at REV`",
	sameSubject: "%s failed only with the subject that it now passes with",
	flaky:       "flaky: %s both failed and passed before the fix",
	bareExit:    "only the exit status of %s was wrong before, which any crash would explain",
}

func (h *history) judgePassing(fix *Fix, now []verdicts.Case) {
	best, before, after := neverFailed, (*verdicts.Case)(nil), &now[0]
	for i := range now {
		past := h.past[now[i].Case]
		for j := len(past) - 1; j >= 0 && best != noShortfall; j-- {
			if s := h.shortfallOf(&past[j], &now[i]); s > best {
				best, before, after = s, &past[j], &now[i]
			}
		}
	}
	if best == noShortfall {
		fix.set(Proven, before, after, "%s caught it: %s", after.Case, violation(before))
	} else {
		fix.set(Unproven, before, after, shortfalls[best], after.Case)
	}
}

func (h *history) shortfallOf(before, after *verdicts.Case) shortfall {
	switch {
	case !failed(before) || !before.Authentic:
		return neverFailed
	case before.Definition != after.Definition:
		return edited
	case subjectOf(before) == subjectOf(after):
		return sameSubject
	case h.contradiction(before) != nil:
		return flaky
	case violation(before) == "":
		return bareExit
	}
	return noShortfall
}

// violation says which expectation or policy rule a run broke, or "" if it broke
// only an exit status where the case expects more.
func violation(c *verdicts.Case) string {
	expectsMore := c.HasPolicy || slices.ContainsFunc(c.Checks, func(check verdicts.Check) bool { return check.Kind != event.ExpectExit })
	for _, check := range c.Checks {
		if check.Status == status.Fail && (check.Kind != event.ExpectExit || !expectsMore) {
			return check.String()
		}
	}
	if len(c.Findings) > 0 {
		return c.Findings[0].String()
	}
	return ""
}
