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
	l.StartInBackground(start, tap)
	if err := l.Flush(); err != nil {
		return l.run.store.unwritable(err)
	}
	return nil
}

// StartInBackground is Start without the wait. Flush or Seal reports a failure.
func (l *Live) StartInBackground(start event.RunStart, tap Tap) {
	l.run.start = start
	l.publisher = stream.NewPublisher(start.Time, l.frameSink(tap))
	l.Publish(l.run.firstEvent())
	l.publisher.Send()
}

// frameSink returns the function that stores a frame or a mark.
func (l *Live) frameSink(tap Tap) func(data []byte) error {
	return func(data []byte) error {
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
	}
}

// Fork makes a second run in another store, with the same id and the same frames so far. From
// then on each takes its own events, and the tap is given the new one's. Nothing may be published meanwhile.
func (l *Live) Fork(into *Store, tap Tap) (*Live, error) {
	if err := l.Flush(); err != nil {
		return nil, err
	}
	fork, err := into.Prepare(l.run.start.ID)
	if err != nil {
		return nil, err
	}
	fork.run.start = l.run.start
	if err := l.run.stream.Frames(fork.frameSink(nil)); err != nil {
		fork.Discard()
		return nil, err
	}
	fork.publisher = l.publisher.Fork(fork.run.chain.Frames(), fork.frameSink(tap))
	return fork, nil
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
	return l.run.seal(key, &end, l.close(&end))
}

// End is Seal in two steps, and takes nil for a run that was interrupted. It returns once every frame is durable,
// with the text of the seal, which is empty after a fault. Call install in either case, to make the run file.
func (l *Live) End(key token.Key, end *event.RunEnd) (seal string, install func() (string, error)) {
	if end != nil {
		end = new(*end)
	}
	stored := l.close(end)
	if made, err := l.run.backup.Seal(key, l.run.start, end); err == nil && l.run.orStreamErr(stored) == nil {
		seal = made.Text
	}
	return seal, func() (string, error) { return l.run.seal(key, end, stored) }
}

// close dates and stores the end, if there is one, and says how storing has gone.
func (l *Live) close(end *event.RunEnd) error {
	if end != nil {
		end.Time = max(event.At(time.Now()), l.publisher.Latest()+1)
		l.Publish(lastEvent(end))
	}
	return l.publisher.Close()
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
