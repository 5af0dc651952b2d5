package compliance

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// A Cause is the record in the application's log that a finding belongs to.
type Cause struct {
	ID string `json:"id"`
}

func (c *Cause) String() string { return "in call " + c.ID }

// audit holds the application's log against the policy and the kernel's record,
// after the other rules. A run with no log is not read again.
func (j *judge) audit(_ event.Run) {
	if len(j.start.AuditLogs) == 0 && j.claims == 0 {
		return
	}
	if slices.Contains(j.needs, event.Log) {
		j.gap(nil, gapPolicy, "this build does not judge audit logs", event.Log)
	}
}
