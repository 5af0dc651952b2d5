package event

import "sort"

// A Segment places a run in a series: one long recording, sealed piece by piece.
type Segment struct {
	// Series is the id of the first segment, and Number counts the segments from 1.
	Series string `json:"series"`
	Number int    `json:"number"`
	// Previous is the id of the segment before, and PreviousHead the head of its hash chain, in hex.
	Previous     string `json:"previous,omitempty"`
	PreviousHead string `json:"previous_head,omitempty"`
	// EventsBefore counts the events of all earlier segments. This segment's are numbered on from there.
	EventsBefore uint64 `json:"events_before,omitempty"`
	// Began is when the first segment began.
	Began Time `json:"began"`
}

// A Part is one of the segments that a run was joined from.
type Part struct {
	ID string
	// FirstSeq is the number of its first event.
	FirstSeq uint64
}

// A Survivor is a process that was still running when the command had ended.
type Survivor struct {
	PID     int32  `json:"pid"`
	Program string `json:"program"`
	// Idle marks a well-known helper that only waits to be asked, such as gpg-agent.
	Idle bool `json:"idle,omitempty"`
}

// Series returns the id of the first segment of the run's series, or "" if it is in none.
// A run that left processes behind learns only at its end that it begins one.
func (r *Run) Series() string {
	switch {
	case r.Start.Segment != nil:
		return r.Start.Segment.Series
	case r.GoesOn():
		return r.Start.ID
	default:
		return ""
	}
}

// GoesOn reports whether the run ends at a seam, so that the recording has a next segment.
func (r *Run) GoesOn() bool { return r.End != nil && r.End.Next != "" }

// SegmentOf returns the id of the stored run that holds an event.
func (r *Run) SegmentOf(seq uint64) string {
	later := sort.Search(len(r.Parts), func(i int) bool { return r.Parts[i].FirstSeq > seq })
	if later == 0 {
		return r.Start.ID
	}
	return r.Parts[later-1].ID
}
