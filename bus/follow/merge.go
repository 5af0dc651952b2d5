// Package follow reads runs while they are recorded: from the recorder itself, from a
// store or from a hub. Their events come in the order, and with the numbers, of the sealed run.
package follow

import (
	"fmt"
	"hash/maphash"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
)

// A Reader is given the events of one recording. A *compliance.Live is one.
type Reader interface {
	// Add takes the next event, which is valid during the call.
	Add(*event.Event)
	// Advance says that every event up to now has been added.
	Advance(now event.Time)
}

// maxHeld bounds the bytes of the frames that wait for a mark.
const maxHeld = 4 << 20

// A Merge puts the frames of one live run, or of one segment, into time order. It holds each
// event until a mark of the recorder says that no witness has an earlier one. Time passes
// for its Reader only by marks, so a stalled recorder or a slow network is never taken for
// silence. It is not safe for concurrent use.
//
// For a series, make a Merge for each segment, with the same Reader, and end each before releasing the next.
type Merge struct {
	sources [event.SourceRecorder + 1]queue
	held    int
	chain   runfile.Chain
	start   *event.RunStart
	// carried holds the frames of carried events until the first release, and carriedAt is the mark before the last of them.
	carried   [][]byte
	carriedAt event.Time

	marked, advanced event.Time
	released         uint64
	order            maphash.Hash
}

// A queue holds what one witness has sent, until it is released.
type queue struct {
	events   []event.Event
	frames   [][]byte
	released uint64
}

// Add takes the next frame or mark, and keeps data. After an error, add no more.
func (m *Merge) Add(data []byte) error {
	if upTo, isMark := frame.ReadMark(data); isMark {
		m.marked = max(m.marked, upTo)
		return nil
	}
	if err := m.chain.Add(data); err != nil {
		return err
	}
	header, err := frame.ReadHeader(data)
	if header.Number == 1 {
		m.start, err = frame.ReadStart(data)
	}
	if header.Carried() && m.released == 0 {
		m.carried, m.carriedAt = append(m.carried, data), m.marked
	} else if !header.Carried() && int(header.Source) < len(m.sources) {
		q := &m.sources[header.Source]
		q.frames, m.held = append(q.frames, data), m.held+len(data)
	}
	return err
}

// Start returns the run's first event, or nil until that has come.
func (m *Merge) Start() *event.RunStart { return m.start }

// opening returns the run as a reader that begins with it needs it, once that has come. A recorder
// stores the carried events in one go, when it has read back the segment before.
func (m *Merge) opening() (run event.Run, ready bool) {
	const storing, readingBack = 200 * time.Millisecond, time.Minute
	if m.start == nil {
		return run, false
	}
	run.Start = *m.start
	if archive.Place(&run).Number == 1 {
		return run, true
	}
	frames := m.carried
	run.Carried = func(yield func(*event.Event) bool) {
		for _, data := range frames {
			events, _ := new(frame.Decoder).Decode(data) // if that fails, the sealed run is damaged
			for i := range events {
				if !yield(&events[i]) {
					return
				}
			}
		}
	}
	if frames == nil {
		return run, m.marked.Sub(run.Start.Time) > readingBack
	}
	return run, m.marked.Sub(max(m.carriedAt, run.Start.Time)) > storing
}

// Release hands over the events that the marks cover, and then lets time pass.
func (m *Merge) Release(to Reader) error {
	err := m.release(to, func(e *event.Event) bool { return e.Time <= m.marked || m.held > maxHeld })
	if err == nil && m.marked > m.advanced {
		m.advanced = m.marked
		to.Advance(m.marked)
	}
	return err
}

// Flush hands over every event that is held, and lets no time pass. It is for a run whose
// last frame has come, or whose recorder has stopped sending marks.
func (m *Merge) Flush(to Reader) error {
	return m.release(to, func(*event.Event) bool { return true })
}

func (m *Merge) isHolding() bool { return m.released < m.chain.Events() }

func (m *Merge) release(to Reader, due func(*event.Event) bool) error {
	for m.start != nil {
		q, err := m.earliest()
		if q == nil || !due(&q.events[0]) {
			return err
		}
		e := &q.events[0]
		if q.events = q.events[1:]; len(q.events) == 0 {
			q.events = nil
		}
		m.carried = nil
		q.released++
		m.released++
		if e.Seq = m.released; m.start.Segment != nil {
			e.Seq += m.start.Segment.EventsBefore
		}
		addToOrder(&m.order, e)
		to.Add(e)
	}
	return nil
}

// earliest returns the queue that has the next event, or nil.
func (m *Merge) earliest() (first *queue, err error) {
	for i := range m.sources {
		q := &m.sources[i]
		if len(q.events) == 0 && len(q.frames) > 0 {
			if q.events, err = new(frame.Decoder).Decode(q.frames[0]); err != nil {
				return nil, fmt.Errorf("a frame cannot be read: %w", err)
			}
			m.held -= len(q.frames[0])
			q.frames[0], q.frames = nil, q.frames[1:]
		}
		if len(q.events) > 0 && (first == nil || q.events[0].Time < first.events[0].Time) {
			first = q
		}
	}
	return first, nil
}

// addToOrder notes whose event came next. With the frames, that fixes the whole order.
func addToOrder(order *maphash.Hash, e *event.Event) { _ = order.WriteByte(byte(e.Source)) }

// End hands over the rest of the run from its sealed file, with the gaps that only that can
// show: that it is damaged, untrusted or cut short. It reports whether the events that were
// released came in the sealed order. They do unless one was later than a mark or a Flush.
func (m *Merge) End(sealed event.Run, to Reader) (inOrder bool) {
	var order maphash.Hash
	order.SetSeed(m.order.Seed())
	var skipped [len(m.sources)]uint64
	var n uint64
	next := m.released
	for e := range sealed.Events {
		if n++; n <= m.released {
			addToOrder(&order, e)
		}
		if int(e.Source) < len(m.sources) && skipped[e.Source] < m.sources[e.Source].released {
			skipped[e.Source]++
			continue
		}
		next++
		renumbered := *e
		renumbered.Seq = e.Seq - n + next
		to.Add(&renumbered)
	}
	return n >= m.released && order.Sum64() == m.order.Sum64()
}
