package selection

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

// missingBefore says which segments should have been chosen before the first that was.
func (q Query) missingBefore(first *event.Run, source source) string {
	place := archive.Place(first)
	if place.Number <= 1 || first.Start.Time <= q.Since {
		return ""
	}
	if previous := neighbour(first, place.Previous, source); previous != nil && q.outsideWindow(previous) == tooOld {
		return ""
	}
	pruned := 0
	if source.pruned != nil {
		pruned = source.pruned(place.Series, first.Start.Host, source.trust)
	}
	if pruned >= place.Number-1 {
		return ""
	}
	missing := archive.MissingBefore(first, pruned+1)
	if q.Since != 0 { // the earlier ones may be outside the window
		missing = archive.MissingBefore(first, place.Number-1)
	}
	return fmt.Sprintf("%s; --since %s takes what follows", missing, first.Start.Time)
}

// missingAfter says which segment should have been chosen after the last that was.
func (q Query) missingAfter(last *event.Run, source source) string {
	if !last.GoesOn() || archive.LeftOnlyIdle(last) {
		return ""
	}
	if q.Until != 0 && last.End.Time > q.Until {
		return ""
	}
	if next := neighbour(last, last.End.Next, source); next != nil {
		if q.Sealed || q.outsideWindow(next) != "" {
			return ""
		}
		return "the recording has just gone on to segment " + next.Start.ID + "; --sealed takes those before it"
	}
	place := archive.Place(last)
	return fmt.Sprintf("segment %d (%s) of series %s is missing; --until %s takes what came before",
		place.Number+1, last.End.Next, place.Series, last.End.Time-1)
}

// neighbour returns the segment of a run's series that has an id, or nil if it is not there.
func neighbour(of *event.Run, id string, source source) *event.Run {
	entries, _ := source.runs(id) // if it cannot be listed, it is missing
	for _, e := range entries {
		if e.Run.Start.ID == id && seriesOf(&e.Run) == seriesOf(of) {
			return &e.Run
		}
	}
	return nil
}

// whyNotSegments gives, for each listed segment of one recording, the reason to leave it out.
func (q Query) whyNotSegments(segments []event.Run, asked ends, source source) []reason {
	ofWhole := q.whyNotRecording(outline(segments))
	reasons := make([]reason, len(segments))
	for i := range segments {
		reasons[i] = cmp.Or(ofWhole, q.outsideWindow(&segments[i]))
		// A window would else take the endless record of a gpg-agent, without the run that excuses it.
		if i > 0 && archive.LeftOnlyIdle(&segments[i-1]) && segments[i].End == nil {
			reasons[i] = cmp.Or(reasons[i-1], reasons[i])
		}
	}
	if asked != oldEnd|newEnd || slices.Contains(reasons, "") {
		return reasons
	}
	// The window may lie wholly in what is missing. The segment beside that is then taken, to hold the gap.
	before := 0
	for before < len(reasons) && reasons[before] == tooOld {
		before++
	}
	beganInTime := archive.Place(&segments[0]).Began <= q.Until
	switch {
	case before > 0 && q.missingAfter(&segments[before-1], source) != "":
		reasons[before-1] = ""
	case reasons[0] == tooNew && beganInTime && q.missingBefore(&segments[0], source) != "":
		reasons[0] = ""
	}
	return reasons
}

// outsideWindow gives the reason to leave a run out for its time, if there is one.
// A segment is in the window if any part of it is.
func (q Query) outsideWindow(run *event.Run) reason {
	lastsIntoWindow := reaches(run, q.Since) || q.Mode == Search && outlasts(run, q.Since)
	switch {
	case isUnreadable(run):
		return ""
	case run.Start.Time < q.Since && !lastsIntoWindow:
		return tooOld
	case q.Until != 0 && run.Start.Time > q.Until:
		return tooNew
	case q.Sealed && run.State == event.Live:
		return stillLive
	default:
		return ""
	}
}

// reaches reports whether a run is a segment that was still being recorded after a time.
func reaches(run *event.Run, t event.Time) bool { return run.Series() != "" && outlasts(run, t) }

func outlasts(run *event.Run, t event.Time) bool {
	if run.End != nil {
		return run.End.Time > t
	}
	return run.State == event.Live
}

// hasEventsAfter reads a run whose end is not listed: one that was interrupted, or is on a hub and not yet in its index.
func hasEventsAfter(entry *archive.Entry, t event.Time) bool {
	if end := entry.Run.End; end != nil && end.Time != 0 {
		return false
	}
	run := entry.Load()
	if run.State == event.Damaged {
		return true
	}
	for e := range run.Events {
		if e.Time > t {
			return true
		}
	}
	return false
}
