package compliance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
)

// A Segment is one of the stored runs that a judged run was joined from.
type Segment struct {
	ID string `json:"id"`
	// Findings holds the id of each finding that an event of this segment proves.
	Findings []string `json:"findings"`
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

func segmentsOf(run *event.Run, findings []Finding) (segments []Segment) {
	found := map[string][]string{}
	for _, f := range findings {
		for _, id := range f.segments {
			if !slices.Contains(found[id], f.ID) {
				found[id] = append(found[id], f.ID)
			}
		}
	}
	for _, part := range run.Parts {
		segments = append(segments, Segment{part.ID, found[part.ID]})
	}
	return segments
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
