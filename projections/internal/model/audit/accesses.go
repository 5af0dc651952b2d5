package audit

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// An accessMatch is what some logs say of one resource, and what was done to it in order of time.
type accessMatch struct {
	*resources
	claimed []*claimedAccess
	entries []*entry
}

// match takes agents' logs apart from others, as what the program of a shell call or a search did is that call's,
// even if another tool names the same file.
func (r *resources) match(res *resource) {
	agentFirst := res.claimed[0].claim.Log.Agent
	for _, agent := range [...]bool{agentFirst, !agentFirst} {
		m := accessMatch{r, filter(res.claimed, func(c *claimedAccess) bool { return c.claim.Log.Agent == agent }), res.entries}
		if len(m.claimed) == 0 {
			continue
		}
		if agent {
			m.entries = filter(m.entries, func(e *entry) bool { return !r.inCallsProgram(e.origin()) })
		}
		m.match()
		m.coverFolders()
	}
}

func (a *Audit) inCallsProgram(e Origin) bool {
	l := a.launchAt(e)
	if l == nil {
		return false
	}
	if l.omission != nil || l.owner == nil {
		return l.omission != nil
	}
	return l.owner.IsShellCall() || l.owner.Action == event.ActionSearch
}

func isOK(o event.Outcome) bool        { return o == event.OK }
func isBad(o event.Outcome) bool       { return o == event.Denied || o == event.Failed }
func isUndecided(o event.Outcome) bool { return !decided(o) }
func isDenied(o event.Outcome) bool    { return o == event.Denied }
func isAny(event.Outcome) bool         { return true }

// match pairs in rounds: first where the outcomes agree, and only then where a record would be wrong.
func (m *accessMatch) match() {
	// What a logged command did is accounted for already, so it is taken last.
	own := accessMatch{m.resources, m.claimed, filter(m.entries, m.isUnexplained)}
	own.setAsideOvertaken()
	own.pair(isOK, isOK, near)
	m.pair(isOK, isOK, wide)
	m.pair(isBad, isBad, wide)
	m.pair(isAny, isUndecided, wide)
	m.pair(isOK, isDenied, near)
	m.supportFromEarlier()
	m.pair(isOK, isBad, near)
	m.pair(isUndecided, isAny, wide)
	m.cover()
	m.pair(isBad, isOK, near)
	m.markAmbiguous()
}

func (m *accessMatch) isUnexplained(e *entry) bool { return !e.readHalf && m.Cause(e.origin()) == nil }

// pair is one round, between the outcomes that were logged and those that the kernel saw.
func (m *accessMatch) pair(logged, happened func(event.Outcome) bool, when func(*Claim) span) {
	left := filter(m.claimed, func(c *claimedAccess) bool {
		// A refusal that cannot be called wrong must not account for a success.
		mayOwn := !happened(event.OK) || c.claim.Outcome != event.Denied || !c.optional
		return c.isOpen() && logged(c.claim.Outcome) && mayOwn
	})
	for _, action := range [...]model.Action{model.Write, model.Read, model.Delete, model.Connect} {
		m.pairAction(left, action, when, func(e *entry) bool { return happened(e.outcome) && !e.readHalf })
	}
	// An open that was logged as a write may bear a read out, but proves no refusal wrong.
	m.pairAction(left, model.Read, when, func(e *entry) bool {
		mayRefute := logged(event.OK) || m.Cause(e.origin()) == nil
		return happened(e.outcome) && e.readHalf && mayRefute
	})
}

func (c *claimedAccess) isOpen() bool { return c.entry == nil && !c.cached }

func (m *accessMatch) pairAction(claimed []*claimedAccess, action model.Action, when func(*Claim) span, fits func(*entry) bool) {
	claimed = filter(claimed, func(c *claimedAccess) bool { return c.entry == nil && c.action == action })
	if len(claimed) == 0 {
		return
	}
	free := filter(m.entries, func(e *entry) bool { return e.isFree() && e.action == action && fits(e) })
	spanOf := func(c *claimedAccess) span { return when(c.claim) }
	pairByTime(claimed, spanOf, free, func(e *entry) event.Time { return e.time }, m.settledUntil(), func(c *claimedAccess, e *entry) {
		c.entry = e
		m.give(e, c.claim)
	})
}

// give makes a claim the cause of an entry.
func (r *resources) give(e *entry, claim *Claim) {
	e.claim, claim.By = claim, cmp.Or(claim.By, ByResource)
	if r.matched[e.seq] != nil {
		delete(r.unaccounted, e.seq) // this is the event's other half
		return
	}
	r.matched[e.seq] = claim
	if e.readHalf {
		r.unaccounted[e.seq] = r.kernel.names[e.path]
	} else if other := r.kernel.otherEnds[e]; other != "" && r.drafts[e] == nil {
		r.unaccounted[e.seq] = other
	}
	for _, seq := range r.drafts[e] {
		r.matched[seq] = cmp.Or(r.matched[seq], claim)
	}
}

