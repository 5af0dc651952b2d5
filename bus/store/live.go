package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/archive"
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
	backup    *backup
	journal   *journal
	frames    uint64
	// streamErr says why the stream takes no more frames. The backup still may.
	streamErr atomic.Pointer[error]
}

// errDeleted is the streamErr of a run whose folder has gone.
var errDeleted = errors.New("its live stream was deleted")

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
	if l.backup, err = newBackup(work.path); err != nil {
		work.remove()
		return nil, s.unwritable(err)
	}
	if l.stream, err = stream.Create(filepath.Join(work.path, streamFolder)); err != nil {
		l.backup.file.Close()
		work.remove()
		return nil, s.unwritable(err)
	}
	return l, nil
}

// Start returns once the run's first event is durable. If tap is not nil it is
// given each frame after it is stored, and each mark. It must not block.
func (l *Live) Start(start event.RunStart, tap func(frame []byte)) error {
	l.start, l.journal = start, createJournal(l.folder.path)
	l.publisher = stream.NewPublisher(start.Time, func(data []byte) error {
		if _, isMark := frame.ReadMark(data); !isMark {
			if err := l.add(data); err != nil {
				return err
			}
		}
		l.journal.add(data)
		if tap != nil {
			tap(data)
		}
		return nil
	})
	if err := l.announce(); err != nil {
		return l.store.unwritable(err)
	}
	return nil
}

// add stores a frame twice. It fails only when neither copy is whole.
func (l *Live) add(data []byte) error {
	l.frames++
	// A stream that went on writing in a folder being deleted would make `rm -r` fail.
	if l.streamErr.Load() == nil && l.frames > 1 && l.Deleted() {
		l.streamErr.Store(&errDeleted)
	}
	if l.streamErr.Load() == nil {
		if err := l.stream.Append(data); err != nil {
			l.streamErr.Store(&err)
		}
	}
	if err := l.backup.Add(data); l.streamErr.Load() != nil {
		return err
	}
	return nil
}

// Deleted reports whether the run's stream has been taken from the store. Seal still stores the whole run.
func (l *Live) Deleted() bool {
	_, err := os.Stat(filepath.Join(l.folder.path, streamFolder, "jetstream"))
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// announce stores the first event and makes the run visible to other commands.
func (l *Live) announce() error {
	first := &event.Event{Time: l.start.Time, Source: event.SourceRunner, Kind: event.KindRunStart, Detail: event.Detail{Start: &l.start}}
	l.Publish(first)
	if err := l.Flush(); err != nil {
		return err
	}
	return durable.Replace(filepath.Join(l.folder.path, startFile), func(w io.Writer) error {
		return runfile.NewWriter(w).Add(frame.Of(1, first))
	})
}

// Publish implements event.Publisher.
func (l *Live) Publish(e *event.Event) { l.publisher.Publish(e) }

// Flush returns once all that was published is durable.
func (l *Live) Flush() error { return l.orStreamErr(l.publisher.Flush()) }

func (l *Live) orStreamErr(err error) error {
	if streamErr := l.streamErr.Load(); streamErr != nil {
		return cmp.Or(err, *streamErr)
	}
	return err
}

// Seal ends the run, turns its stream into a run file, and returns that file's
// path. If the stream was deleted or broken, the file is made from the backup. If
// that fails too, what is left of the stream stays for a later Recover.
func (l *Live) Seal(key token.Key, end event.RunEnd) (string, error) {
	end.Time = max(event.At(time.Now()), l.publisher.Latest()+1)
	l.Publish(&event.Event{Time: end.Time, Source: event.SourceRunner, Kind: event.KindRunEnd, Detail: event.Detail{End: &end}})
	defer func() { l.backup.file.Close() }() // the file may yet move
	err := l.orStreamErr(l.publisher.Close())
	l.journal.close()
	if err == nil {
		err = l.store.install(l.start.ID, l.folder.path, func(w io.Writer) error { return l.readBack(runfile.NewWriter(w), key, &end) })
	}
	l.stream.Close()
	if err != nil {
		if err := l.sealBackup(key, &end); err != nil {
			l.folder.unlock()
			return "", fmt.Errorf("cannot store run %s in %s: %w", l.start.ID, l.store.dir, err)
		}
	}
	l.folder.remove()
	return l.store.Path(l.start.ID), nil
}

// sealBackup stores the run from its backup, making the store again if it has gone.
// Its error says what is left of the run.
func (l *Live) sealBackup(key token.Key, end *event.RunEnd) error {
	if err := l.backup.Sign(key, l.start, end); err != nil {
		return fmt.Errorf("%w; %s", withoutPath(err), l.remains())
	}
	work, err := l.store.newWorkFolder("." + l.start.ID)
	if err == nil {
		defer work.remove()
		err = l.store.install(l.start.ID, work.path, l.backup.copyTo)
	}
	if err == nil {
		return nil
	}
	rescued := filepath.Join(os.TempDir(), l.start.ID+archive.Extension)
	if durable.Replace(rescued, l.backup.copyTo) == nil {
		return fmt.Errorf("%w; the whole run is in %s: bring it in with `acrec import`", withoutPath(err), rescued)
	}
	return fmt.Errorf("%w; %s", withoutPath(err), l.remains())
}

func (l *Live) remains() string {
	if _, err := os.Stat(filepath.Join(l.folder.path, startFile)); err != nil || l.Deleted() {
		return "its live stream has gone too, so the run is lost"
	}
	return "what was stored until then is kept as an interrupted run"
}

// withoutPath leaves the cause alone, since the names of drafts mean nothing to a user.
func withoutPath(err error) error {
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return cause
	}
	return err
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
		l.journal.close()
	}
	l.stream.Close()
	l.backup.file.Close()
	l.folder.remove()
}
