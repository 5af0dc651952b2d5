package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
)

// A Mirror shows in the store a run, or a series, that the daemon keeps. Its live folder has a start
// and a journal, and no stream. It is safe for concurrent use.
type Mirror struct {
	store *Store
	fetch Fetch

	mu sync.Mutex
	// live holds the runs that are not sealed, by id. At a seam there are two.
	live map[string]*mirroredRun
}

// A Fetch writes the file of a run that the daemon has sealed.
type Fetch = func(id string, file io.Writer) error

type mirroredRun struct {
	folder  *folder
	journal *journal
}

// Mirror returns a mirror that has no run yet.
func (s *Store) Mirror(fetch Fetch) *Mirror {
	return &Mirror{store: s, fetch: fetch, live: map[string]*mirroredRun{}}
}

// Show lists a run as live, unless its first frame has done so.
func (m *Mirror) Show(start *event.RunStart) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.show(start)
}

func (m *Mirror) show(start *event.RunStart) error {
	if m.live[start.ID] != nil {
		return nil
	}
	work, err := m.store.newWorkFolder(start.ID)
	if err != nil {
		return err
	}
	run := &mirroredRun{folder: work, journal: createJournal(work.path)}
	if err := run.announce(start); err != nil {
		run.journal.close()
		work.remove()
		return m.store.unwritable(err)
	}
	m.live[start.ID] = run
	return nil
}

// announce syncs nothing, since it is the daemon's copy that outlasts a power cut.
func (r *mirroredRun) announce(start *event.RunStart) error {
	draft, err := os.CreateTemp(r.folder.path, ".")
	if err != nil {
		return err
	}
	if err := errors.Join(runfile.NewWriter(draft).Add(frame.Of(1, firstEvent(start))), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(r.folder.path, startFile))
}

// Add takes a run's next frame or mark. What cannot be written is fetched when the run is sealed.
func (m *Mirror) Add(id string, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.live[id] == nil {
		if start, err := frame.ReadStart(data); err == nil && start != nil {
			_ = m.show(start)
		}
	}
	if run := m.live[id]; run != nil {
		run.journal.add(data)
	}
}

// Deleted reports whether a live run has been taken from the store. Seal still stores all of it.
func (m *Mirror) Deleted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, run := range m.live {
		if isMissing(filepath.Join(run.folder.path, startFile)) {
			return true
		}
	}
	return false
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Seal turns a run's frames and the daemon's seal into a run file, and returns its path.
// After an error, the path is empty or that of a copy outside the store.
func (m *Mirror) Seal(id, seal string) (string, error) {
	m.mu.Lock()
	run := m.live[id]
	delete(m.live, id)
	m.mu.Unlock()
	if run != nil {
		defer run.folder.remove()
		defer run.journal.close()
		if m.store.install(id, run.folder.path, func(file io.Writer) error { return run.writeFile(file, seal) }) == nil {
			return m.store.Path(id), nil
		}
	}
	rescued, err := m.store.installAnew(id, func(file io.Writer) error { return m.fetch(id, file) })
	if err != nil {
		return rescued, fmt.Errorf("cannot store run %s in %s: %w", id, m.store.dir, err)
	}
	return m.store.Path(id), nil
}

func (r *mirroredRun) writeFile(w io.Writer, sealText string) error {
	seal, err := runfile.ParseSeal(sealText)
	if err != nil {
		return err
	}
	file := runfile.NewWriter(w)
	if err := journalFrames(r.journal.file, file.Add); err != nil {
		return err
	}
	return file.Finish(seal)
}

// Abandon leaves the live runs to be recovered, as interrupted.
func (m *Mirror) Abandon() { m.end(func(f *folder) { f.unlock() }) }

// Discard leaves no trace of the live runs.
func (m *Mirror) Discard() { m.end((*folder).remove) }

func (m *Mirror) end(release func(*folder)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, run := range m.live {
		run.journal.close()
		release(run.folder)
	}
	clear(m.live)
}
