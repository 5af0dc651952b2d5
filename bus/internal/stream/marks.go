package stream

import (
	"time"

	"github.com/acrec/acrec/bus/event"
)

const (
	// stalled is a time between two ticks which shows that the recorder was held up, as by
	// SIGSTOP or a slow disk. Its witnesses then get catchUpTicks to report what they missed.
	stalled      = 3 * flushEvery
	catchUpTicks = 3
	// markPause is the time between the marks of a run in which nothing happens. It grows to a hundredth of the silence.
	markPause = 300 * time.Millisecond
)

// A watermark works out, tick by tick, up to when a run's events have all been published.
type watermark struct {
	lastTick time.Time
	holdFor  int
	marked   event.Time
}

// tick returns the time to mark, or zero if no mark is due. A witness may date an event up to
// a tick before it publishes it. One that is still publishing older events has fallen behind.
func (w *watermark) tick(now time.Time, sources []source) event.Time {
	upTo, latest := event.At(w.lastTick), event.Time(0)
	for i := range sources {
		s := &sources[i]
		if s.busy {
			upTo = min(upTo, s.last)
		}
		s.busy, latest = false, max(latest, s.last)
	}
	if now.Sub(w.lastTick) > stalled {
		w.holdFor = catchUpTicks
	}
	w.lastTick = now
	if w.holdFor > 0 {
		w.holdFor--
		return 0
	}
	releasesEvents := w.marked < latest && w.marked < upTo
	if !releasesEvents && upTo.Sub(w.marked) < max(markPause, upTo.Sub(latest)/100) {
		return 0
	}
	w.marked = upTo
	return upTo
}
