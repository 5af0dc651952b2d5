package ebpf

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

const (
	// pollInterval is how long a record may lie in the ring when few are coming.
	pollInterval = 50 * time.Millisecond
	// lossInterval is how often the kernel is asked what it lost.
	lossInterval = time.Second
	// After quietPolls with no record, the reader sleeps for sleepInterval at a time, and a record wakes it.
	quietPolls    = 20
	sleepInterval = time.Second
	// batchSize is how many records are read in a row at most.
	batchSize = 4096
)

var errClosed = errors.New("the eBPF monitor is closed")

// A monitor reads one ring for all its trees. One goroutine does the reading,
// and owns the trees and the fields after them; others reach it through do.
type monitor struct {
	shared    *Shared
	kernel    *loaded
	plans     *planTable
	ring      ring
	reader    *ringbuf.Reader
	waiter    *waiter
	ended     chan struct{}
	closeOnce sync.Once
	// resumed is the kernel's count of pauses when the ring was last nearly empty.
	resumed atomic.Uint64

	mu     sync.Mutex
	queued []func()

	// trees is by the low half of their ids, as records give it.
	trees map[uint32]*tree
	// consumed counts the bytes read. The jobs in due run when it reaches dueAt.
	consumed, dueAt int
	due             []func()
	closing, asleep bool
	lossesReported  time.Time
	// epoch is the time at which the kernel's monotonic clock read zero.
	epoch  event.Time
	record record
	err    error
}

// Open loads and attaches the programs, or says in one line why it cannot.
func Open() (backend.Backend, error) {
	if err := thisHost().check(); err != nil {
		return nil, err
	}
	m, err := open(usualRingSize())
	if err != nil {
		return nil, explain(err)
	}
	return m, nil
}

// open makes a monitor that has the programs to itself.
func open(ringSize uint32) (*monitor, error) {
	s, err := newShared(config{ringSize: ringSize})
	if err != nil {
		return nil, err
	}
	m, err := s.newMonitor(ring{Map: s.kernel.Maps["ring"]})
	if err != nil {
		s.Close()
	}
	return m, err
}

func (s *Shared) newMonitor(r ring) (*monitor, error) {
	reader, err := ringbuf.NewReader(r.Map)
	if err != nil {
		return nil, err
	}
	m := &monitor{shared: s, kernel: s.kernel, plans: s.plans, ring: r, reader: reader, ended: make(chan struct{}), trees: map[uint32]*tree{}}
	if m.waiter, err = newWaiter(r); err != nil {
		reader.Close()
		return nil, err
	}
	reader.SetDeadline(time.Now()) // it never waits
	m.resumed.Store(m.pauses())
	m.setAsleep(false)
	go m.read()
	return m, nil
}

// Close takes the ring from the programs, and lets go of any survivor that they had stopped.
func (m *monitor) Close() error {
	m.closeOnce.Do(m.close)
	return m.err
}

func (m *monitor) close() {
	if pool := m.shared.rings; pool != nil {
		pool.withdraw(m.ring)
		defer pool.remove(m.ring)
	} else {
		m.kernel.detach()
		defer m.shared.Close()
	}
	m.do(func() { m.closing = true })
	<-m.ended // to ask a closed ring how full it is would crash
	for _, t := range m.trees {
		t.forget()
	}
	m.resume()
	m.err = errors.Join(m.err, m.reader.Close(), m.waiter.file.Close())
}

// do runs f on the reader, once it has handled all that is in the ring now.
func (m *monitor) do(f func()) {
	done := make(chan struct{})
	m.mu.Lock()
	m.queued = append(m.queued, func() { f(); close(done) })
	m.mu.Unlock()
	m.waiter.interrupt()
	select {
	case <-done:
	case <-m.ended:
	}
}

func (m *monitor) read() {
	defer close(m.ended)
	var raw ringbuf.Record
	for quiet := 0; ; quiet++ {
		m.housekeeping()
		if m.closing {
			return
		}
		if m.due == nil {
			m.waiter.wait(m.patience(quiet), m.isWorthReading)
		}
		before := m.consumed
		err := m.readSome(&raw)
		if m.consumed != before {
			quiet = 0
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			m.fail(err)
			return
		}
	}
}

