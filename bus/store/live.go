package store

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/bus/internal/stream"
	"github.com/acrec/acrec/guard/token"
)

// The contents of a live run's folder.
const (
	streamFolder = "stream"
	// startFile is a run file with the first frame alone. It names the run to
	// other commands, and outlasts a damaged stream.
	startFile = "start"
)

// A Live is a run being written. It is an event.Publisher.
type Live struct {
	store     *Store
	start     event.RunStart
	folder    *folder
	stream    *stream.Stream
	publisher *stream.Publisher
	frames    uint64
}

// Begin is Prepare and then Start.
func (s *Store) Begin(start event.RunStart, tap func(frame []byte)) (*Live, error) {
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
	work, err := s.newWorkFolder(id)
	if err != nil {
		return nil, err
	}
	l := &Live{store: s, folder: work}
	if l.stream, err = stream.Create(filepath.Join(work.path, streamFolder)); err != nil {
		work.remove()
		return nil, s.unwritable(err)
	}
	return l, nil
}

// Start returns once the run's first event is durable. If tap is not nil it is
// given each frame after it is stored, and must not block.
func (l *Live) Start(start event.RunStart, tap func(frame []byte)) error {
	l.start = start
	l.publisher = stream.NewPublisher(start.Time, func(data []byte) error {
		err := l.stream.Append(data)
		if err == nil && tap != nil {
			tap(data)
		}
		l.frames++
		return err
	})
	if err := l.announce(); err != nil {
		return l.store.unwritable(err)
	}
	return nil
}

// announce stores the first event and makes the run visible to other commands.
func (l *Live) announce() error {
	first := &event.Event{Time: l.start.Time, Source: event.SourceRunner, Kind: event.KindRunStart, Detail: event.Detail{Start: &l.start}}
	l.Publish(first)
	if err := l.publisher.Flush(); err != nil {
		return err
	}
	return durable.Replace(filepath.Join(l.folder.path, startFile), func(w io.Writer) error {
		return runfile.NewWriter(w).Add(frame.Of(1, first))
	})
}

// Publish implements event.Publisher.
func (l *Live) Publish(e *event.Event) { l.publisher.Publish(e) }

// Flush returns once all that was published is durable.
func (l *Live) Flush() error { return l.publisher.Flush() }

// Seal ends the run, turns its stream into a run file, and returns that file's
// path. If it fails, the stream stays for a later Recover.
func (l *Live) Seal(key token.Key, end event.RunEnd) (string, error) {
	end.Time = max(event.At(time.Now()), l.publisher.Latest()+1)
	l.Publish(&event.Event{Time: end.Time, Source: event.SourceRunner, Kind: event.KindRunEnd, Detail: event.Detail{End: &end}})
	err := l.publisher.Close()
	if err == nil {
		err = l.store.install(l.start.ID, l.folder.path, func(w io.Writer) error { return l.readBack(runfile.NewWriter(w), key, &end) })
	}
	l.stream.Close()
	if err != nil {
		l.folder.unlock()
		return "", fmt.Errorf("cannot store run %s in %s: %w; what was stored until then is kept as an interrupted run", l.start.ID, l.store.dir, err)
	}
	l.folder.remove()
	return l.store.Path(l.start.ID), nil
}

func (l *Live) readBack(w *runfile.Writer, key token.Key, end *event.RunEnd) error {
	if err := l.stream.Frames(w.Add); err != nil {
		return err
	}
	if w.Frames() != l.frames {
		return fmt.Errorf("the stream gave back %d of its %d frames", w.Frames(), l.frames)
	}
	return w.Sign(key, l.start, end)
}

// Discard ends a run in which nothing happened, leaving no trace of it.
func (l *Live) Discard() {
	if l.publisher != nil {
		_ = l.publisher.Close() // nothing of it is wanted
	}
	l.stream.Close()
	l.folder.remove()
}
