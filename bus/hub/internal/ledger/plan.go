package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// share returns how much of maxSize a machine may take. That is all that the others leave,
// if those that take more than it were cut down to its size. So size is only ever taken from the largest.
func share(maxSize int64, machine string, usage []wire.Usage) int64 {
	var others []int64
	for _, u := range usage {
		if u.Machine != machine {
			others = append(others, u.Bytes)
		}
	}
	slices.Sort(others)
	left, sharers := maxSize, int64(len(others)+1)
	for _, bytes := range others {
		if bytes > left/sharers {
			break
		}
		left, sharers = left-bytes, sharers-1
	}
	return left / sharers
}

// An expiryGroup is a run, or some segments that can only expire together.
type expiryGroup struct {
	runs []*listed
	// arrived is the latest arrival of its runs, and of the segments before them.
	arrived time.Time
}

// units returns those of one machine's runs that may expire, in the order in which they can.
// A series loses only its old end, so a segment that must stay keeps all that follow it.
func units(runs []*listed, mustStay func(*listed) bool) (all []expiryGroup) {
	recordings := map[wire.Name][]*listed{}
	for _, run := range runs {
		key := cmp.Or(seriesOf(&run.summary), run.summary.Run)
		recordings[key] = append(recordings[key], run)
	}
	for _, segments := range recordings {
		slices.SortFunc(segments, func(a, b *listed) int { return cmp.Compare(a.number(), b.number()) })
		var u expiryGroup
		for i, run := range segments {
			if mustStay(run) {
				break
			}
			if u.runs = append(u.runs, run); run.arrived.After(u.arrived) {
				u.arrived = run.arrived
			}
			// The record of an idle helper is excused by the segment that left it.
			seam := run.summary.Seam
			if excusesNext := i+1 < len(segments) && seam != nil && event.AllIdle(seam.Survivors); !excusesNext {
				all, u.runs = append(all, u), nil
			}
		}
	}
	slices.SortStableFunc(all, func(a, b expiryGroup) int { return a.arrived.Compare(b.arrived) })
	return all
}

func (r *listed) number() int {
	_, number := r.summary.Place()
	return number
}

// plan chooses which of one machine's runs expire now: those past the greatest age, and then
// the oldest until excess bytes are free. A live run stays unless it is among the abandoned.
func plan(r *wire.Retention, runs []*listed, abandoned map[wire.Name]bool, excess int64, now time.Time) (expiries []wire.Expiry) {
	mustStay := func(run *listed) bool {
		isLive := run.summary.State == event.Live && !abandoned[run.summary.Run]
		return isLive || slices.ContainsFunc(r.Holds, func(h wire.Hold) bool { return h.Covers(&run.summary) })
	}
	for _, u := range units(runs, mustStay) {
		var limit string
		switch age := now.Sub(u.arrived); {
		case r.MaxAge > 0 && age >= r.MaxAge:
			limit = "age"
		case excess > 0 && age >= r.MinAge:
			limit = "size"
		default:
			return expiries
		}
		for _, run := range u.runs {
			s := &run.summary
			expiries = append(expiries, wire.Expiry{Machine: s.Run.Host, Run: s.Run.ID, Began: s.Time, Expired: event.At(now), Limit: limit})
			excess -= run.bytes()
		}
	}
	return expiries
}
