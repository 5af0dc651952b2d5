package fixes

import (
	"fmt"
	"slices"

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
		h.judgePassing(&fix, listed, now)
	}
	return fix
}

func (f *Fix) addRuns(c *verdicts.Case) {
	if c == nil {
		return
	}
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
			fix.set(Unproven, nil, &c, "flaky: %s gave different verdicts when it was repeated; %s", c.Case, steady)
		case !passed(&c):
			fix.set(Unproven, nil, &c, "inconclusive: %s: %s; %s", c.Case, c.Reason, nextAfter(&c))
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
			fix.set(Unproven, nil, nil, "%s has not run on the current code; give its file to `acrec test`, with no --at, --case or --shard", name)
			return true
		}
	}
	return false
}

// nextAfter says what to do about a case that is inconclusive today.
func nextAfter(c *verdicts.Case) string {
	if c.Run == "" {
		return "let `acrec test` run to its end"
	}
	return fmt.Sprintf("mend that first (`acrec project verdicts %s` shows the output)", c.Run)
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

// judgePassing looks for a proof. Failing that, it speaks of the latest attempt at one, so
// that its advice is never to do what was just done.
func (h *history) judgePassing(fix *Fix, listed cases.Fix, now []verdicts.Case) {
	var latest, edited comparison
	var objection string
	for i := range now {
		for _, past := range slices.Backward(h.past[now[i].Case]) {
			c := comparison{&past, &now[i]}
			if past.Definition != c.after.Definition {
				if failed(&past) && past.Authentic && edited.before == nil {
					edited = c
				}
				continue
			}
			if !failed(&past) && !past.Revision.Earlier {
				continue
			}
			violation, whyNot := h.weigh(c)
			if whyNot == "" {
				fix.set(Proven, c.before, c.after, "%s caught it: %s", c.after.Case, violation)
				fix.addRuns(h.controlOf(c.before))
				return
			}
			if latest.before == nil || past.Time > latest.before.Time {
				latest, objection = c, whyNot
			}
		}
	}
	next := "run `acrec test --prove`"
	if listed.Before == "" {
		next = "give the fix a `before`, a revision that had the bug, for `acrec test --prove` to run it at"
	}
	switch {
	case latest.before != nil:
		fix.set(Unproven, latest.before, latest.after, "%s: %s", latest.after.Case, objection)
		fix.addRuns(h.controlOf(latest.before))
	case edited.before != nil:
		fix.set(Unproven, edited.before, edited.after, "edited since: %s has changed since it was seen to fail; %s", edited.after.Case, next)
	default:
		fix.set(Unproven, nil, &now[0], "never seen to fail: %s has not run against the bug; %s", now[0].Case, next)
	}
}

// weigh returns what an earlier run of the same definition caught, or why it proves nothing and what to do.
func (h *history) weigh(c comparison) (violation, objection string) {
	at := subjectOf(c.before).brief()
	switch {
	case !c.before.Authentic:
		return "", fmt.Sprintf("never seen to fail in a whole and trusted run; `acrec verify %s` says what is wrong with that one", c.before.Run)
	case passed(c.before):
		return "", fmt.Sprintf("never seen to fail: it passes at %s too; make it show the bug, or name a `before` that had the bug", at)
	case !failed(c.before) && c.before.Reach.OtherCode == "":
		return "", fmt.Sprintf("never seen to fail: at %s it was inconclusive (%s); give it what it lacks there, "+
			"in `setup` or the `files` of its `test`, or name a later `before`", at, c.before.Reason)
	case subjectOf(c.before) == subjectOf(c.after):
		return "", "it failed only with the subject that it now passes with; commit the fix, or tell the builds apart with --label version=V"
	case c.before.Flaky && sometimesPassed(c.before), h.contradiction(c.before) != nil:
		return "", fmt.Sprintf("flaky: it both failed and passed at %s; %s", at, steady)
	}
	if violation, objection = c.caught(); objection != "" {
		return "", objection
	}
	return violation, h.objectionToWorktree(c.before)
}

// objectionToWorktree says why a run may have failed only because it was made in a worktree, or "".
func (h *history) objectionToWorktree(old *verdicts.Case) string {
	switch control := h.controlOf(old); {
	case control == nil && old.Checkout != "":
		return "no run shows that it can pass in a worktree at all; run `acrec test --prove`"
	case control == nil, passed(control):
		return ""
	default:
		return fmt.Sprintf("in a worktree it does not pass at %s either (%s); if that code has the fix, give the case what "+
			"git does not hold, in `setup` or the `files` of its `test`, and `git add` any new code; then run it at the old revision again",
			subjectOf(control).brief(), control.Reason)
	}
}

const steady = "change the case so that it does not depend on time, order or chance"
