package auditlog

import "github.com/acrec/acrec/bus/event"

// A relay publishes from a goroutine of its own, so that reading a large log and
// storing it can each use a core. It holds events back until it has a batch, and
// so is only for logs that are read whole. It is not safe for concurrent use.
type relay struct {
	batch       []event.Event
	full, spare chan []event.Event
	done        chan struct{}
}

const batchSize = 512

func newRelay(to event.Publisher) *relay {
	r := &relay{full: make(chan []event.Event, 4), spare: make(chan []event.Event, 8), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for batch := range r.full {
			for i := range batch {
				to.Publish(&batch[i])
			}
			r.spare <- batch[:0]
		}
	}()
	return r
}

func (r *relay) Publish(e *event.Event) {
	if r.batch = append(r.batch, *e); len(r.batch) < batchSize {
		return
	}
	r.full <- r.batch
	select {
	case r.batch = <-r.spare:
	default:
		r.batch = nil
	}
}

func (r *relay) close() {
	r.full <- r.batch
	close(r.full)
	<-r.done
}
