// Package alert judges a recording from its own frames while it is made, and tells the
// user at the terminal. It is only a reader: nothing that is stored depends on it.
package alert

import (
	"fmt"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/projections/compliance"
)

// Options say how a recording is judged, and who is told.
type Options struct {
	Judging compliance.Options
	// Dir is a folder for frames that cannot be judged as fast as they come.
	Dir string
	// Tell is given each notice, and Failed the reason if judging cannot go on. Neither may block.
	Tell   func(compliance.Notice)
	Failed func(error)
}

// A Watcher judges one recording, through all its segments, on a goroutine of its own.
type Watcher struct {
	opts     Options
	backlog  backlog
	wake     chan struct{}
	finished chan struct{}

	// judging guards the rest.
	judging sync.Mutex
	// merge holds the frames of the segment whose id is run.
	run    string
	merge  *follow.Merge
	live   *compliance.Live
	failed bool
}

// Watch returns a Watcher that waits for frames. End it with Finish.
func Watch(opts Options) *Watcher {
	w := &Watcher{opts: opts, backlog: backlog{dir: opts.Dir, limit: maxInMemory}, wake: make(chan struct{}, 1), finished: make(chan struct{})}
	go func() {
		for {
			select {
			case <-w.wake:
				w.CatchUp()
			case <-w.finished:
				return
			}
		}
	}()
	return w
}

// Frame takes a stored frame. It does not wait for the judge.
func (w *Watcher) Frame(run string, frame []byte) {
	w.backlog.add(run, frame)
	nudge(w.wake)
}

// CatchUp returns once the frames that have come so far are judged. That covers every sealed segment.
func (w *Watcher) CatchUp() {
	w.judging.Lock()
	defer w.judging.Unlock()
	for range w.backlog.len() {
		run, frame, err := w.backlog.next()
		w.try(func() error {
			if err != nil {
				return err
			}
			return w.judge(run, frame)
		})
	}
}

func (w *Watcher) judge(run string, frame []byte) error {
	if run != w.run {
		if w.live != nil {
			if err := w.merge.Flush(w.live); err != nil {
				return err
			}
		}
		w.run, w.merge = run, new(follow.Merge)
	}
	if err := w.merge.Add(frame); err != nil || w.merge.Start() == nil {
		return err
	}
	if w.live == nil {
		w.live = compliance.NewLive(event.Run{Start: *w.merge.Start(), State: event.Live}, w.opts.Judging, w.opts.Tell)
	}
	return w.merge.Release(w.live)
}

// Finish takes the run or the last segment, and tells what only its end can settle.
// If it could not be sealed, what was stored is judged as far as it goes.
func (w *Watcher) Finish(last event.Run) {
	close(w.finished)
	w.CatchUp()
	w.judging.Lock()
	defer w.judging.Unlock()
	w.try(func() error {
		switch {
		case w.live == nil:
		case last.End == nil:
			return w.merge.Flush(w.live)
		default:
			w.merge.End(last, w.live)
			w.live.Finish(last.End)
		}
		return nil
	})
}

// try gives up judging at the first failure. Even a panic must not end the recording with it.
func (w *Watcher) try(step func() error) {
	if w.failed {
		return
	}
	var err error
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault in acrec: %v", fault)
		}
		if w.failed = err != nil; w.failed {
			w.opts.Failed(err)
		}
	}()
	err = step()
}
