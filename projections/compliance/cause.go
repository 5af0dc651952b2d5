package compliance

import (
	"fmt"

	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/render"
)

// A Cause is the record in the application's log that a finding belongs to.
type Cause struct {
	// ID is the claim's, as `project claims` shows it.
	ID     string `json:"id"`
	Actor  string `json:"actor,omitempty"`
	Action string `json:"action,omitempty"`
	Target string `json:"target,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
	// Ambiguous says why it could be another record, if it could.
	Ambiguous string `json:"ambiguous,omitempty"`

	// own marks a finding about the record itself, whose message already tells it.
	own bool
	// phrase names the record as a reader of the log would find it.
	phrase string
}

// String names the record. It holds recorded text.
func (c *Cause) String() string {
	if c.own {
		return c.phrase
	}
	text := fmt.Sprintf("in %s (%s %s %s)", c.phrase, c.Actor, c.Action, render.Shorten(c.Target, 60))
	if c.Ambiguous != "" {
		text = "perhaps " + text
	}
	return text
}

func causeOf(c *audit.Claim) *Cause {
	if c == nil {
		return nil
	}
	return &Cause{ID: c.ID(), Actor: c.Actor, Action: c.Action, Target: c.Target, Tool: c.Tool, Log: c.Log.Path, Offset: c.Offset, Ambiguous: c.Ambiguous, phrase: c.Phrase()}
}
