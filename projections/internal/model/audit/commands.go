package audit

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// matchCommands attributes processes: by a call's id, and then by its command.
// Time only chooses among processes that ran the same command.
func (a *Audit) matchCommands(launches map[string][]*launch) {
	var commands groups[string, *Claim]
	var others []*Claim
	for _, claim := range a.Claims {
		switch keys := a.keysOf(claim); {
		case len(keys) == 0, !claim.checkable():
		case claim.Action == event.ActionExec:
			commands.add(keys[0], claim)
		default:
			others = append(others, claim)
		}
	}
	a.matchCallIDs()
	for _, key := range commands.keys {
		slices.SortStableFunc(launches[key], inTime)
		a.matchBySecrets(commands.lists[key], launches[key])
	}
	for _, claim := range others {
		a.matchSeveral(claim, launches)
	}
	a.inherit()
	a.matchLoosely()
	a.inherit()
	for _, claim := range a.Claims {
		if claim.Action == event.ActionExec && claim.Target != "" && claim.checkable() {
			a.checkCommand(claim)
		}
	}
}

func inTime(a, b *launch) int { return cmp.Compare(a.time(), b.time()) }

// take matches a claim to a launch.
func (a *Audit) take(claim *Claim, l *launch, by Basis) {
	a.launched[claim], claim.By, claim.Kernel = append(a.launched[claim], l), by, Confirmed
	l.claim = cmp.Or(l.claim, claim)
}

func (a *Audit) hasNoLaunch(c *Claim) bool { return len(a.launched[c]) == 0 }

// matchCallIDs gives a call every launch with its id: a denied command is tried
// again, outside the sandbox, under the same one.
func (a *Audit) matchCallIDs() {
	var byID groups[string, *Claim]
	for _, claim := range a.Claims {
		if claim.Log.Agent && claim.id != "" && claim.checkable() {
			byID.add(claim.id, claim)
		}
	}
	for _, l := range a.launches {
		if same := byID.lists[l.callID]; len(same) > 0 {
			// Scripted models use one id in many sessions.
			i := sort.Search(len(same)-1, func(i int) bool { return near(same[i]).to >= l.time() })
			a.take(same[i], l, ByCallID)
		}
	}
}

// A commandMatch is the claims of one command, and its launches in order of time.
type commandMatch struct {
	audit    *Audit
	claims   []*Claim
	launches []*launch
}

// A launch is free if it started and has no claim yet, and at the top if it is no part of another command.

func isFree(l *launch) bool      { return l.claim == nil && l.started() }
func isFreeAtTop(l *launch) bool { return isFree(l) && !l.nested }
func isFailed(l *launch) bool    { return l.claim == nil && !l.started() }
func anyClaim(*Claim) bool       { return true }

func notDenied(c *Claim) bool           { return c.Outcome != event.Denied }
func deniedByApplication(c *Claim) bool { return c.Outcome == event.Denied && !c.Log.Agent }
func ranAtUnsureTime(c *Claim) bool     { return c.ran() && (c.Log.Agent || !c.begin.logged) }

// matchSame pairs in rounds, from the likeliest reading of the log to the least likely.
func (a *Audit) matchSame(claims []*Claim, launches []*launch) {
	m := &commandMatch{a, claims, launches}
	ran := filter(claims, func(c *Claim) bool { return a.hasNoLaunch(c) && c.ran() })
	m.inOrder(ran)
	m.byExit()
	m.pair((*Claim).ran, isFreeAtTop, wide)
	m.pair(deniedByApplication, isFailed, wide)
	m.pair(notDenied, isFreeAtTop, wide)
	m.pair(ranAtUnsureTime, isFreeAtTop, anytime)
	m.pair((*Claim).ran, isFree, wide)
	m.loggedTwice()
	m.retries()
	m.pair(anyClaim, isFreeAtTop, near)
	m.pair(anyClaim, isFailed, wide)
	m.markSurplus(ran)
}

// pair is one round, among the claims that have no launch yet.
func (m *commandMatch) pair(claimFits func(*Claim) bool, launchFits func(*launch) bool, when func(*Claim) span) {
	claims := filter(m.claims, func(c *Claim) bool { return m.audit.hasNoLaunch(c) && claimFits(c) })
	if len(claims) > 0 {
		pairByTime(claims, when, filter(m.launches, launchFits), (*launch).time, m.audit.settledUntil(), func(c *Claim, l *launch) { m.audit.take(c, l, ByCommand) })
	}
}

// inOrder needs no clock: an agent that logs a command as often as it runs it, one call after another, is believed.
func (m *commandMatch) inOrder(ran []*Claim) {
	launches := filter(m.launches, isFreeAtTop)
	if len(ran) != len(launches) || len(ran) == 0 {
		return
	}
	if ran[0].Log.Agent && !markOverlaps(ran) {
		for i, claim := range ran {
			m.audit.take(claim, launches[i], ByCommand)
		}
	}
}

// byExit pairs first where the exit statuses agree. Where order cannot decide,
// the log has the benefit of the doubt.
func (m *commandMatch) byExit() {
	var claims groups[int, *Claim]
	var launches groups[int, *launch]
	for _, c := range m.claims {
		if m.audit.hasNoLaunch(c) && c.Exit != nil {
			claims.add(*c.Exit, c)
		}
	}
	for _, l := range m.launches {
		if exit := l.last().exit(); exit != nil && len(claims.keys) > 0 {
			launches.add(exit.Status(), l)
		}
	}
	for _, status := range claims.keys {
		same := &commandMatch{m.audit, claims.lists[status], launches.lists[status]}
		same.pair(anyClaim, isFreeAtTop, near)
	}
}

