package selection

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

// unstarted is the state of a stand-in for a case that a batch planned, and that
// has had no whole run since. It has no ID, and is judged as a run that never started.
const unstarted event.State = "unstarted"

// StandIns returns a stand-in for each case that one of the runs planned, and
// that has no sealed run among them from then on. Give it the runs before they
// are narrowed: one that is left out on purpose is not missing.
func StandIns(runs []event.Run) []event.Run {
	newest := map[slot]event.Time{}
	for _, run := range runs {
		// A run that was cut short may not have got as far as saying that it was a case.
		if at := slotOf(&run.Start, run.Start.Case); run.State == event.Sealed {
			newest[at] = max(newest[at], run.Start.Time)
		}
	}
	var standIns []event.Run
	for _, run := range runs {
		for _, planned := range run.Start.Planned {
			if newest[slotOf(&run.Start, planned.Case)] < run.Start.Time {
				standIns = append(standIns, standIn(&run.Start, planned))
			}
		}
	}
	return standIns
}

// WithoutStandIns returns the real runs, and the names of the cases that the others stand for.
func WithoutStandIns(runs []event.Run) (made []event.Run, missing []string) {
	for _, run := range runs {
		if run.State == unstarted {
			missing = append(missing, run.Start.Case)
		} else {
			made = append(made, run)
		}
	}
	return made, missing
}

// A slot is what a run must share with a planned case to make up for it.
type slot struct {
	name, host, labels, commit string
	earlier                    bool
}

func slotOf(start *event.RunStart, name string) slot {
	return slot{name, start.Host, fmt.Sprintf("%q", start.Labels), start.Revision.Commit, start.Revision.Earlier}
}

func standIn(first *event.RunStart, planned event.Planned) event.Run {
	start := event.RunStart{
		Time: first.Time, Host: first.Host, Case: planned.Case, Labels: first.Labels, Revision: first.Revision, Job: first.Job,
	}
	reason := "it was planned in the batch that began with run " + first.ID + ", but has no whole run; record it again"
	described := &event.Case{Definition: string(unstarted), File: planned.File, Fixes: planned.Fixes}
	events := []*event.Event{
		{Source: event.SourceRunner, Kind: event.KindCase, Detail: event.Detail{Case: described}},
		event.NewGap(event.SourceRecorder, event.GapMissingRun, reason, event.Everything),
	}
	for i, e := range events {
		e.Seq, e.Time = uint64(i+1), start.Time
	}
	return event.Run{Start: start, State: unstarted, Events: slices.Values(events)}
}

func withStandIns(entries []archive.Entry) []archive.Entry {
	runs := make([]event.Run, len(entries))
	for i, entry := range entries {
		runs[i] = entry.Run
	}
	for _, run := range StandIns(runs) {
		entries = append(entries, archive.Entry{Run: run, Load: func() event.Run { return run }})
	}
	return entries
}
