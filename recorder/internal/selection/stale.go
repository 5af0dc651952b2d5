package selection

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

const staleReason = "tracked files have changed since it was recorded; record it again, or judge the old code with --rev"

// markStale adds a stale gap wherever a result would otherwise pass for code that was never recorded.
// It returns the ids of the other runs that are stale if each case is judged by itself.
func markStale(runs []event.Run, now event.Revision, mode Mode, settled map[string]bool) (asCases []string) {
	marked := false
	for _, i := range staleCases(runs, now, mode) {
		if mode == JudgeRuns {
			asCases = append(asCases, runs[i].Start.ID)
		} else {
			runs[i].AddGap(event.GapStale, staleReason)
			marked = true
		}
	}
	// A run that was cut short proves nothing of its code, and what settled it may have run other code.
	fresh := slices.ContainsFunc(runs, func(run event.Run) bool { return sawContent(&run, now) && !settled[run.Start.ID] })
	if fresh || marked || mode == JudgeHistory {
		return asCases
	}
	for i := range slices.Backward(runs) {
		if !sawContent(&runs[i], now) && !isUnreadable(&runs[i]) {
			runs[i].AddGap(event.GapStale, staleReason)
			return slices.DeleteFunc(asCases, func(id string) bool { return id == runs[i].Start.ID })
		}
	}
	return asCases
}

// StaleCases returns the runs to which JudgeCases would give a stale gap that they lack here, each with that gap.
func (c Chosen) StaleCases() (stale []event.Run) {
	for _, run := range c.Runs {
		if slices.Contains(c.staleAsCases, run.Start.ID) {
			run.AddGap(event.GapStale, staleReason)
			stale = append(stale, run)
		}
	}
	return stale
}

// markUnverified is markStale for a checkout that git cannot read. It spares a CI job's
// runs, and those of a machine that has never had git, which are as if made outside it.
func markUnverified(runs []event.Run, now event.Revision, gitErr error) {
	reason := fmt.Sprintf("it may be of other code than is checked out (%v); mend that, or choose runs with --all", gitErr)
	for i, run := range runs {
		byJob := run.Start.Job != "" && (now.Commit == "" || isAtCommit(&run, now.Commit))
		neverHadGit := errors.Is(gitErr, exec.ErrNotFound) && !run.Start.Revision.Known()
		if !byJob && !neverHadGit {
			runs[i].AddGap(event.GapStale, reason)
		}
	}
}

// staleCases looks at each case's latest run, as that alone gives its
// verdict: running one case again says nothing of the others.
func staleCases(runs []event.Run, now event.Revision, mode Mode) (indexes []int) {
	seen := map[slot]bool{}
	for i, run := range slices.Backward(runs) {
		key := slotOf(&run.Start, run.Start.Case)
		if mode == JudgeHistory {
			if key.earlier || !isCurrent(&run, now) {
				continue // it is history
			}
			key.labels = "" // a label such as version=1 can mark a run from before the fix
		}
		isLatest := !seen[key]
		seen[key] = true
		if isLatest && !sawContent(&run, now) && run.Case() != nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// sawContent reports whether a run began or ended with the files that are
// tracked now. For a CI job the commit is enough, since jobs touch lock files.
func sawContent(run *event.Run, now event.Revision) bool {
	if run.Start.Job != "" && isAtCommit(run, now.Commit) {
		return true
	}
	return run.Start.Revision.HadContentOf(now) || run.FinalRevision().HadContentOf(now)
}