// loggedTwice lets an agent's stream and its file, which may name a call
// differently, both be about one launch.
func (m *commandMatch) loggedTwice() {
	var logs groups[*Log, *Claim]
	for _, c := range m.claims {
		if m.audit.hasNoLaunch(c) && c.Log.Agent && c.ran() {
			logs.add(c.Log, c)
		}
	}
	for _, log := range logs.keys {
		inOtherLog := func(l *launch) bool { return l.claim != nil && l.claim.Log != log && l.claim.Log.Spec != log.Spec }
		other := &commandMatch{m.audit, logs.lists[log], m.launches}
		other.pair(anyClaim, inOtherLog, wide)
	}
}

// retries gives a call a second launch if its first failed while it ran, as
// agents try again with more permissions.
func (m *commandMatch) retries() {
	for i := 1; i < len(m.launches); i++ {
		before, after := m.launches[i-1], m.launches[i]
		claim, spare := before.claim, after
		if claim == nil {
			claim, spare = after.claim, before
		}
		if claim == nil || !isFreeAtTop(spare) || before.exited(0) {
			continue
		}
		mayRetry := claim.Log.Agent && claim.begin.logged && len(m.audit.launched[claim]) == 1
		call := claim.span(0)
		bothWithin := call.holds(before.time()) && call.holds(after.time()) && call.to != forever
		if mayRetry && bothWithin {
			m.audit.take(claim, spare, ByCommand)
		}
	}
}

// markOverlaps notes the calls that were under way together, by the order of their records.
func markOverlaps(claims []*Claim) (found bool) {
	for i := 1; i < len(claims); i++ {
		if a, b := claims[i-1], claims[i]; a.Events[len(a.Events)-1] > b.Events[0] && a.Log == b.Log {
			a.Ambiguous, b.Ambiguous, found = alike(b), alike(a), true
		}
	}
	return found
}

func alike(other *Claim) string { return other.Phrase() + " asked for the same at the same time" }

// markSurplus notes the claims that could as well be about a launch that is left over.
func (m *commandMatch) markSurplus(claims []*Claim) {
	markOverlaps(claims)
	left := filter(m.launches, isFreeAtTop)
	for _, c := range claims {
		if c.Ambiguous == "" && len(launchesIn(near(c), left)) > 0 {
			c.Ambiguous = "the command was run more often than it was logged"
		}
	}
}

// launchesIn returns the first few of some launches, in order of time, that lie in a span.
func launchesIn(when span, launches []*launch) []*launch {
	const most = 256 // that one claim is compared with, one by one
	launches = launches[sort.Search(len(launches), func(i int) bool { return launches[i].time() >= when.from }):]
	return launches[:sort.Search(min(len(launches), most), func(i int) bool { return launches[i].time() > when.to })]
}

// matchSeveral gives a script each launch, while it ran, of a command that it
// spells out, and a search each launch with its pattern.
func (a *Audit) matchSeveral(claim *Claim, launches map[string][]*launch) {
	for _, key := range a.keysOf(claim) {
		for _, l := range launchesIn(near(claim), launches[key]) {
			if l.claim == nil && !l.nested {
				a.take(claim, l, ByCommand)
			}
		}
	}
}

// matchLoosely looks again for the calls whose command was not found as it was
// logged: it may be cut, masked in another way, or in a wrapper that is new.
func (a *Audit) matchLoosely() {
	left := filter(a.launches, func(l *launch) bool {
		isAgent := l.isRoot() || a.writers.keepsLog(l.process())
		return l.owner == nil && l.last().whole != "" && !isAgent
	})
	for _, claim := range a.Claims {
		mayHaveRun := claim.IsShellCall() && !claim.Refused
		if !mayHaveRun || !claim.checkable() || !a.hasNoLaunch(claim) {
			continue
		}
		text := withoutQuotes(claim.Target)
		for _, l := range launchesIn(wide(claim), left) {
			if l.claim == nil && a.resembles(claim, text, l) {
				a.take(claim, l, ByCommand)
				break
			}
		}
	}
}

// cutPrefix is how much of a command must be seen for the rest to be taken on trust.
const cutPrefix = 1024

func (a *Audit) resembles(claim *Claim, logged string, l *launch) bool {
	last := l.last()
	actual, inUnknownWrapper := withoutQuotes(last.text), !l.hasToolMark() && !a.isAgentsOwn(l)
	switch {
	case last.maskedInAnotherWay(claim, claim.Target):
		claim.Ambiguous = "the command was compared without its secrets"
	case last.Cut && len(logged) >= cutPrefix && strings.Contains(actual, logged[:cutPrefix]):
		claim.Ambiguous = "the command was too long to compare whole"
	case claim.ran() && inUnknownWrapper && strings.Contains(actual, logged):
		claim.Ambiguous = "the command is only a part of what its shell was given"
		a.unresolved(claim, "%s logs %s, and pid %d ran that with more around it: %s",
			claim.Phrase(), quote(claim.Target), last.Process.PID, quote(last.whole))
	default:
		return false
	}
	return true
}

// inherit hands each claim down to the launches below its own. A claim to have
// started the program that keeps the log does not account for all that it does.
func (a *Audit) inherit() {
	for _, l := range a.launches {
		startsLogKeeper := l.claim != nil && !l.claim.Log.Agent && a.writers.keepsLog(l.process())
		if l.owner = l.claim; l.isRoot() || startsLogKeeper {
			l.owner = nil
		}
		if l.owner == nil && l.within != nil {
			l.owner = l.within.owner
		}
		if l.claim != nil {
			a.matched[l.first().Seq] = l.claim
		}
	}
}
