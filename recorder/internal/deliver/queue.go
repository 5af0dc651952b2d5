package deliver

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
)

const (
	// maxQueued bounds the bytes that wait for one receiver, and maxBatch those of one request.
	maxQueued = 16 << 20
	maxBatch  = 256 << 10
	// The wait before another try doubles from firstBackoff to maxBackoff.
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxDoubtfulTries is how often a batch is sent that may itself be the cause of the failure.
	maxDoubtfulTries = 6
	// remindEvery is the least time between two messages about a receiver's trouble.
	remindEvery = 10 * time.Minute
)

var (
	errFull     = errors.New("too many were waiting")
	errNoAnswer = errors.New("it had not answered when acrec ended")
)

// A receiver is a webhook or a collector.
type receiver interface {
	// String names it without giving its URL away.
	String() string
	encode(*compliance.Notice) item
	post(context.Context, []item) outcome
	// interval is the least time between two requests, during which a storm gathers into a batch.
	interval() time.Duration
}

// An item is a notice as one receiver wants it.
type item struct {
	data []byte
	// line is the notice in words.
	line string
	done func(delivered bool)
}

func (i item) size() int { return len(i.data) + len(i.line) }

// An outcome is what became of one request.
type outcome struct {
	// err is nil if the whole batch was taken.
	err error
	// transient means that another try may succeed, and doubtful that the batch may be at fault all the same.
	transient, doubtful bool
	// retryAfter is how long the receiver asked to be left alone.
	retryAfter time.Duration
	// accepted counts the items that were taken in spite of err. Nobody knows which.
	accepted int
	// warning is a remark on a batch that was taken.
	warning string
}

// A queue holds the notices that one receiver has yet to take.
type queue struct {
	to   receiver
	say  func(format string, args ...any)
	wake chan struct{}
	// closed is closed once deadline is set.
	closed   chan struct{}
	deadline time.Time
	// lastWarned is when the receiver was last complained of, and lastLoss when a loss was last told.
	lastWarned, lastLoss time.Time

	mu    sync.Mutex
	items []item
	size  int
	ended bool
	// lost counts the notices that were not delivered, and cause is why the last was not.
	lost  int
	cause error
}

func newQueue(to receiver, say func(string, ...any)) *queue {
	return &queue{to: to, say: say, wake: make(chan struct{}, 1), closed: make(chan struct{})}
}

// add never blocks. A full queue keeps the oldest notices, since the first finding tells the most.
func (q *queue) add(n *compliance.Notice, done func(delivered bool)) {
	it := q.to.encode(n)
	it.done = done
	q.mu.Lock()
	fits := q.size+it.size() <= maxQueued && !q.ended
	if fits {
		q.items, q.size = append(q.items, it), q.size+it.size()
	}
	q.mu.Unlock()
	if !fits {
		q.settle([]item{it}, outcome{err: errFull})
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *queue) close(deadline time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended, q.deadline = true, deadline
	close(q.closed)
}

// take removes the next batch, which has at least one item unless the queue is empty.
func (q *queue) take(limit int) (batch []item, ended bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	size := 0
	for _, it := range q.items {
		if len(batch) > 0 && size+it.size() > limit {
			break
		}
		batch, size = append(batch, it), size+it.size()
	}
	q.items, q.size = slices.Delete(q.items, 0, len(batch)), q.size-size
	return batch, q.ended
}

func (q *queue) run(ctx context.Context) {
	for {
		batch, ended := q.take(maxBatch)
		if len(batch) == 0 && ended {
			return
		}
		if len(batch) == 0 {
			select {
			case <-q.wake:
			case <-q.closed:
			}
			continue
		}
		result, outOfTime := q.deliver(ctx, batch)
		q.settle(batch, result)
		if outOfTime {
			rest, _ := q.take(maxQueued)
			q.settle(rest, result)
			return
		}
		q.remindOfLosses()
		select {
		case <-time.After(q.to.interval()):
		case <-q.closed:
		}
	}
}

// deliver tries until the batch is taken or refused, or the time for closing is up.
func (q *queue) deliver(ctx context.Context, batch []item) (result outcome, outOfTime bool) {
	backoff, doubts := firstBackoff, 0
	for {
		earlier := result.err
		result = q.to.post(ctx, batch)
		if result.transient && ctx.Err() != nil {
			return outcome{err: cmp.Or(earlier, errNoAnswer)}, true
		}
		if result.doubtful {
			doubts++
		}
		if result.warning != "" && due(&q.lastWarned) {
			q.say("%s says: %s", q.to, result.warning)
		}
		if !result.transient || doubts == maxDoubtfulTries {
			return result, false
		}
		if due(&q.lastWarned) {
			q.say("cannot deliver to %s: %v; trying again", q.to, result.err)
		}
		if !q.pause(backoff/2+rand.N(backoff/2), result.retryAfter) {
			return result, true
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// pause waits before another try, and reports whether there is time for one.
// Closing cuts a back-off short, but never the time that the receiver asked for.
func (q *queue) pause(backoff, retryAfter time.Duration) bool {
	allowed := time.Now().Add(retryAfter)
	next := time.Now().Add(max(backoff, retryAfter))
	select {
	case <-q.closed:
	default:
		select {
		case <-time.After(time.Until(next)):
			return true
		case <-q.closed:
			next = allowed
		}
	}
	if next.After(q.deadline) {
		return false
	}
	time.Sleep(time.Until(next))
	return true
}

func (q *queue) settle(batch []item, result outcome) {
	if result.err != nil && len(batch) > 0 {
		q.mu.Lock()
		q.lost, q.cause = q.lost+len(batch)-result.accepted, result.err
		q.mu.Unlock()
	}
	for _, it := range batch {
		it.done(result.err == nil)
	}
}

func (q *queue) remindOfLosses() {
	q.mu.Lock()
	lost, cause, ended := q.lost, q.cause, q.ended
	q.mu.Unlock()
	if lost > 0 && !ended && due(&q.lastLoss) {
		q.say("so far, %s could not be delivered to %s: %v", render.Count(lost, "notice"), q.to, cause)
	}
}

// reportLosses reports whether there were none.
func (q *queue) reportLosses() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lost > 0 {
		q.say("%s could not be delivered to %s: %v", render.Count(q.lost, "notice"), q.to, q.cause)
	}
	return q.lost == 0
}

// due reports whether it is time for another message, and if so notes that one is given.
func due(last *time.Time) bool {
	if time.Since(*last) < remindEvery {
		return false
	}
	*last = time.Now()
	return true
}
