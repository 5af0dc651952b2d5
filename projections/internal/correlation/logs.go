package correlation

import (
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// settleLogs decides which logs are the recorded program's, and drops the claims
// that are not this run's.
func (c *Correlation) settleLogs() {
	blind := c.spoiled(event.Files)
	for _, l := range c.Logs {
		// A log that stayed empty is nobody's; it is all that the program logged.
		l.Foreign = c.Monitored() && !l.written && (l.Records > 0 || l.Wildcard)
	}
	c.Claims = slices.DeleteFunc(c.Claims, func(claim *Claim) bool {
		l := claim.log
		if c.copiedFromBefore(claim) {
			l.Earlier++
			return true
		}
		l.Claims++
		claim.Foreign = l.Foreign
		return l.PassedOver()
	})
	own := map[string]bool{}
	for _, l := range c.Logs {
		if !l.PassedOver() {
			own[l.Spec] = true
			c.recorded = append(c.recorded, l.gaps...)
		}
	}
	for _, l := range c.Logs {
		if !own[l.Spec] {
			own[l.Spec] = true
			c.gap(0, event.GapLogMissing, "the audit log %s never appeared: the recorded program wrote no file that matches it", l.Spec)
		} else if l.Foreign && blind {
			c.gap(0, event.GapUnresolved, "whether the recorded program wrote %s is lost in a gap", l.Path)
		}
	}
	c.complete = len(c.Logs) > 0 && !c.spoiled(event.Log)
}

// copiedFromBefore recognises the calls that an agent copies into a new log when
// it resumes a conversation: they predate the run, in a log whose clock is right.
func (c *Correlation) copiedFromBefore(claim *Claim) bool {
	l, start := claim.log, c.run.Start.Time
	return c.Monitored() && l.Agent && l.Latest >= start && claim.Time < start.Add(-time.Second) && !claim.end.logged
}
