package audit

import (
	"math"
	"time"

	"github.com/acrec/acrec/bus/event"
)

const forever = event.Time(math.MaxInt64)

// A recordTime is when a record was written, as nearly as is known.
type recordTime struct {
	earliest event.Time
	// uncertainty is how many nanoseconds later it may have been. It is at most a second.
	uncertainty int32
	// logged means that this is by the log's own clock.
	logged bool
}

func (m recordTime) latest() event.Time { return m.earliest + event.Time(m.uncertainty) }

// A span is when a claim's effect may have happened, and when it most likely did.
type span struct{ from, to, at event.Time }

func (s span) holds(t event.Time) bool { return s.from <= t && t <= s.to }

// span is when the claim's effects may have begun, give or take slack. A tool
// call that has no result may still be running.
func (c *Claim) span(slack time.Duration) span {
	s := span{min(c.begin.earliest, c.end.earliest).Add(-slack), max(c.begin.latest(), c.end.latest()).Add(slack), c.begin.latest()}
	if c.Log.Agent && len(c.Events) == 1 && !decided(c.Outcome) {
		s.to = forever
	}
	return s
}

// nearSlack is how far a tool's work may lie outside the times that an agent logs for it.
const nearSlack = 100 * time.Millisecond

// near is the span in which an effect is very likely the claim's.
func near(c *Claim) span {
	if c.Log.Agent && c.begin.logged {
		return c.span(nearSlack)
	}
	return wide(c)
}

// wide allows the log's whole window.
func wide(c *Claim) span { return c.span(c.Log.Window) }

// earlier is any time up to the end of the claim's window.
func earlier(c *Claim) span {
	s := wide(c)
	s.from = 0
	return s
}

func anytime(c *Claim) span { return span{0, forever, c.begin.latest()} }
