package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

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

// A runWriter keeps the frames of one run, or one segment, until it is sealed.
type runWriter struct {
	store   *Store
	start   event.RunStart
	folder  *folder
	stream  *stream.Stream
	backup  *backup
	journal *journal
	chain   runfile.Chain
	// streamErr says why the stream takes no more frames. The backup still may.
	streamErr atomic.Pointer[error]
}

// errDeleted is the streamErr of a run whose folder has gone.
var errDeleted = errors.New("its live stream was deleted")

func (s *Store) newRunWriter(id string) (*runWriter, error) {
	work, err := s.newWorkFolder(id)
	if err != nil {
		return nil, err
	}
	w := &runWriter{store: s, folder: work}
	if w.backup, err = newBackup(work.path); err != nil {
		work.remove()
		return nil, s.unwritable(err)
	}
	if w.stream, err = stream.Create(filepath.Join(work.path, streamFolder)); err != nil {
		w.backup.file.Close()
		work.remove()
		return nil, s.unwritable(err)
	}
	w.journal = createJournal(work.path)
	return w, nil
}

func (w *runWriter) firstEvent() *event.Event { return firstEvent(&w.start) }

func firstEvent(start *event.RunStart) *event.Event {
	return &event.Event{Time: start.Time, Source: event.SourceRunner, Kind: event.KindRunStart, Detail: event.Detail{Start: start}}
}

// add stores a frame twice. It fails only when neither copy is whole.
func (w *runWriter) add(data []byte) error {
	if err := w.chain.Add(data); err != nil {
		return err
	}
	// A stream that went on writing in a folder being deleted would make `rm -r` fail.
	if w.streamErr.Load() == nil && w.chain.Frames() > 1 && w.deleted() {
		w.streamErr.Store(&errDeleted)
	}
	if w.streamErr.Load() == nil {
		if err := w.append(data); err != nil {
			w.streamErr.Store(&err)
		}
	}
	if err := w.backup.Add(data); w.streamErr.Load() != nil {
		return err
	}
	return nil
}

// append stores a frame in the stream. With the first, the run is announced: recovery
// deletes a stream that was not, so nothing may be acknowledged before.
func (w *runWriter) append(data []byte) error {
	if err := w.stream.Append(data); err != nil || w.chain.Frames() > 1 {
		return err
	}
	return w.announce()
}

// deleted reports whether the run's stream has been taken from the store.
func (w *runWriter) deleted() bool {
	return isMissing(filepath.Join(w.folder.path, streamFolder, "jetstream"))
}

// announce makes the run visible to other commands, and to recovery.
func (w *runWriter) announce() error {
	return durable.Replace(filepath.Join(w.folder.path, startFile), func(file io.Writer) error {
		return runfile.NewWriter(file).Add(frame.Of(1, w.firstEvent()))
	})
}

func (w *runWriter) orStreamErr(err error) error {
	if streamErr := w.streamErr.Load(); streamErr != nil {
		return cmp.Or(err, *streamErr)
	}
	return err
}

// seal turns the stream into a run file, and returns its path. stored says how storing the frames went.
func (w *runWriter) seal(key token.Key, end *event.RunEnd, stored error) (string, error) {
	defer func() { w.backup.file.Close() }() // the file may yet move
	w.journal.close()
	err := w.orStreamErr(stored)
	if err == nil {
		err = w.store.install(w.start.ID, w.folder.path, func(file io.Writer) error { return w.readBack(runfile.NewWriter(file), key, end) })
	}
	w.stream.Close()
	if err != nil {
		if rescued, err := w.sealBackup(key, end); err != nil {
			w.folder.unlock()
			return rescued, fmt.Errorf("cannot store run %s in %s: %w", w.start.ID, w.store.dir, err)
		}
	}
	w.folder.remove()
	return w.store.Path(w.start.ID), nil
}

// sealBackup stores the run from its backup, making the store again if it has gone.
// Its error says what is left of the run, and comes with the path of a whole copy if there is one.
func (w *runWriter) sealBackup(key token.Key, end *event.RunEnd) (string, error) {
	if err := w.backup.Sign(key, w.start, end); err != nil {
		return "", fmt.Errorf("%w; %s", withoutPath(err), w.remains())
	}
	rescued, err := w.store.installAnew(w.start.ID, w.backup.copyTo)
	if err != nil && rescued == "" {
		return "", fmt.Errorf("%w; %s", err, w.remains())
	}
	return rescued, err
}

// installAnew stores a run whose live folder is of no use. If the store cannot take it,
// the error comes with the path of a copy in the temporary folder, if that could be made.
func (s *Store) installAnew(id string, write func(io.Writer) error) (rescued string, err error) {
	if err = withoutPath(s.installInNewFolder(id, write)); err == nil {
		return "", nil
	}
	rescued = filepath.Join(os.TempDir(), id+archive.Extension)
	if durable.Replace(rescued, write) != nil {
		return "", err
	}
	return rescued, fmt.Errorf("%w; the whole run is in %s: bring it in with `acrec import`", err, rescued)
}

func (s *Store) installInNewFolder(id string, write func(io.Writer) error) error {
	work, err := s.newWorkFolder("." + archive.NewID())
	if err != nil {
		return err
	}
	defer work.remove()
	return s.install(id, work.path, write)
}

func (w *runWriter) remains() string {
	if _, err := os.Stat(filepath.Join(w.folder.path, startFile)); err != nil || w.deleted() {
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

func (w *runWriter) readBack(file *runfile.Writer, key token.Key, end *event.RunEnd) error {
	if err := w.stream.Frames(file.Add); err != nil {
		return err
	}
	if file.Frames() != w.chain.Frames() {
		return fmt.Errorf("the stream gave back %d of its %d frames", file.Frames(), w.chain.Frames())
	}
	return file.Sign(key, w.start, end)
}

func (w *runWriter) discard() {
	w.journal.close()
	w.stream.Close()
	w.backup.file.Close()
	w.folder.remove()
}
