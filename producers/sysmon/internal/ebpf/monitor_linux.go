package ebpf

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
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

// A monitor reads one ring for all its trees. One goroutine does the reading,
// and owns the trees and the fields after them; others reach it through do.
type monitor struct {
	kernel *loaded
	plans  *planTable
	ring   *ringbuf.Reader
	ended  chan struct{}
	// dismissRescuer ends the process that cleans up if acrec is killed.
	dismissRescuer func()
	// resumed is the kernel's count of pauses when the ring was last nearly empty.
	resumed atomic.Uint64
	// attachments holds each backend.Attachment by the id of its tree.
	attachments sync.Map

	mu     sync.Mutex
	queued []func()

	trees    map[uint32]*tree
	lastTree uint32
	// consumed counts the bytes read. The jobs in due run when it reaches dueAt.
	consumed, dueAt int
	due             []func()
	paused          []int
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

func open(ringSize uint32) (*monitor, error) {
	plans := newPlanTable()
	kernel, err := load(plans, ringSize)
	if err != nil {
		return nil, err
	}
	ring, err := ringbuf.NewReader(kernel.Maps["ring"])
	if err != nil {
		kernel.close()
		return nil, err
	}
	m := &monitor{kernel: kernel, plans: plans, ring: ring, ended: make(chan struct{}), trees: map[uint32]*tree{}}
	if m.dismissRescuer, err = startRescuer(kernel.Maps["tasks"]); err != nil {
		ring.Close()
		kernel.close()
		return nil, err
	}
	go m.read()
	return m, nil
}

// Close detaches the programs, and lets go of any survivor that they had stopped.
func (m *monitor) Close() error {
	m.kernel.detach()
	m.do(func() {
		m.resume()
		m.closing = true
	})
	<-m.ended // to ask a closed ring how full it is would crash
	m.dismissRescuer()
	err := m.ring.Close()
	m.kernel.close()
	return errors.Join(m.err, err)
}

// do runs f on the reader, once it has handled all that is in the ring now.
func (m *monitor) do(f func()) {
	done := make(chan struct{})
	m.mu.Lock()
	m.queued = append(m.queued, func() { f(); close(done) })
	m.mu.Unlock()
	_ = m.ring.Flush() // if it fails, the reader's timer still fires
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
		m.ring.SetDeadline(time.Now().Add(m.patience(quiet)))
		before := m.consumed
		err := m.readSome(&raw)
		if m.consumed != before {
			quiet = 0
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, ringbuf.ErrFlushed) {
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

func (m *monitor) setAsleep(asleep bool) {
	var value uint64
	if m.asleep = asleep; asleep {
		value = 1
	}
	_ = m.kernel.ReaderAsleep.Set(value) // mapped memory
}

func (m *monitor) readSome(raw *ringbuf.Record) error {
	for range batchSize {
		if err := m.ring.ReadInto(raw); err != nil {
			return err
		}
		if m.asleep {
			m.setAsleep(false)
			_ = m.ring.Flush() // or this read would wait out the long deadline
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
	m.kernel.detach()
	for _, t := range m.trees {
		t.pub.Publish(event.NewGap(event.SourceKernel, event.GapLostEvents, "the recording stopped: "+m.err.Error(), event.KernelEvidence()...))
	}
}

func (m *monitor) dispatch(raw []byte) {
	r := &m.record
	r.reset(raw)
	if bpfKind(r.Kind) == bpfKindPAUSED {
		m.paused = append(m.paused, int(r.Pid))
	}
	if t := m.trees[r.Tree]; t != nil {
		t.decoder.At(m.epoch + event.Time(r.Time))
		t.handle(r)
	}
}

func (m *monitor) housekeeping() {
	m.epoch = event.At(time.Now()) - event.Time(monotonic())
	for _, t := range m.trees {
		t.checkLoss()
	}
	if time.Since(m.lossesReported) >= lossInterval {
		m.reportLosses()
	}
	if m.ring.AvailableBytes() < m.ring.BufferSize()/8 {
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
		m.dueAt = m.consumed + m.ring.AvailableBytes()
	}
	_ = m.ring.Flush() // so that the next read does not wait
}

// resume continues the processes that were stopped because the ring was filling.
func (m *monitor) resume() {
	_ = m.kernel.RingFilling.Set(uint64(0)) // mapped memory
	m.resumed.Store(counter(m.kernel.Pauses))
	for _, pid := range m.paused {
		_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been killed meanwhile
	}
	m.paused = nil
}

// Pausing reports whether some process has been stopped by back-pressure.
func (m *monitor) Pausing() bool { return counter(m.kernel.Pauses) > m.resumed.Load() }
