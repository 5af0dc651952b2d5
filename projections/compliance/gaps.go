package compliance

import (
	"fmt"

	"github.com/acrec/acrec/bus/event"
)

// gapPolicy means that the policy cannot be applied to the run, or misses what it probably means.
//
// No waiver can name it.
const gapPolicy event.GapKind = "policy"

// A Gap is missing evidence in one run, however often it was reported.
type Gap struct {
	Kind   event.GapKind    `json:"kind"`
	Case   string           `json:"case"`
	Run    string           `json:"run"`
	Reason string           `json:"reason"`
	Spoils []event.Evidence `json:"spoils"`
	// Count is how often it was reported, and Events holds the seq of the first few.
	Count  uint64   `json:"count"`
	Events []uint64 `json:"events"`
	Waiver *Waiver  `json:"waiver,omitempty"`
}

// String is the whole gap on one line. It holds recorded text.
func (g *Gap) String() string {
	line := g.Reason
	if g.Count > 1 {
		line += fmt.Sprintf(", %d times", g.Count)
	}
	return line + g.Waiver.note()
}
