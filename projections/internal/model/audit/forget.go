package audit

import (
	"maps"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

const (
	// leastSize is how many claims, entries and programs are gathered before any is forgotten.
	leastSize = 1 << 15
	// maxSpare bounds what is kept past its window in case of a late record: so many each of
	// accesses and programs that have no claim, and of claims that have no result.
	maxSpare = 4096
)

// A Settler draws its conclusions from an audit piece by piece, so that the audit can forget.
type Settler interface {
	// Unaccounted returns the seqs of the events for which it still awaits a record.
	Unaccounted() []uint64
	// Settle is called with the audit's Claims and Discrepancies cut down to those that are about to be
	// forgotten. So is each event for which isKept is false.
	Settle(isKept func(seq uint64) bool)
}

// forgotten is what an audit knows of the events that it does not have.
type forgotten struct {
	settler Settler
	// limit is the size at which it next forgets.
	limit int
	// attached is when the monitor had the whole of a running program, if acrec attached to one.
	attached event.Time
	// lastCarried is the seq of the last event of an earlier segment, or 0.
	lastCarried uint64
	// forgottenUntil is the time before which a record's effect may be gone.
	forgottenUntil event.Time
	// oldOpens counts the opens from before that, up to maxOldOpens, at which some are gone.
	oldOpens [model.Connect + 1]int
	// longOvertaken holds the overtaken accesses for which the evidence is gone.
	longOvertaken map[uint64]bool
}

// Forget lets the audit of a series forget what is settled, so that its memory stays flat. When it does
// so depends only on the events. An agent's session is kept whole, as its roles depend on all its calls.
func (a *Audit) Forget(settler Settler) {
	if a.model.Start.Segment != nil && a.checks == nil {
		a.settler, a.limit = settler, leastSize
	}
}

func (a *Audit) seeCarried(s *model.Step) {
	a.reader.see(s)
	a.lastCarried = s.Seq
	if !a.expectsLog() {
		return
	}
	a.kernel.see(s)
	a.noteNews(s)
	for _, access := range s.Accesses {
		if s.Succeeded() && access.Action <= model.Connect {
			a.oldOpens[access.Action]++
		}
	}
}

// mayBeOpenSinceLong reports whether an open that would bear a claim out may have been forgotten.
func (a *Audit) mayBeOpenSinceLong(c *claimedAccess) bool {
	return c.action != model.Delete && !c.claim.Log.Agent && a.oldOpens[c.action] >= maxOldOpens
}

func (a *Audit) forgetIfFull(now event.Time) {
	if a.lastCarried > 0 && a.forgottenUntil == 0 {
		a.forgottenUntil = a.model.Start.Time.Add(-a.longestWindow())
	}
	if a.settler == nil || a.size() < a.limit {
		return
	}
	if len(a.agentFormats()) == 0 && len(a.statements) == 0 {
		a.forget(now)
	}
	a.limit = max(leastSize, 2*a.size())
}

func (a *Audit) forget(now event.Time) {
	a.match(now, false)
	s := a.selectUnsettled()
	a.Claims = slices.DeleteFunc(a.Claims, (*Claim).isKept)
	a.Discrepancies = slices.DeleteFunc(a.Discrepancies, func(d *Discrepancy) bool { return d.Claim == nil || d.Claim.kept })
	for _, g := range a.found {
		if g.claim != nil && !g.claim.kept {
			a.model.Gaps.Add(g.seq, g.Gap)
		}
	}
	a.settler.Settle(func(seq uint64) bool { return s.seqs[seq] })

	a.longOvertaken = map[uint64]bool{}
	for e := range a.kernel.entries {
		isUnclaimed := a.overtaken[e.seq] && e.claim == nil
		if isUnclaimed && e.time <= a.settledUntil() && s.seqs[e.seq] {
			a.longOvertaken[e.seq] = true
		}
	}
	a.kernel, a.read = a.kernel.only(s.seqs), filter(a.read, (*Claim).isKept)
	maps.DeleteFunc(a.reader.byID, func(_ claimKey, c *Claim) bool { return !c.kept })
	clear(a.reader.headings)
	a.pass = pass{passedOver: a.passedOver}
}

// selectUnsettled keeps a claim for a window after it is due, when all that it could be about is due too.
func (a *Audit) selectUnsettled() selection {
	s, since := selection{a, map[uint64]bool{}, map[*model.Program]bool{}}, a.settledUntil().Add(-a.window)
	for _, seq := range a.settler.Unaccounted() {
		s.seqs[seq] = true
	}
	spare := maxSpare
	for _, c := range slices.Backward(a.read) {
		awaitsResult := c.id != "" && !decided(c.Outcome) && !c.answered
		if c.span(c.Log.Window).to > a.settledUntil() && !c.Log.PassedOver() || c.showsPace {
			s.addClaim(c)
		} else if awaitsResult && spare > 0 {
			s.addClaim(c)
			spare--
		}
	}
	// consider keeps an event that has no claim, or notes that a late record can no longer find it.
	consider := func(e Origin) {
		switch {
		case s.seqs[e.Seq]:
		case e.Time > since:
			s.seqs[e.Seq] = true
		case spare > 0:
			s.seqs[e.Seq] = true
			spare--
		default:
			a.forgottenUntil = max(a.forgottenUntil, e.Time.Add(a.window))
		}
	}
	spare = maxSpare
	for e := range a.kernel.newestFirst {
		if a.matched[e.seq] == nil {
			consider(e.origin())
		}
	}
	spare = maxSpare
	for _, p := range slices.Backward(a.kernel.programs) {
		if a.matched[p.Seq] == nil {
			consider(Origin{p.Seq, p.Time, p})
		}
	}
	s.addPrograms(since)
	for _, action := range s.addOldOpens(since) {
		a.oldOpens[action] = maxOldOpens
	}
	s.complete()
	return s
}
