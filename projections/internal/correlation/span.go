package correlation

import (
	"math"
	"time"

	"github.com/acrec/acrec/bus/event"
)

const forever = event.Time(math.MaxInt64)

// A span is when a claim's effect may have happened, and when it most likely did.
type span struct{ from, to, at event.Time }

func wide(c *Claim) span {
	from, to := c.span(c.log.Window)
	return span{from, to, c.begin.latest}
}

func near(c *Claim) span {
	from, to := c.near()
	return span{from, to, c.begin.latest}
}

// earlier is any time up to the end of the claim's window.
func earlier(c *Claim) span {
	s := wide(c)
	s.from = 0
	return s
}

func anytime(c *Claim) span { return span{0, forever, c.begin.latest} }

// span is when the claim's effects may have begun, give or take slack. A tool
// call that has no result may still be running.
func (c *Claim) span(slack time.Duration) (from, to event.Time) {
	from, to = min(c.begin.earliest, c.end.earliest).Add(-slack), max(c.begin.latest, c.end.latest).Add(slack)
	if c.log.Agent && len(c.Events) == 1 && !decided(c.Outcome) {
		to = forever
	}
	return from, to
}

// nearSlack is how far a tool's work may lie outside the times that an agent logs for it.
const nearSlack = 100 * time.Millisecond

// near is the span in which an effect can be laid at the claim's door.
func (c *Claim) near() (from, to event.Time) {
	if c.log.Agent && c.begin.logged {
		return c.span(nearSlack)
	}
	return c.span(c.log.Window)
}
