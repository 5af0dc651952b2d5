package stream

import (
	"iter"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
)

// flushEvery leaves time to sync a frame within 100 ms of its first event.
const flushEvery = 90 * time.Millisecond

// A Publisher batches events into frames, one source to a frame, and stores
// them in the background. When the store falls behind, Publish blocks.
type Publisher struct {
	mu      sync.Mutex
	sources [event.SourceRecorder + 1]source
	floor   event.Time
	closed  bool

	jobs  chan job
	spare chan *frame.Builder
	stop  chan struct{}
	done  chan struct{}
}

type source struct {
	batch *frame.Builder
	last  event.Time
	// busy means that it has published since the last tick.
	busy bool
}

// A job is a batch to store, a time to mark, a seam, or a request to say how storing has gone so far.
type job struct {
	batch  *frame.Builder
	mark   event.Time
	report chan<- error
	turn   func(stored error) *event.Event
}

// NewPublisher hands each finished frame to store, and a frame.Mark now and then. No event is dated
// before floor. After store's first error, frames are dropped and Flush reports it.
func NewPublisher(floor event.Time, store func(data []byte) error) *Publisher {
	return newPublisher(floor, 0, store)
}

// Fork returns a Publisher that goes on from the same times, after so many frames.
func (p *Publisher) Fork(frames uint64, store func(data []byte) error) *Publisher {
	p.mu.Lock()
	defer p.mu.Unlock()
	fork := newPublisher(p.floor, frames, store)
	fork.mu.Lock()
	defer fork.mu.Unlock()
	for i := range p.sources {
		fork.sources[i].last = p.sources[i].last
	}
	return fork
}

func newPublisher(floor event.Time, frames uint64, store func(data []byte) error) *Publisher {
	const backlog = 8
	p := &Publisher{
		floor: floor, jobs: make(chan job, backlog), spare: make(chan *frame.Builder, backlog),
		stop: make(chan struct{}), done: make(chan struct{}),
	}
	go p.work(frames, store)
	go p.tick()
	return p
}

// Publish implements event.Publisher. An event that comes after Close is dropped.
func (p *Publisher) Publish(e *event.Event) {
	at := e.Time
	if at == 0 {
		at = event.At(time.Now())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	s := &p.sources[e.Source]
	if s.batch == nil {
		s.batch = p.emptyBatch()
	}
	// Readers merge the sources without sorting, so each must keep its own order
	// even when the clock is set back.
	s.last, s.busy = max(s.last, at, p.floor), true
	if s.batch.Add(e, s.last); s.batch.Full() {
		p.send(s)
	}
}

func (p *Publisher) emptyBatch() *frame.Builder {
	select {
	case batch := <-p.spare:
		return batch
	default:
		return new(frame.Builder)
	}
}

func (p *Publisher) send(s *source) {
	if s.batch != nil {
		p.jobs <- job{batch: s.batch}
		s.batch = nil
	}
}

// Cut ends one segment and begins the next, between two events. The old segment's last frame holds
// what end returns for the time of the seam. Once that is stored, turn is told how storing went, and
// returns the first event of the new segment, whose frames are numbered from 1 again.
func (p *Publisher) Cut(end func(at event.Time) *event.Event, turn func(stored error) *event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sendAll()
	at := max(event.At(time.Now()), p.latest()+1)
	last := p.emptyBatch()
	last.Add(end(at), at)
	p.jobs <- job{batch: last}
	p.jobs <- job{turn: turn}
	p.floor = at + 1
}

// Carry stores events of earlier segments, in frames of their own. It must not overlap a Cut or Close.
func (p *Publisher) Carry(events iter.Seq[*event.Event]) {
	var carried source
	for e := range events {
		if carried.batch == nil {
			carried.batch = p.emptyBatch()
		}
		if carried.batch.AddCarried(e); carried.batch.Full() {
			p.send(&carried)
		}
	}
	p.send(&carried)
}

// Latest returns the time of the latest event.
func (p *Publisher) Latest() event.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest()
}

func (p *Publisher) latest() event.Time {
	latest := p.floor
	for _, s := range p.sources {
		latest = max(latest, s.last)
	}
	return latest
}

// Flush returns once all that was published is stored.
func (p *Publisher) Flush() error {
	report := make(chan error, 1)
	p.mu.Lock()
	p.sendAll()
	p.jobs <- job{report: report}
	p.mu.Unlock()
	return <-report
}

// Send begins to store all that was published.
func (p *Publisher) Send() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sendAll()
}

func (p *Publisher) sendAll() {
	for i := range p.sources {
		p.send(&p.sources[i])
	}
}

// Close flushes, and ends the Publisher's work.
func (p *Publisher) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	err := p.Flush()
	close(p.stop)
	close(p.jobs) // no batch is left for a late tick to send
	<-p.done
	return err
}

func (p *Publisher) tick() {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	marks := watermark{lastTick: time.Now()}
	for {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
			p.mu.Lock()
			p.sendAll()
			if upTo := marks.tick(time.Now(), p.sources[:]); upTo != 0 && !p.closed {
				p.jobs <- job{mark: upTo}
			}
			p.mu.Unlock()
		}
	}
}

func (p *Publisher) work(number uint64, store func(data []byte) error) {
	defer close(p.done)
	var err error
	for j := range p.jobs {
		if j.report != nil {
			j.report <- err
			continue
		}
		if j.mark != 0 {
			if err == nil {
				err = store(frame.Mark(j.mark))
			}
			continue
		}
		if j.turn != nil {
			number, err = 1, store(frame.Of(1, j.turn(err)))
			continue
		}
		number++
		if data := j.batch.Finish(number); err == nil {
			err = store(data)
		}
		select {
		case p.spare <- j.batch:
		default:
		}
	}
}
