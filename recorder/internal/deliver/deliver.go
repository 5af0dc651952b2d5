// Package deliver posts notices to webhooks and to OpenTelemetry collectors.
// Each receiver has a queue of its own, so a slow one holds up neither the caller
// nor another receiver. A notice may arrive twice, if an answer was lost.
package deliver

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
)

const (
	// closeWait is the most that Close and Wait wait for what is still queued.
	closeWait = 5 * time.Second
	// maxArguments and maxArgument bound a command line, which `cat *` would repeat in a thousand findings.
	maxArguments, maxArgument = 32, 500
)

// Options say where notices go.
type Options struct {
	// Webhooks and Collectors each list URLs. @FILE stands for the URL in that file.
	Webhooks, Collectors []string
	// Getenv looks up OpenTelemetry's variables.
	Getenv func(name string) string
	// Version is acrec's own.
	Version string
	// Say is told when a receiver fails, and what it did not get. It is never given a whole URL.
	Say func(format string, args ...any)
}

// A Sender delivers notices in the background, in order. It is safe for concurrent use.
type Sender struct {
	queues  []*queue
	cancel  context.CancelFunc
	running sync.WaitGroup
	// pending counts the notices that some receiver has neither taken nor lost.
	pending atomic.Int64
}

// Open checks the options, and returns a Sender. It sends nothing yet.
func Open(opts Options) (*Sender, error) {
	s := new(Sender)
	for _, address := range opts.Webhooks {
		hook, err := newWebhook(address, opts)
		if err != nil {
			return nil, fmt.Errorf("--notify: %w", err)
		}
		s.queues = append(s.queues, newQueue(hook, opts.Say))
	}
	for _, address := range opts.Collectors {
		collector, err := newCollector(address, opts)
		if err != nil {
			return nil, fmt.Errorf("--otlp: %w", err)
		}
		s.queues = append(s.queues, newQueue(collector, opts.Say))
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	for _, q := range s.queues {
		s.running.Go(func() { q.run(ctx) })
	}
	return s, nil
}

// Send queues a notice for every receiver, and does not wait for any. If done is
// not nil, it is called once, from any goroutine and before Close returns, with
// whether all of them took the notice.
func (s *Sender) Send(n compliance.Notice, done func(delivered bool)) {
	var waiting atomic.Int32
	var failed atomic.Bool
	settle := func(delivered bool) {
		if !delivered {
			failed.Store(true)
		}
		if waiting.Add(-1) > 0 {
			return
		}
		if done != nil {
			done(!failed.Load())
		}
		s.pending.Add(-1)
	}
	s.pending.Add(1)
	n.Finding = abridged(n.Finding)
	waiting.Store(int32(len(s.queues)) + 1)
	for _, q := range s.queues {
		q.add(&n, settle)
	}
	settle(true)
}

// abridged returns a copy with a command line of bounded length.
func abridged(f *compliance.Finding) *compliance.Finding {
	if f == nil {
		return nil
	}
	short := *f
	short.Process.Argv = nil
	for i, argument := range f.Process.Argv {
		if i == maxArguments {
			short.Process.Argv = append(short.Process.Argv, "…")
			break
		}
		short.Process.Argv = append(short.Process.Argv, render.Shorten(argument, maxArgument))
	}
	return &short
}

// Wait gives what is queued five seconds at most, and says what has been lost so far.
// It returns how many notices are still on their way.
func (s *Sender) Wait() (pending int64) {
	for began := time.Now(); s.pending.Load() > 0 && time.Since(began) < closeWait; {
		time.Sleep(10 * time.Millisecond)
	}
	for _, q := range s.queues {
		q.reportLosses()
	}
	return s.pending.Load()
}

// Close sends what is queued, for five seconds at most, and says what was lost.
// It reports whether every notice was delivered. Call it once.
func (s *Sender) Close() (delivered bool) { return s.closeWithin(closeWait) }

func (s *Sender) closeWithin(wait time.Duration) (delivered bool) {
	defer s.cancel()
	defer time.AfterFunc(wait, s.cancel).Stop()
	for _, q := range s.queues {
		q.close(time.Now().Add(wait))
	}
	s.running.Wait()
	delivered = true
	for _, q := range s.queues {
		delivered = q.reportLosses() && delivered
	}
	return delivered
}
