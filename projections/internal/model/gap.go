package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// Limits that keep the memory flat. Gaps beyond them are still counted.
const (
	maxGaps      = 100 // distinct reasons in a run
	maxGapEvents = 20  // events kept for one gap
)

// A Gap is missing evidence, however often it was reported.
type Gap struct {
	event.Gap
	Times uint64
	// Events holds the seq of the first few events that report it, or that it is about.
	Events []uint64
	// Last is the greatest seq of them all.
	Last uint64
}

// Seq is the gap's first event, or 0 if it is about the run as a whole.
func (g *Gap) Seq() uint64 {
	if len(g.Events) == 0 {
		return 0
	}
	return g.Events[0]
}

// Gaps is a list of gaps, in the order in which they were found.
type Gaps struct {
	All   []*Gap
	byKey map[gapKey]*Gap
}

type gapKey struct {
	kind                event.GapKind
	spoils, log, reason string
}

// Add counts a gap that the event with this seq reports, or (0) that no event does.
func (gs *Gaps) Add(seq uint64, found event.Gap) {
	key := gapKey{found.Kind, fmt.Sprint(found.Spoils), found.Log, found.Reason}
	if gs.byKey[key] == nil && len(gs.All) >= maxGaps && found.Kind.Waivable() {
		found.Reason = "more gaps of this kind; `acrec replay --kind gap` lists those that were recorded"
		key.reason = found.Reason
	}
	g := gs.byKey[key]
	if g == nil {
		g = &Gap{Gap: found}
		if gs.byKey == nil {
			gs.byKey = map[gapKey]*Gap{}
		}
		gs.All, gs.byKey[key] = append(gs.All, g), g
	}
	g.Last = max(g.Last, seq)
	if g.Times++; seq != 0 && len(g.Events) < maxGapEvents {
		g.Events = append(g.Events, seq)
	}
}

// Spoiling returns the first gap that spoils any of the evidence, or nil. A gap that
// spoils everything is found whatever is asked for.
func (gs *Gaps) Spoiling(evidence ...event.Evidence) *Gap {
	for _, g := range gs.All {
		if g.Affects(evidence...) {
			return g
		}
	}
	return nil
}

// Whole reports whether the run can be relied on for the given evidence. With none
// given, it reports whether the run is authentic and ran to its end.
func (gs *Gaps) Whole(evidence ...event.Evidence) bool { return gs.Spoiling(evidence...) == nil }

// Has reports whether there is a gap of a kind.
func (gs *Gaps) Has(kind event.GapKind) bool {
	return slices.ContainsFunc(gs.All, func(g *Gap) bool { return g.Kind == kind })
}

// Drop removes the gaps that pass a test.
func (gs *Gaps) Drop(test func(*Gap) bool) {
	gs.All = slices.DeleteFunc(gs.All, test)
	maps.DeleteFunc(gs.byKey, func(_ gapKey, g *Gap) bool { return test(g) })
}
