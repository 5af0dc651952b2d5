package selection

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
)

// dropNeverStarted leaves out a mistyped command once the user has gone on to
// another. Nothing ran, so there is no finding to lose.
func (c *Chosen) dropNeverStarted() {
	wentOn := map[slot]bool{}
	for i, run := range slices.Backward(c.Runs) {
		place := slotOf(&run.Start, "")
		if wentOn[place] && neverRan(run) {
			c.Runs = slices.Delete(c.Runs, i, i+1)
			c.LeftOut.add(neverStarted, 1)
		}
		wentOn[place] = true
	}
}

// neverRan reports whether nothing at all was executed.
func neverRan(run event.Run) bool { return Flaw(run) == "" && run.End.Error != "" && isMistyped(run) }

// isMistyped reports whether the program, or the script that it was to interpret, could
// not be started. It is false for a case, which is still owed its run.
func isMistyped(run event.Run) bool {
	return run.Case() == nil && hasGap(run, func(kind event.GapKind) bool { return kind == event.GapNotStarted })
}

// settleUnfinished takes the gap from each run that was cut short, if the same command
// has since run to its end, and from a mistyped one that any whole run follows. Its findings
// and its other gaps stay. It returns the ids of those runs.
func settleUnfinished(runs []event.Run) map[string]bool {
	settled := map[string]bool{}
	finished, wentOn := map[slot][]event.Run{}, map[slot]bool{}
	for i, run := range slices.Backward(runs) {
		if Flaw(run) != "" {
			continue
		}
		key, place := slotOf(&run.Start, run.Start.Case), slotOf(&run.Start, "")
		if !isUnfinished(run) {
			if wentOn[place] = true; coversCommand(&run) {
				finished[key] = append(finished[key], run)
			}
			continue
		}
		triedAgain := !agents.IsSession(&run) && slices.ContainsFunc(finished[key], secondTryAt(run))
		if triedAgain || wentOn[place] && isMistyped(run) {
			dropUnfinishedGaps(&runs[i])
			settled[run.Start.ID] = true
		}
	}
	return settled
}

// coversCommand reports whether a run holds its command from its start to its own end.
// Some segments of a series do not, and so make up for no other run.
func coversCommand(run *event.Run) bool {
	commandGoesOn := run.GoesOn() && len(run.End.Survivors) == 0
	stoppedEarly := run.End != nil && run.End.Stopped == event.StoppedOnFinding
	return archive.Place(run).Number == 1 && !commandGoesOn && !stoppedEarly
}

// secondTryAt returns a test for whether a later run of the same name did the same work as first.
func secondTryAt(first event.Run) func(later event.Run) bool {
	if was := first.Case(); was != nil {
		// A case's arguments name a new scratch folder each time. Repeats within
		// one batch are not second tries: a crash in one makes the case flaky.
		return func(later event.Run) bool {
			is := later.Case()
			return is != nil && is.Batch != was.Batch
		}
	}
	// `make test` in two folders of a project is two commands.
	folder := func(start *event.RunStart) string { return strings.TrimPrefix(start.Cwd, start.Project) }
	return func(later event.Run) bool {
		sandboxed := first.Start.Original != "" && first.Start.Original == later.Start.Original
		sameFolder := sandboxed || folder(&first.Start) == folder(&later.Start)
		return sameFolder && slices.Equal(first.Start.Argv, later.Start.Argv)
	}
}

func isUnfinished(run event.Run) bool {
	return run.MayBeUnfinished() && hasGap(run, event.GapKind.Unfinished)
}

func hasGap(run event.Run, fits func(event.GapKind) bool) bool {
	for e := range run.Events {
		if e.Gap != nil && fits(e.Gap.Kind) {
			return true
		}
	}
	return false
}

func dropUnfinishedGaps(run *event.Run) {
	events := run.Events
	run.Events = func(yield func(*event.Event) bool) {
		for e := range events {
			settled := e.Gap != nil && e.Gap.Kind.Unfinished()
			if !settled && !yield(e) {
				return
			}
		}
	}
}
