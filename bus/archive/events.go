package archive

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
)

// flaws returns a gap for each thing that keeps a run from being whole and authentic.
func flaws(run event.Run) []*event.Event {
	var gaps []*event.Event
	add := func(kind event.GapKind, reason string) {
		gaps = append(gaps, event.NewGap(event.SourceRecorder, kind, reason, event.Everything))
	}
	switch run.State {
	case event.Sealed:
	case event.Live:
		add(event.GapLive, "the run is still being recorded")
	case event.Interrupted:
		add(event.GapInterrupted, "the recording was interrupted, so its end is missing")
	default:
		add(event.GapDamaged, "the run's file is damaged: "+run.Problem)
	}
	if run.Signer != "" && !run.Trusted {
		add(event.GapUntrusted, "the run was sealed by an unknown key; if it is yours, add --trust "+run.Signer)
	}
	return gaps
}

// events merges the sources' frames into time order and numbers the events.
// The gaps come last, so that they change no other event's number.
func (f *File) events(spans []span, gaps []*event.Event) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		var m merge
		r, done, err := f.open()
		if err != nil {
			m.fault = err
		} else {
			defer done()
			m.start(r, spans)
		}
		var last event.Event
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

// A merge reads each source's frames in turn, holding one frame of each.
type merge struct {
	r       io.ReaderAt
	cursors []*cursor
	buffer  []byte
	fault   error
}

type cursor struct {
	source  event.Source
	spans   []span
	decoder frame.Decoder
	events  []event.Event
}

// maxSources bounds the frames that are held at once.
const maxSources = 8

func (m *merge) start(r io.ReaderAt, spans []span) {
	m.r = r
	for _, s := range spans {
		i := slices.IndexFunc(m.cursors, func(c *cursor) bool { return c.source == s.Source })
		if i < 0 {
			if i = len(m.cursors); i == maxSources {
				m.fault = errors.New("it has too many sources")
				continue
			}
			m.cursors = append(m.cursors, &cursor{source: s.Source})
		}
		m.cursors[i].spans = append(m.cursors[i].spans, s)
	}
	slices.SortFunc(m.cursors, func(a, b *cursor) int { return cmp.Compare(a.source, b.source) })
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
	s := c.spans[0]
	c.spans = c.spans[1:]
	var err error
	m.buffer, err = readAt(m.r, s.offset, s.size, m.buffer)
	if err == nil && sha256.Sum256(m.buffer) != s.digest {
		err = errors.New("it changed after it was checked")
	}
	if err == nil {
		c.events, err = c.decoder.Decode(m.buffer)
	}
	if err != nil && m.fault == nil {
		m.fault = fmt.Errorf("frame %d: %w", s.Number, err)
	}
}

// withFault adds a gap for a frame that could not be read, unless the run is
// known to be damaged.
func (m *merge) withFault(gaps []*event.Event) []*event.Event {
	if m.fault == nil || len(gaps) > 0 && gaps[0].Gap.Kind == event.GapDamaged {
		return gaps
	}
	return slices.Concat(flaws(event.Run{State: event.Damaged, Problem: m.fault.Error()}), gaps)
}
