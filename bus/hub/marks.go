package hub

import (
	"context"
	"errors"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// markPause is the least time between two marks of a run, since the hub keeps each for good.
// In a quiet run it grows to an eighth of the silence: an hour of it costs about 70 marks.
const markPause = 150 * time.Millisecond

// marks is what a Feed knows of the recorder's marks, by which the hub's followers tell time.
type marks struct {
	latest, sent event.Time
	lastFrame    time.Time
	// refused means that the hub is of a release that takes none.
	refused bool
}

// dueMark returns the mark to send, or zero.
func (f *Feed) dueMark() event.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := &f.marks
	if m.refused || m.latest.Sub(m.sent) < max(markPause, time.Since(m.lastFrame)/8) {
		return 0
	}
	return m.latest
}

func (f *Feed) sendMark(ctx context.Context, b *batch, upTo event.Time) error {
	f.mu.Lock()
	droppedFrames := f.stopped
	f.mu.Unlock()
	if upTo == 0 || droppedFrames || b.run.ID == "" {
		return nil
	}
	_, err := b.client.call(ctx, wire.Request{Verb: wire.Mark, Run: b.run, After: b.after, Mark: upTo})
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.marks.sent, f.marks.refused = upTo, errors.Is(err, ErrRefused); f.marks.refused {
		return nil
	}
	return err
}
