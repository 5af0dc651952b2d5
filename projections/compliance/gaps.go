package compliance

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// gapPolicy means that the policy cannot be applied to the run. No waiver can name it.
const gapPolicy event.GapKind = "policy"

// maxGaps is how many reasons are kept for a run. Further ones are counted by kind.
const maxGaps = 100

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

type gaps struct {
	all    []*Gap
	byText map[gapKey]*Gap
}

type gapKey struct {
	kind           event.GapKind
	spoils, reason string
}

// gap records that the judge cannot decide something, because of e or (nil) of the run as a whole.
func (j *judge) gap(e *event.Event, kind event.GapKind, reason string, spoils ...event.Evidence) {
	var seq uint64
	if e != nil {
		seq = e.Seq
	}
	j.gaps.add(j.start, seq, &event.Gap{Kind: kind, Reason: reason, Spoils: spoils})
}

func (gs *gaps) add(run *event.RunStart, seq uint64, from *event.Gap) {
	key := gapKey{from.Kind, fmt.Sprint(from.Spoils), from.Reason}
	if gs.byText[key] == nil && len(gs.all) >= maxGaps && from.Kind.Waivable() {
		key.reason = "more gaps of this kind; `acrec replay --kind gap` lists those that were recorded"
	}
	g := gs.byText[key]
	if g == nil {
		g = &Gap{Kind: from.Kind, Case: run.Case, Run: run.ID, Reason: key.reason, Spoils: from.Spoils}
		if gs.byText == nil {
			gs.byText = map[gapKey]*Gap{}
		}
		gs.all, gs.byText[key] = append(gs.all, g), g
	}
	if g.Count++; seq != 0 && len(g.Events) < maxEvents {
		g.Events = append(g.Events, seq)
	}
}

// has reports whether one gap of a kind spoils all of some evidence.
func (gs *gaps) has(kind event.GapKind, evidence ...event.Evidence) bool {
	return slices.ContainsFunc(gs.all, func(g *Gap) bool {
		return g.Kind == kind && !slices.ContainsFunc(evidence, func(e event.Evidence) bool { return !g.affects(e) })
	})
}

func (g *Gap) affects(evidence ...event.Evidence) bool {
	return (&event.Gap{Spoils: g.Spoils}).Affects(evidence...)
}
