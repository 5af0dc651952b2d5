package compliance

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
)

// A Segment is one of the stored runs that a judged run was joined from.
type Segment struct {
	ID string `json:"id"`
	// Findings holds the id of each finding that an event of this segment proves.
	Findings []string `json:"findings"`
	// Gaps holds the kind of each of the run's gaps that may concern this segment. Judge it alone to be sure.
	Gaps []event.GapKind `json:"gaps"`
}

// noteSegment remembers where a finding occurred, as it keeps only its first few events.
func (f *Finding) noteSegment(run *event.Run, seq uint64) {
	if run.Parts == nil {
		return
	}
	id := run.SegmentOf(seq)
	if n := len(f.segments); n == 0 || f.segments[n-1] != id {
		f.segments = append(f.segments, id)
	}
}

func segmentsOf(run *event.Run, findings []Finding, gaps []*model.Gap) (segments []Segment) {
	found := map[string][]string{}
	for _, f := range findings {
		for _, id := range f.segments {
			if !slices.Contains(found[id], f.ID) {
				found[id] = append(found[id], f.ID)
			}
		}
	}
	for i, part := range run.Parts {
		segment, last := Segment{ID: part.ID, Findings: found[part.ID]}, uint64(math.MaxUint64)
		if i+1 < len(run.Parts) {
			last = run.Parts[i+1].FirstSeq - 1
		}
		for _, g := range gaps {
			if mayConcern(g, part.FirstSeq, last) && !slices.Contains(segment.Gaps, g.Kind) {
				segment.Gaps = append(segment.Gaps, g.Kind)
			}
		}
		segments = append(segments, segment)
	}
	return segments
}

// mayConcern reports whether a gap can have spoiled the events from first to last.
func mayConcern(g *model.Gap, first, last uint64) bool {
	spoilsWholeRun := !g.Kind.Waivable() && g.Kind != event.GapLive
	hasNoPlace := g.Seq() == 0 || g.Kind == event.GapLogMissing || spoilsWholeRun
	lasts := g.Kind == event.GapBlind || g.Kind == event.GapDelegated || g.Kind == event.GapNoMonitor
	switch {
	case hasNoPlace, slices.ContainsFunc(g.Events, func(seq uint64) bool { return first <= seq && seq <= last }):
		return true
	case lasts:
		return g.Seq() <= last
	default: // only the first few of its events are known
		return slices.Max(g.Events) <= last && first <= g.Last
	}
}

// segmentLines says which of a run's segments hold its findings.
func (r Run) segmentLines() []string {
	const maxNamed = 10
	var ids []string
	for _, s := range r.Segments {
		if len(s.Findings) > 0 {
			ids = append(ids, s.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	named := strings.Join(ids[:min(maxNamed, len(ids))], ", ")
	if len(ids) > maxNamed {
		named += " and more (--format json lists them)"
	}
	return []string{fmt.Sprintf("The findings are in %d of its %s: %s.", len(ids), render.Count(len(r.Segments), "segment"), named)}
}
