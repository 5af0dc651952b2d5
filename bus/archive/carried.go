package archive

import (
	"fmt"
	"iter"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/runfile"
)

// carried yields the events of earlier segments in the order in which they were stored.
// If they cannot all be read, the last is a gap.
func (f *File) carried(spans []runfile.Span) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		if err := f.unpack(spans, yield); err != nil {
			yield(runfile.Flaws(event.Run{State: event.Damaged, Problem: err.Error()})[0])
		}
	}
}

// unpack yields the events of some frames, one frame after another.
func (f *File) unpack(spans []runfile.Span, yield func(*event.Event) bool) error {
	r, done, err := f.open()
	if err != nil {
		return err
	}
	defer done()
	frames := startReading(r, spans)
	defer frames.stop()
	for _, span := range spans {
		next := <-frames.decoded
		if next.err != nil {
			return fmt.Errorf("frame %d: %w", span.Number, next.err)
		}
		for i := range next.events {
			if !yield(&next.events[i]) {
				return nil
			}
		}
	}
	return nil
}
