package store

import (
	"errors"
	"fmt"
	"iter"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
)

// ErrNotCut matches the error for a seam that could not be begun. The segment then goes on as it was.
var ErrNotCut = errors.New("cannot begin the next segment")

// Cut seals the run as a segment of a series, and returns its file's path. Every event that is published
// goes either into that segment or into the next. Cut fills in the Time and Next of the end, and the Time
// and Segment of the next one's start. After any error but ErrNotCut, the next segment has begun,
// and the path is empty or that of a copy outside the store.
//
// The next segment is on disk before the old one is sealed, so no crash leaves a series that seems to have ended.
func (l *Live) Cut(key token.Key, end event.RunEnd, start event.RunStart) (string, error) {
	old := l.run
	next, err := old.store.newRunWriter(start.ID)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNotCut, err)
	}
	var stored error
	l.publisher.Cut(func(at event.Time) *event.Event {
		end.Time, end.Next = at, start.ID
		return lastEvent(&end)
	}, func(err error) *event.Event {
		start.Time, start.Segment = end.Time+1, old.following()
		stored, next.start, l.run = err, start, next
		return next.firstEvent()
	})
	_ = l.publisher.Flush() // a fault of the next segment is reported when that is sealed
	return old.seal(key, &end, stored)
}

// following places the segment that comes after this one, all of whose frames have been added.
func (w *runWriter) following() *event.Segment {
	next := event.Segment{Series: w.start.ID, Number: 1, Began: w.start.Time}
	if w.start.Segment != nil {
		next = *w.start.Segment
	}
	next.Number++
	next.Previous, next.PreviousHead = w.start.ID, w.chain.Head()
	next.EventsBefore += w.chain.Events()
	return &next
}

// Carry stores the events of earlier segments that are needed to understand this one. Call it once after each Cut.
func (l *Live) Carry(events iter.Seq[*event.Event]) { l.publisher.Carry(events) }
