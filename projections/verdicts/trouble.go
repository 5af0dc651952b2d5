package verdicts

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/status"
)

// trouble says why the case did not run as it was written, if it did not.
func (f *Follower) trouble(checks []Check) string {
	r, end, lostScript := f.record, f.run.End, f.lostScript()
	// A case about a refused exec ends with the very status that otherwise means trouble.
	refusedExec := slices.ContainsFunc(checks, func(c Check) bool { return c.Kind == event.ExpectExec && c.Observed == Denied })
	switch gap := r.gaps.Spoiling(); {
	case r.problem != "":
		return r.problem
	case f.reach.OtherCode != "":
		return "it ran today's code at the older revision: it read " + f.reach.OtherCode
	case gap != nil:
		return gap.Reason
	case end == nil || !r.done:
		return "the run was cut short"
	case end.Error != "":
		return "the command never started: " + end.Error
	case end.TimedOut:
		return "the command timed out"
	case !f.watched && f.model.Monitored():
		return "the monitor reported nothing, not even the start of the command"
	case lostScript != "":
		return "the program never started: its script " + lostScript + " could not be opened"
	case end.Exit != nil && !refusedExec && end.Exit.NeverStarted():
		return fmt.Sprintf("a program never started (exit %d)", end.Exit.Code)
	}
	return r.crashReason(checks)
}

// withdraw takes back what a check concluded from something not happening. A
// violation that was seen stands.
func (c *Check) withdraw() {
	if c.Status == status.Fail && c.happened {
		return
	}
	c.Status = status.Inconclusive
	if !c.happened && c.Kind != event.ExpectExit && c.Kind != event.ExpectStatus {
		c.Observed, c.By, c.Errno = Unknown, "", 0
	}
	c.Reason, c.withdrawn = "the case did not run as it was written", true
}
