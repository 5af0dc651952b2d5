package selection

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

// isForeign reports whether a run was made inside another recording than the one, if any, in which the query is made.
func (q Query) isForeign(run event.Run) bool {
	return run.Start.Nested && !q.nesting.Shares(&run.Start)
}

// compareForLast orders recordings by their claim to be "last". The user who leaves an agent's
// session means that session, and the agent means the last run that it made itself.
func (q Query) compareForLast(a, b event.Run) int {
	nearness := func(run event.Run) int {
		switch {
		case q.isForeign(run):
			return -1
		case run.Start.Nested:
			return 1
		default:
			return 0
		}
	}
	return cmp.Or(cmp.Compare(nearness(a), nearness(b)), cmp.Compare(archive.Place(&a).Began, archive.Place(&b).Began))
}

// setAsideAdvisory takes the foreign runs from those chosen, so that they settle nothing, make nothing
// fresh and meet no requirement. Whoever names only such runs, one by one, means them to count.
func (q Query) setAsideAdvisory(c *Chosen) (advisory []event.Run) {
	namesOneByOne := c.Named && !slices.Contains(q.Names, "last") && !slices.ContainsFunc(q.Names, isExport)
	own := slices.DeleteFunc(slices.Clone(c.Runs), q.isForeign)
	if namesOneByOne && len(own) == 0 {
		return nil
	}
	for i, run := range c.Runs {
		if !q.isForeign(run) {
			continue
		}
		if !namesOneByOne && c.isOutdated(run, c.Runs[i+1:], own) {
			c.LeftOut.add(outdated, 1)
			continue
		}
		run.Advisory = true
		advisory = append(advisory, run)
	}
	c.Runs = own
	return advisory
}

// isOutdated reports whether a nested run was a step on the way, such as a test that failed before it was mended.
// Its outer recording must be among those chosen, since that holds all that its processes did.
func (c *Chosen) isOutdated(run event.Run, later, own []event.Run) bool {
	isOuter := func(other event.Run) bool {
		return other.Start.Host == run.Start.Host && cmp.Or(other.Series(), other.Start.ID) == run.Start.Outer
	}
	isForged := run.State == event.Damaged || run.Signer != "" && !run.Trusted
	if isForged || !slices.ContainsFunc(own, isOuter) {
		return false
	}
	if neverRan(run) || c.Now != nil && !sawContent(&run, *c.Now) {
		return true
	}
	slot, isSecondTry := slotOf(&run.Start, run.Start.Case), secondTryAt(run)
	return slices.ContainsFunc(later, func(again event.Run) bool {
		mayReplace := !again.Start.Nested || again.Start.Outer == run.Start.Outer
		replaces := mayReplace && slotOf(&again.Start, again.Start.Case) == slot
		return replaces && Flaw(again) == "" && isSecondTry(again)
	})
}

// addAdvisory puts back the runs that were set aside. With no others, they cannot pass.
func (c *Chosen) addAdvisory(advisory []event.Run) {
	if len(advisory) == 0 {
		return
	}
	if len(c.Runs) == 0 {
		advisory[len(advisory)-1].AddGap(event.GapMissingRun, "all the runs were made inside a recording that is not among them; name them to judge them alone")
	}
	c.Runs = append(c.Runs, advisory...)
	slices.SortStableFunc(c.Runs, func(a, b event.Run) int { return cmp.Compare(a.Start.Time, b.Start.Time) })
}