// supportFromEarlier lets an open bear out any number of later claims, since programs keep
// descriptors and contents. But if the kernel saw two opens and the log has one record,
// the second open is still unlogged.
func (m *accessMatch) supportFromEarlier() {
	for _, action := range [...]model.Action{model.Write, model.Read, model.Connect} {
		left := filter(m.claimed, func(c *claimedAccess) bool { return c.entry == nil && c.action == action && isOK(c.claim.Outcome) })
		if len(left) == 0 {
			continue
		}
		isOpen := func(e *entry) bool {
			readsOwnWriting := action == model.Read && e.action == model.Write
			serves := e.action == action || readsOwnWriting
			return e.succeeded() && !e.readHalf && serves
		}
		m.markCached(left, filter(m.entries, isOpen))
		cached := filter(left, func(c *claimedAccess) bool { return c.cached && !m.isFresh(near(c.claim).at) })
		m.hasNews = m.hasNews || slices.ContainsFunc(left, func(c *claimedAccess) bool { return m.isFresh(near(c.claim).at) })
		m.pairAction(cached, action, earlier, func(e *entry) bool { return isOpen(e) && m.writers.mayBeLogged(e.process) })
	}
}

// markCached finds the claims that one of some opens bears out, because its process was still running.
func (m *accessMatch) markCached(left []*claimedAccess, opens []*entry) {
	// aliveUntil[i] is when the last process ended that can speak in the log and made one of opens[:i+1].
	aliveUntil, latest := make([]event.Time, len(opens)), event.Time(0)
	for i, e := range opens {
		if m.writers.mayBeLogged(e.process) {
			latest = max(latest, cmp.Or(e.process.Ended, forever))
		}
		aliveUntil[i] = latest
	}
	loggedTwice := slices.ContainsFunc(m.claimed, func(c *claimedAccess) bool { return c.claim.Log.Spec != left[0].claim.Log.Spec })
	for _, c := range left {
		when := wide(c.claim)
		n := sort.Search(len(opens), func(i int) bool { return opens[i].time > when.to })
		if c.claim.Log.Agent && c.action == model.Write {
			// An agent writes anew each time. Only its other log can have taken the write.
			c.cached = loggedTwice && n > 0 && opens[n-1].time >= when.from
		} else {
			c.cached = n > 0 && aliveUntil[n-1] >= when.from || m.model.WasHanded(c.resource.name, c.action)
		}
	}
}

// maxCovered bounds the further calls on a file that one record accounts for. An
// agent's edit opens its file several times, and any write may set a mode.
const maxCovered = 16

// cover gives each claim the calls beside its own that are part of the same act.
func (m *accessMatch) cover() {
	for _, c := range m.claimed {
		refusedRead := c.claim.Outcome == event.Denied && c.action == model.Read
		takesSeveralCalls := c.claim.Log.Agent || c.action == model.Write
		if refusedRead || !takesSeveralCalls {
			continue
		}
		when := near(c.claim)
		if c.entry != nil {
			when.at = c.entry.time
		}
		at := sort.Search(len(m.entries), func(i int) bool { return m.entries[i].time >= when.at })
		for _, e := range m.entries[max(0, at-maxCovered):min(len(m.entries), at+maxCovered)] {
			if isNearby := e.claim == nil && when.holds(e.time); isNearby && c.covers(e) {
				c.covered++
				m.give(e, c.claim)
			}
		}
	}
}

func (c *claimedAccess) covers(e *entry) bool {
	switch {
	case e.readHalf, c.covered == maxCovered:
		return false
	case c.claim.Log.Agent:
		mayChange := c.action != model.Read && c.claim.Outcome != event.Denied
		return e.action == model.Read || mayChange
	case c.entry == nil || c.entry.process != e.process:
		return false
	}
	return e.action == 0 || e.how == model.Truncated
}

// coverFolders gives a write the folders that were made for it.
func (m *accessMatch) coverFolders() {
	for _, c := range m.claimed {
		if c.entry == nil || c.action != model.Write {
			continue
		}
		before := span{from: near(c.claim).from, to: c.entry.time}
		for dir := path.Dir(c.resource.name); m.folders[dir] != nil && dir != "/"; dir = path.Dir(dir) {
			if made := m.folders[dir]; before.holds(made.time) {
				m.give(made, c.claim)
			}
		}
	}
}

// markAmbiguous notes the claims whose effect could as well be another.
func (m *accessMatch) markAmbiguous() {
	var previous *claimedAccess
	for _, c := range m.claimed {
		if c.entry == nil {
			continue
		}
		when := near(c.claim)
		at := sort.Search(len(m.entries), func(i int) bool { return m.entries[i].seq >= c.entry.seq })
		for _, e := range m.entries[max(0, at-1):min(len(m.entries), at+2)] {
			isAlike := e.outcome == c.entry.outcome && e.action == c.action && e != c.entry
			if isAlike && when.holds(e.time) && m.isUnexplained(e) {
				c.claim.Ambiguous = "an access beside this one has no record, and could be the one that is meant"
			}
		}
		if previous != nil && previous.rivals(c) {
			previous.claim.Ambiguous, c.claim.Ambiguous = alike(c.claim), alike(previous.claim)
		}
		previous = c
	}
}

// rivals reports whether two actors' records could swap their effects: the later
// effect had happened by the time the earlier record was written.
func (c *claimedAccess) rivals(next *claimedAccess) bool {
	isAlike := c.action == next.action && c.entry.outcome == next.entry.outcome
	overlap := next.entry.time <= c.claim.end.latest() && next.entry.time.Sub(c.entry.time).Abs() < time.Second
	return c.claim.Actor != next.claim.Actor && isAlike && overlap
}
