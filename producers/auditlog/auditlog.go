// Package auditlog follows an application's own logs and publishes each record
// as a claim. It keeps what a record says was done, never a prompt or a file's
// content, and does not know whether any of it is true.
package auditlog

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// Options say which logs to follow.
type Options struct {
	// Specs are of the form FORMAT:GLOB, or FORMAT:- for the command's stdout.
	Specs []string
	// Dir is the base of a relative glob.
	Dir string
	// Workspace is the base of a relative target, and Home is what ~ stands for.
	Workspace, Home string
	Settings        Settings
	// FromStart reads the files once, whole, instead of following what is added.
	FromStart bool
	// Since, if not zero, is when the command began. Files that were changed after that are read from their start.
	Since time.Time
	// Inherited lists the files that are open when the command starts.
	Inherited []event.Descriptor
}

// UnknownFormat is what a run gives as the format of a log that was refused.
const UnknownFormat = "unknown"

// A Tailer follows the logs of one run.
type Tailer struct {
	sources     []*source
	files       *fileSet
	stdout      *stream
	relay       *relay
	truncations *truncationWatch
	stop        func()
	// mu keeps seams, polls and Close apart.
	mu sync.Mutex
	// stirred is signalled by the monitor's events, which end an idle spell.
	stirred chan struct{}
	idle    atomic.Bool
}

// Follow notes where each log ends now, and from then on publishes what is
// added to it. Call it before the command starts, and Close after it has ended.
func Follow(opts Options, pub event.Publisher) (*Tailer, error) {
	sources, err := newSources(opts, pub)
	if err != nil {
		return nil, err
	}
	t := &Tailer{sources: sources, files: newFileSet(), stop: func() {}, stirred: make(chan struct{}, 1)}
	if opts.FromStart {
		t.relay = newRelay(pub)
	}
	for _, s := range sources {
		if t.relay != nil {
			s.pub = t.relay
		}
		if s.glob == event.StdoutLog {
			t.stdout = &stream{reader: newReader(s, event.StdoutLog, time.Now())}
		} else {
			t.files.sources = append(t.files.sources, s)
		}
	}
	if len(t.files.sources) > 0 && !opts.FromStart {
		t.truncations = newTruncationWatch(t.files.sources, opts.Inherited)
		for _, s := range t.files.sources {
			s.truncations = t.truncations
		}
		t.files.skipExisting()
		t.watch()
	}
	return t, nil
}

// Stdout returns the writer to copy the command's stdout into, or nil if no log
// is read from there. Writing to it never fails.
func (t *Tailer) Stdout() io.Writer {
	if t.stdout == nil {
		return nil
	}
	return t.stdout
}

// Observe takes the syscall monitor's events, in which it looks for truncations of the logs.
func (t *Tailer) Observe(e *event.Event) {
	if t.truncations != nil && e.Source == event.SourceKernel {
		t.truncations.observe(e)
	}
	if t.idle.Load() {
		select {
		case t.stirred <- struct{}{}:
		default:
		}
	}
}

// Close reads what is left, and reports each log that never appeared as a gap.
func (t *Tailer) Close() {
	t.stop()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stdout != nil {
		t.stdout.close()
	}
	t.files.close()
	for _, s := range t.sources {
		for _, gap := range s.missing() {
			s.gap(gap)
		}
	}
	if t.relay != nil {
		t.relay.close()
	}
	t.sources, t.files, t.relay = nil, newFileSet(), nil
}

// The logs are polled, because inotify misses writes on network mounts and to
// files that were moved away. It serves to tell which files came and went.
const (
	pollInterval = 10 * time.Millisecond
	maxScanRest  = 2 * time.Second
	// scanRest keeps the search for new files to a fiftieth of a core.
	scanRest = 50
	// After idleAfter with no change to a log and no event, waking is the whole cost of a recording, and is done less often.
	idleAfter    = 2 * time.Second
	idleInterval = 200 * time.Millisecond
)

func (t *Tailer) watch() {
	quit, done := make(chan struct{}), make(chan struct{})
	t.stop = sync.OnceFunc(func() { close(quit); <-done })
	go func() {
		defer close(done)
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for pace := (pollTiming{lastActive: time.Now()}); ; {
			select {
			case <-quit:
				return
			case <-t.stirred:
				pace.lastActive = time.Now()
			case <-ticker.C:
			}
			t.look(&pace)
			if idle := pace.isIdle(); t.idle.Swap(idle) != idle {
				ticker.Reset(pace.interval())
			}
		}
	}()
}

// A pollTiming says how often the logs are looked at.
type pollTiming struct {
	lastActive, lastScan time.Time
	scanCost             time.Duration
}

func (p *pollTiming) isIdle() bool { return time.Since(p.lastActive) > idleAfter }

func (p *pollTiming) interval() time.Duration {
	if p.isIdle() {
		return idleInterval
	}
	return pollInterval
}

func (p *pollTiming) scanIsDue() bool {
	rest := time.Since(p.lastScan)
	return rest >= maxScanRest || !p.isIdle() && rest >= scanRest*p.scanCost
}

func (t *Tailer) look(p *pollTiming) {
	t.mu.Lock()
	defer t.mu.Unlock()
	due, changed := t.files.poll()
	if due || changed {
		p.lastActive = time.Now()
	}
	if due || p.scanIsDue() {
		p.scanCost, p.lastScan = t.files.scan(), time.Now()
	}
}

// A stream is a log that is handed over as it is written.
type stream struct {
	mu     sync.Mutex
	reader *reader
	closed bool
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && len(p) > 0 {
		s.reader.source.found = true
		s.reader.write(p)
	}
	return len(p), nil
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.reader.close()
	}
}
