package hub

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/frame"
)

const (
	// maxBacklog bounds the frames that wait in memory. Past it a Feed stops
	// streaming, and sends the rest from the sealed file.
	maxBacklog = 64 << 20
	// redialPause is the time between attempts to reach a hub during a run.
	redialPause = 2 * time.Second
	// Once the run is over, a Feed waits reachWait from its start for a hub that
	// has never answered, and stallWait for one that has stopped answering.
	reachWait = 2 * time.Second
	stallWait = 10 * time.Second
)

// A Feed streams one run to a hub while it is recorded. It never holds the
// recording up: what it fails to send is in the store, for a later Push.
type Feed struct {
	target  Target
	began   time.Time
	cancel  context.CancelFunc
	wake    chan struct{}
	sealed  chan struct{} // closed once file is set
	file    *archive.File
	advance chan struct{} // signalled whenever the hub takes something
	done    chan error

	mu      sync.Mutex
	backlog [][]byte
	size    int
	stopped bool
	marks   marks
	lastErr error
}

// NewFeed starts to connect, in the background. Finish stops it.
func NewFeed(target Target) *Feed {
	ctx, cancel := context.WithCancel(context.Background())
	f := &Feed{
		target: target, began: time.Now(), cancel: cancel, lastErr: errors.New("the hub does not answer"),
		wake: make(chan struct{}, 1), sealed: make(chan struct{}), advance: make(chan struct{}, 1), done: make(chan error, 1),
	}
	f.target.Waiting = f.setLastErr
	go func() { f.done <- f.run(ctx) }()
	return f
}

// Tap takes the run's next frame or mark. It does not block.
func (f *Feed) Tap(data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if upTo, isMark := frame.ReadMark(data); isMark {
		f.marks.latest = upTo
		signal(f.wake)
		return
	}
	f.marks.lastFrame = time.Now()
	f.size += len(data)
	if f.stopped || f.size > maxBacklog {
		f.backlog, f.stopped = nil, true
		return
	}
	f.backlog = append(f.backlog, bytes.Clone(data))
	signal(f.wake)
}

// Finish sends the rest of the sealed run, for as long as the hub keeps taking
// it. A nil result says that the hub has all of it.
func (f *Feed) Finish(file *archive.File) error {
	defer f.cancel()
	f.file = file
	close(f.sealed)
	const lastLook = 100 * time.Millisecond
	for wait := max(lastLook, reachWait-time.Since(f.began)); ; wait = stallWait {
		select {
		case err := <-f.done:
			return err
		case <-f.advance:
		case <-time.After(wait):
			f.mu.Lock()
			defer f.mu.Unlock()
			return f.lastErr
		}
	}
}

// Stop gives the run up, in place of Finish. A later Push sends the rest.
func (f *Feed) Stop() { f.cancel() }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (f *Feed) setLastErr(lastErr error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastErr = lastErr
}

func (f *Feed) run(ctx context.Context) error {
	client, err := f.dial(ctx)
	if err == nil {
		defer client.Close()
		signal(f.advance)
		err = f.stream(ctx, client)
	}
	f.mu.Lock()
	f.backlog, f.stopped = nil, true
	f.mu.Unlock()
	if err != nil {
		return err
	}
	_, err = client.Push(ctx, f.file, func(_, _ uint64) { signal(f.advance) })
	return err
}

// dial tries until the run is over.
func (f *Feed) dial(ctx context.Context) (*Client, error) {
	for over := false; ; {
		client, err := Dial(ctx, f.target)
		if over || !worthRetrying(ctx, err) {
			return client, err
		}
		f.setLastErr(err)
		select {
		case <-f.sealed:
			over = true
		case <-ctx.Done():
		case <-time.After(redialPause):
		}
	}
}

// stream sends frames until the run is sealed. While the hub is away they wait in the batch.
func (f *Feed) stream(ctx context.Context, client *Client) error {
	b := &batch{client: client, progress: func(_, _ uint64) { signal(f.advance) }}
	for {
		select {
		case <-f.sealed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-f.wake:
		}
		if err := f.drain(ctx, b); errors.Is(err, ErrRefused) {
			return err
		} else if err != nil {
			signal(f.wake)
		}
	}
}

func (f *Feed) drain(ctx context.Context, b *batch) (err error) {
	// What an outage left behind goes first, so that the batch cannot outgrow a message.
	if err := b.flush(ctx); err != nil {
		return err
	}
	upTo := f.dueMark() // the frames that it speaks of are in the backlog by now
	for data := f.take(); data != nil; data = f.take() {
		if b.run.ID == "" {
			b.run, err = nameOf(data)
		}
		if err == nil {
			err = b.add(ctx, data)
		}
		if err != nil {
			return err
		}
	}
	if err := b.flush(ctx); err != nil {
		return err
	}
	return f.sendMark(ctx, b, upTo)
}

// take returns the oldest frame that waits, or nil.
func (f *Feed) take() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.backlog) == 0 {
		return nil
	}
	data := f.backlog[0]
	f.backlog[0] = nil // so that it can be collected
	f.backlog = f.backlog[1:]
	f.size -= len(data)
	return data
}

// nameOf reads a run's name from its first frame.
func nameOf(first []byte) (wire.Name, error) {
	start, _ := frame.ReadStart(first)
	if start == nil {
		return wire.Name{}, wire.Refuse("the first frame does not start a run")
	}
	return wire.Name{Host: start.Host, ID: start.ID}, nil
}
