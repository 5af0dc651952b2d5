package store

import (
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/stream"
	"github.com/acrec/acrec/guard/token"
)

// A Live is a run being written, or a series of them. It is an event.Publisher.
// Publish may be called at any time, and the other methods one at a time.
type Live struct {
	publisher *stream.Publisher
	// run changes at a seam, on the publisher's goroutine, while Cut waits.
	run *runWriter
}

// A Tap is given each frame after it is stored, and each mark, with the id of its run. It must not block.
type Tap = func(run string, frame []byte)

// Begin is Prepare and then Start.
func (s *Store) Begin(start event.RunStart, tap Tap) (*Live, error) {
	l, err := s.Prepare(start.ID)
	if err != nil {
		return nil, err
	}
	if err := l.Start(start, tap); err != nil {
		l.Discard()
		return nil, err
	}
	return l, nil
}

// Prepare starts the stream of a run whose first event is not yet known.
func (s *Store) Prepare(id string) (*Live, error) {
	run, err := s.newRunWriter(id)
	if err != nil {
		return nil, err
	}
	return &Live{run: run}, nil
}

// Start returns once the run's first event is durable. The tap may be nil.
func (l *Live) Start(start event.RunStart, tap Tap) error {
	l.run.start = start
	l.publisher = stream.NewPublisher(start.Time, func(data []byte) error {
		if _, isMark := frame.ReadMark(data); !isMark {
			if err := l.run.add(data); err != nil {
				return err
			}
		}
		l.run.journal.add(data)
		if tap != nil {
			tap(l.run.start.ID, data)
		}
		return nil
	})
	l.Publish(l.run.firstEvent())
	if err := l.Flush(); err != nil {
		return l.run.store.unwritable(err)
	}
	return nil
}

// Deleted reports whether the run's stream has been taken from the store. Seal still stores the whole run.
func (l *Live) Deleted() bool { return l.run.deleted() }

// Publish implements event.Publisher.
func (l *Live) Publish(e *event.Event) { l.publisher.Publish(e) }

// Flush returns once all that was published is durable.
func (l *Live) Flush() error { return l.run.orStreamErr(l.publisher.Flush()) }

// Seal ends the run, turns its stream into a run file, and returns that file's
// path. If the stream was deleted or broken, the file is made from the backup. If
// that fails too, what is left of the stream stays for a later Recover.
func (l *Live) Seal(key token.Key, end event.RunEnd) (string, error) {
	end.Time = max(event.At(time.Now()), l.publisher.Latest()+1)
	l.Publish(lastEvent(&end))
	return l.run.seal(key, &end, l.publisher.Close())
}

func lastEvent(end *event.RunEnd) *event.Event {
	return &event.Event{Time: end.Time, Source: event.SourceRunner, Kind: event.KindRunEnd, Detail: event.Detail{End: end}}
}

// Discard ends a run in which nothing happened, leaving no trace of it.
func (l *Live) Discard() {
	if l.publisher != nil {
		_ = l.publisher.Close() // nothing of it is wanted
	}
	l.run.discard()
}
