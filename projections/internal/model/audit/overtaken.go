package audit

import (
	"math"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// In a steady stream of reads of one file, each record could be about the read before its own. One
// unlogged read would then be handed on for as long as the stream lasts, always as the newest, and
// never be due. Requests that overlap look much the same, and are honest. So an access is taken
// to be overtaken only if the log kept pace up to it, and has kept pace with all but it since.

const (
	// promptness is how soon a record follows its access, if the log keeps pace. Logs are read every 10 ms.
	promptness = 25 * time.Millisecond
	// The log keeps pace if it caught up in leastCatchUps of paceBatches batches of records.
	leastCatchUps, paceBatches = 8, 64
)

// setAsideOvertaken takes the accesses that the log has gone past out of the match.
func (m *accessMatch) setAsideOvertaken() {
	isInLine := func(e *entry) bool { return !m.overtaken[e.seq] }
	if m.now != forever && len(m.claimed) >= leastCatchUps {
		awaitsClaim := func(e *entry) bool { return e.succeeded() && e.isFree() && isInLine(e) }
		for _, action := range [...]model.Action{model.Write, model.Read, model.Delete, model.Connect} {
			m.findOvertaken(
				filter(m.claimed, func(c *claimedAccess) bool { return c.action == action && isOK(c.claim.Outcome) }),
				filter(m.entries, func(e *entry) bool { return e.action == action && awaitsClaim(e) }))
		}
	}
	if len(m.overtaken) > 0 {
		m.entries = filter(m.entries, isInLine)
	}
}

func (m *accessMatch) findOvertaken(claimed []*claimedAccess, entries []*entry) {
	timeOf := func(e *entry) event.Time { return e.time }
	spans := convert(claimed, func(c *claimedAccess) span { return near(c.claim) })
	var records []event.Time
	paired := make([]bool, len(entries))
	for i, chosen := range pairEarliest(spans, convert(entries, timeOf)) {
		if chosen >= 0 {
			paired[chosen], records = true, append(records, spans[i].at)
		}
	}
	// Those that are left over and due will be reported as it is.
	var stream []*entry
	for i, e := range entries {
		if paired[i] || e.time > m.settledUntil() {
			stream = append(stream, e)
		}
	}
	slices.Sort(records)
	batches := batchesOf(convert(stream, timeOf), records)
	passed, since, lacking := 0, forever, len(stream)-len(records)
	if len(records) > 0 && m.isFresh(records[len(records)-1]) {
		lacking++
	}
	for i, b := range batches {
		for range min(fellBehind(batches, i, passed), lacking-passed) {
			e := stream[min(b.accesses, len(stream)-1)]
			m.overtaken[e.seq], passed, b.accesses = true, passed+1, b.accesses+1
			if e.time > m.settledUntil() {
				since = min(since, latest(batches[:i+1])[0].time)
			}
		}
	}
	// The very next access may be the one that is left out.
	if keepsPace(latest(batches), passed) && records[len(records)-1] > m.settledUntil() {
		since = min(since, latest(batches)[0].time)
	}
	for i, c := range claimed {
		c.claim.showsPace = c.claim.showsPace || spans[i].at >= since
	}
}

// isFresh reports whether a record is so new that its access may be stamped after it.
func (a *Audit) isFresh(record event.Time) bool { return !a.finished && record.Add(promptness) > a.now }

// A batch is some records with no access between them.
type batch struct {
	// time is that of its first record.
	time event.Time
	// accesses counts those before it, and behind how many of them it left without a record. That
	// can be negative, as a monitor may stamp an access a moment after the program has gone on.
	accesses, behind int
	// leastBefore is the least that the log was behind up to here, and leastAfter the least from the next batch on.
	leastBefore, leastAfter int
	// prompt means that it came soon after an access, and not just before the next.
	prompt bool
}

// batchesOf goes through the times of accesses and records, both in order.
func batchesOf(accesses, records []event.Time) (batches []batch) {
	recorded, least := 0, math.MaxInt
	for i, at := range accesses {
		next, before := forever, recorded
		if i+1 < len(accesses) {
			next = accesses[i+1]
		}
		for recorded < len(records) && records[recorded] < next {
			recorded++
		}
		if recorded == before {
			continue
		}
		last, behind := records[recorded-1], i+1-recorded
		standsApart := recorded-before > 1 || next-last > last-at
		least = min(least, behind)
		batches = append(batches, batch{
			time: records[before], accesses: i + 1, behind: behind, leastBefore: least, prompt: last.Sub(at) <= promptness && standsApart,
		})
	}
	least = math.MaxInt
	for i, b := range slices.Backward(batches) {
		batches[i].leastAfter, least = least, min(least, b.behind)
	}
	return batches
}

// fellBehind returns by how many accesses a log that was so far behind fell further back, for good, right after batch i.
func fellBehind(batches []batch, i, behind int) int {
	b, after := batches[i], batches[i+1:min(len(batches), i+1+paceBatches)]
	isStep := len(after) > 0 && b.behind <= behind && after[0].behind > behind
	if !isStep {
		return 0
	}
	by := b.leastAfter - (b.leastBefore + behind)
	if by <= 0 || !keepsPace(latest(batches[:i+1]), behind) || keepsPace(after, behind) {
		return 0
	}
	for step := 1; step <= by; step++ { // later steps are found in their turn
		if keepsPace(after, behind+step) {
			return step
		}
	}
	return 0
}

func latest(batches []batch) []batch { return batches[max(0, len(batches)-paceBatches):] }

// keepsPace reports whether the log was often just so far behind.
func keepsPace(batches []batch, behind int) bool {
	catchUps := 0
	for _, b := range batches {
		if b.prompt && b.behind == behind {
			catchUps++
		}
	}
	return catchUps >= leastCatchUps
}
