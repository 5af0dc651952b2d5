package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/runfile"
)

// events merges the sources' frames into time order and numbers the events, going on
// from those of earlier segments. The gaps come last, so that they change no other event's number.
func (f *File) events(spans []runfile.Span, before uint64, gaps []*event.Event) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		var m merge
		r, done, err := f.open()
		if err != nil {
			m.fault = err
		} else {
			defer done()
			m.start(r, spans)
			defer m.stop()
		}
		last := event.Event{Seq: before}
		for e := m.next(); e != nil; e = m.next() {
			last.Seq++
			e.Seq, last.Time = last.Seq, e.Time
			if !yield(e) {
				return
			}
		}
		for _, gap := range m.withFault(gaps) {
			e := *gap
			last.Seq++
			e.Seq, e.Time = last.Seq, last.Time
			if !yield(&e) {
				return
			}
		}
	}
}

// A merge reads the sources' frames side by side.
type merge struct {
	cursors []*cursor
	fault   error
}

// A cursor is the place that the merge has reached in one source.
type cursor struct {
	source event.Source
	spans  []runfile.Span
	frames *readAhead
	events []event.Event
}

// maxSources bounds the frames that are held at once.
const maxSources = int(event.SourceRecorder)

func (m *merge) start(r io.ReaderAt, spans []runfile.Span) {
	for _, s := range spans {
		i := slices.IndexFunc(m.cursors, func(c *cursor) bool { return c.source == s.Source })
		if i < 0 {
			if i = len(m.cursors); i == maxSources {
				m.fault = errors.New("it has more sources than this acrec knows: upgrade acrec")
				continue
			}
			m.cursors = append(m.cursors, &cursor{source: s.Source})
		}
		m.cursors[i].spans = append(m.cursors[i].spans, s)
	}
	slices.SortFunc(m.cursors, func(a, b *cursor) int { return cmp.Compare(a.source, b.source) })
	for _, c := range m.cursors {
		c.frames = startReading(r, c.spans)
	}
}

func (m *merge) stop() {
	for _, c := range m.cursors {
		c.frames.stop()
	}
}

func (m *merge) next() *event.Event {
	var first *cursor
	for _, c := range m.cursors {
		for len(c.events) == 0 && len(c.spans) > 0 {
			m.load(c)
		}
		if len(c.events) > 0 && (first == nil || c.events[0].Time < first.events[0].Time) {
			first = c
		}
	}
	if first == nil {
		return nil
	}
	e := &first.events[0]
	first.events = first.events[1:]
	return e
}

func (m *merge) load(c *cursor) {
	next := <-c.frames.decoded
	if next.err != nil && m.fault == nil {
		m.fault = fmt.Errorf("frame %d: %w", c.spans[0].Number, next.err)
	}
	c.events, c.spans = next.events, c.spans[1:]
}

// withFault adds a gap for a frame that could not be read, unless the run is
// known to be damaged.
func (m *merge) withFault(gaps []*event.Event) []*event.Event {
	if m.fault == nil || len(gaps) > 0 && gaps[0].Gap.Kind == event.GapDamaged {
		return gaps
	}
	return slices.Concat(runfile.Flaws(event.Run{State: event.Damaged, Problem: m.fault.Error()}), gaps)
}
