package audit

import (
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
		for _, action := range [...]model.Action{model.Write, model.Read, model.Delete, model.Connect} {
			m.findOvertaken(
				filter(m.claimed, func(c *claimedAccess) bool { return c.action == action && isOK(c.claim.Outcome) }),
				filter(m.entries, func(e *entry) bool { return e.action == action && e.succeeded() && e.isFree() && isInLine(e) }))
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
	open, batches := replay(convert(stream, timeOf), records)
	passed, since := 0, forever
	for i, access := range open {
		from, kept := paceSince(batches[:access.batch], passed)
		if !kept {
			continue
		}
		if stream[access.index].time > m.settledUntil() {
			since = min(since, from)
		}
		if _, kept := paceSince(batches[:min(len(batches), access.batch+paceBatches)][access.batch:], i+1); kept {
			passed = i + 1
		}
	}
	// The very next access may be the one that is left out.
	if from, kept := paceSince(batches, passed); kept && records[len(records)-1] > m.settledUntil() {
		since = min(since, from)
	}
	for _, access := range open[:passed] {
		m.overtaken[stream[access.index].seq] = true
	}
	for i, c := range claimed {
		c.claim.showsPace = c.claim.showsPace || spans[i].at >= since
	}
}

// An openAccess is one that no record has followed, if each record is about the newest access.
type openAccess struct {
	// index is its place among the accesses, and batch the number of batches before it.
	index, batch int
}

// A batch is some records with no access between them.
type batch struct {
	// time is that of its first record.
	time event.Time
	// behind is how many accesses it left without a record.
	behind int
	// prompt means that it came soon after an access, and not just before the next.
	prompt bool
}

// replay goes through the times of accesses and records, both in order.
func replay(accesses, records []event.Time) (open []openAccess, batches []batch) {
	recorded := 0
	for i, at := range accesses {
		if i >= recorded { // else its record came first
			open = append(open, openAccess{i, len(batches)})
		}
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
		open = open[:min(len(open), max(0, i+1-recorded))]
		last := records[recorded-1]
		standsApart := recorded-before > 1 || next-last > last-at
		batches = append(batches, batch{records[before], len(open), last.Sub(at) <= promptness && standsApart})
	}
	return open, batches
}

// paceSince reports whether the log was of late often just so far behind, and no further,
// and from when on the records are needed that show it.
func paceSince(batches []batch, behind int) (since event.Time, kept bool) {
	recent := batches[max(0, len(batches)-paceBatches):]
	catchUps := filter(recent, func(b batch) bool { return b.prompt && b.behind == behind })
	if len(catchUps) < leastCatchUps {
		return forever, false
	}
	return catchUps[max(0, len(catchUps)-2*leastCatchUps)].time, true
}
