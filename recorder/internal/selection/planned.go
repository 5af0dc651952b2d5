package selection

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// unrecorded is the state of a stand-in for a case that a batch planned, and that
// has had no whole run since. It has no ID, and is judged as a run that never started.
const unrecorded event.State = "unstarted"

// StandIns returns a stand-in for each case that one of the runs planned, and
// that has no sealed run among them from then on. Give it the runs before they
// are narrowed: one that is left out on purpose is not missing.
func StandIns(runs []event.Run) []event.Run {
	// An interrupted run does not count. It may not have got as far as saying that it was a case.
	sealed := map[slot][]*event.RunStart{}
	for i, run := range runs {
		if run.State == event.Sealed {
			key := slotOf(&run.Start, run.Start.Case)
			sealed[key] = append(sealed[key], &runs[i].Start)
		}
	}
	var standIns []event.Run
	for _, first := range runs {
		for _, planned := range first.Start.Planned {
			made := slices.ContainsFunc(sealed[slotOf(&first.Start, planned.Case)], func(start *event.RunStart) bool {
				return start.Time >= first.Start.Time && sameCode(start.Revision, first.Start.Revision)
			})
			if !made {
				standIns = append(standIns, standIn(&first.Start, planned))
			}
		}
	}
	return standIns
}

func sameCode(later, earlier event.Revision) bool {
	return later.Commit == earlier.Commit || earlier.HadContentOf(later)
}

// A slot is what two runs share if one can take the other's place.
type slot struct {
	name, host, labels string
	earlier            bool
	// uid keeps the users of one daemon apart.
	uid int
}

func slotOf(start *event.RunStart, name string) slot {
	return slot{name, start.Host, fmt.Sprintf("%q", start.Labels), start.Revision.Earlier, start.UID}
}

func standIn(first *event.RunStart, planned event.Planned) event.Run {
	start := event.RunStart{
		Time: first.Time, Host: first.Host, Case: planned.Case, Labels: first.Labels, Revision: first.Revision, Job: first.Job, UID: first.UID,
		Daemon: first.Daemon,
	}
	problem := "it was planned in the batch that began with run " + first.ID + ", but has no whole run; record it again"
	described := &event.Case{Definition: string(unrecorded), File: planned.File, Fixes: planned.Fixes}
	events := []*event.Event{
		{Source: event.SourceRunner, Kind: event.KindCase, Detail: event.Detail{Case: described}},
		event.NewGap(event.SourceRecorder, event.GapMissingRun, problem, event.Everything),
	}
	for i, e := range events {
		e.Seq, e.Time = uint64(i+1), start.Time
	}
	return event.Run{Start: start, State: unrecorded, Problem: problem, Events: slices.Values(events)}
}