// patience is how long to wait for records, after some polls that found none. The programs are told of
// the sleep one poll ahead, so that a record which was on its way is not left lying.
func (m *monitor) patience(quiet int) time.Duration {
	if quiet == quietPolls {
		m.setAsleep(true)
	}
	if quiet > quietPolls {
		return sleepInterval
	}
	return pollInterval
}

func (m *monitor) isWorthReading() bool {
	waiting := m.reader.AvailableBytes()
	return waiting >= m.reader.BufferSize()/32 || m.asleep && waiting > 0
}

func (m *monitor) setAsleep(asleep bool) {
	var value uint32
	if m.asleep = asleep; asleep {
		value = 1
	}
	_ = m.kernel.Maps["sleepers"].Put(m.ring.index, value) // an array has every key
}

func (m *monitor) readSome(raw *ringbuf.Record) error {
	for range batchSize {
		if err := m.reader.ReadInto(raw); err != nil {
			return err
		}
		if m.asleep {
			m.setAsleep(false)
		}
		m.consumed += 8 + (len(raw.RawSample)+7)&^7 // the ring's own header, and padding
		m.dispatch(raw.RawSample)
		if m.due != nil && m.consumed >= m.dueAt {
			break
		}
	}
	return nil
}

func (m *monitor) fail(err error) {
	m.err = fmt.Errorf("reading from the eBPF programs: %w", err)
	defer m.resume()
	for _, t := range m.trees {
		m.shared.unregister(t)
		t.pub.Publish(event.NewGap(event.SourceKernel, event.GapLostEvents, "the recording stopped: "+m.err.Error(), event.KernelEvidence()...))
	}
}

func (m *monitor) dispatch(raw []byte) {
	r := &m.record
	r.reset(raw)
	if t := m.trees[r.Tree]; t != nil {
		defer t.surviveBug()
		t.choose(t.withholds(r))
		t.decoder.At(m.epoch + event.Time(r.Time))
		t.handle(r)
	}
}

// surviveBug makes a gap of a panic. A program chooses the bytes in its records, and must not end others' recordings with them.
func (t *tree) surviveBug() {
	fault := recover()
	if fault == nil {
		return
	}
	if !t.metBug {
		log.Printf("acrec: a bug lost a record: %v\n%s", fault, debug.Stack())
	}
	t.metBug = true
	t.pub.Publish(event.NewGap(event.SourceKernel, event.GapLostEvents, "a record was lost to a bug in acrec", event.KernelEvidence()...))
}

func (m *monitor) housekeeping() {
	m.epoch = event.At(time.Now()) - event.Time(monotonic())
	for _, t := range m.trees {
		t.checkEmpty() // the record of the last exit may have been lost
	}
	if time.Since(m.lossesReported) >= lossInterval {
		m.reportLosses()
	}
	if m.reader.AvailableBytes() < m.reader.BufferSize()/8 {
		m.resume()
	}
	m.runDueJobs()
}

func (m *monitor) reportLosses() {
	m.lossesReported = time.Now()
	for _, t := range m.trees {
		if err := t.reportLosses(); err != nil {
			t.pub.Publish(event.NewGap(event.SourceKernel, event.GapLostEvents, err.Error(), event.KernelEvidence()...))
		}
	}
}

// Sync returns once all that the kernel has reported so far is published, with a gap for what it lost.
func (m *monitor) Sync() { m.do(m.reportLosses) }

func monotonic() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	return uint64(now.Nano())
}

func (m *monitor) runDueJobs() {
	for m.consumed >= m.dueAt {
		for _, f := range m.due {
			f()
		}
		m.mu.Lock()
		m.due, m.queued = m.queued, nil
		m.mu.Unlock()
		if m.due == nil {
			return
		}
		m.dueAt = m.consumed + m.reader.AvailableBytes()
	}
}
