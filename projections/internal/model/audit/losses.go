package audit

import (
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A lostSpan is the time in which the records were written that a log's truncation may have taken.
type lostSpan struct {
	log      string
	from, to event.Time
}

// lossMargin is how far an access may lie from the writing of its record, as when a log is buffered.
const lossMargin = 10 * time.Minute

func isTruncation(g *event.Gap) bool { return g.Kind == event.GapLogTruncated && g.Log != "" }

// noteLoss takes a truncation. One with an offset was noticed before any later record was read, so what
// is lost came after the last that was. One without is noticed only at a seam or at the end.
func (r *reader) noteLoss(s *model.Step) {
	lost := lostSpan{log: s.Gap.Log, to: s.Time}
	if l := r.logs[s.Gap.Log]; l != nil && s.Gap.Offset > 0 {
		lost.from = l.lastRead
	}
	r.audit.losses = append(r.audit.losses, lost)
}

// MayHaveLost reports whether the record of an access at some time may be among what the logs lost.
// A truncation excuses only what lies near it, or a nightly copytruncate would excuse everything.
func (a *Audit) MayHaveLost(at event.Time) bool {
	covers := func(l lostSpan) bool {
		return !a.passedOver[l.log] && l.from <= at.Add(lossMargin) && at <= l.to.Add(lossMargin+a.window)
	}
	return !a.wholeButForLosses || slices.ContainsFunc(a.losses, covers)
}
