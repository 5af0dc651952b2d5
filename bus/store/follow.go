package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

const (
	// coarsestTime is the longest for which a file system gives two changes of a folder the same time.
	coarsestTime = 2 * time.Second
	// probePause is the time between two checks that a quiet run's recorder is alive.
	probePause = 500 * time.Millisecond
)

// A source is a store as a follower sees it.
type source struct {
	store *Store
	trust token.Trust
	key   func() (token.Key, error)
	// changed is the time of the folder of sealed runs when that was last listed. It is listed once more at again.
	changed, again time.Time
}

// Source lets a follower read the store, which need not exist yet. It asks for the key to seal a run whose recorder has died.
func (s *Store) Source(trust token.Trust, key func() (token.Key, error)) follow.Source {
	return &source{store: s, trust: trust, key: key}
}

func (*source) Key(_, id string) string { return id }

func (s *source) Scan(context.Context) ([]follow.Listed, error) {
	live, err := names(s.store.liveDir(), "", "")
	var sealed []string
	if err == nil && s.mayHaveNewRuns() {
		sealed, err = names(s.store.runsDir(), "", archive.Extension)
	}
	// One that was sealed between the two listings was live when the follower looked.
	sealed = slices.DeleteFunc(sealed, func(id string) bool { return slices.Contains(live, id) })
	found := make([]follow.Listed, 0, len(live)+len(sealed))
	for i, id := range slices.Concat(live, sealed) {
		found = append(found, follow.Listed{
			Key: id, Live: i < len(live),
			Describe: func() (event.Run, bool) { return s.describe(id) },
			Open:     func() follow.Tail { return &tail{source: s, id: id, dir: filepath.Join(s.store.liveDir(), id)} },
		})
	}
	return found, err
}

// mayHaveNewRuns spares an idle follower the listing of a large store.
func (s *source) mayHaveNewRuns() bool {
	info, err := os.Stat(s.store.runsDir())
	switch {
	case err != nil:
		return true // the listing says what is wrong, if anything is
	case !info.ModTime().Equal(s.changed):
		s.changed, s.again = info.ModTime(), time.Now().Add(coarsestTime)
		return true
	case !s.again.IsZero() && time.Now().After(s.again):
		s.again = time.Time{}
		return true
	}
	return false
}

func (s *source) describe(id string) (event.Run, bool) {
	entry, ok := s.store.unsealedEntry(id, s.trust)
	return entry.Run, ok
}

// A tail reads a run's journal, and then its sealed file.
type tail struct {
	*source
	id, dir string
	journal *os.File
	offset  int64
	chain   runfile.Chain
	probed  time.Time
}

func (t *tail) Next(context.Context) (follow.Batch, error) {
	if t.store.sealed(t.id) {
		file := archive.Open(t.store.Path(t.id))
		run := file.Run(t.trust)
		return follow.Batch{Ended: &run, Altered: !t.beginsLike(file)}, nil
	}
	if batch := t.read(); len(batch.Frames) > 0 || time.Since(t.probed) < probePause {
		return batch, nil
	}
	t.probed = time.Now()
	if _, err := os.Stat(t.dir); errors.Is(err, fs.ErrNotExist) {
		return follow.Batch{Gone: !t.store.sealed(t.id)}, nil
	}
	if t.store.unsealedState(t.dir) == event.Live {
		return follow.Batch{}, nil
	}
	_, _ = t.store.Recover(t.key) // a run that cannot be sealed is read as it stands, and has a gap that says so
	if t.store.sealed(t.id) {
		return follow.Batch{More: true}, nil
	}
	entry, ok := t.store.unsealedEntry(t.id, t.trust)
	if !ok {
		return follow.Batch{Gone: true}, nil
	}
	return follow.Batch{Ended: new(entry.Load())}, nil
}

func (t *tail) read() (batch follow.Batch) {
	if t.journal == nil {
		// A recorder of an earlier release keeps none, and its run is read once it is sealed.
		if t.journal, _ = os.Open(filepath.Join(t.dir, journalFile)); t.journal == nil {
			return batch
		}
	}
	batch.Frames, t.offset, batch.More = readJournal(t.journal, t.offset)
	for _, data := range batch.Frames {
		if _, isMark := frame.ReadMark(data); !isMark {
			_ = t.chain.Add(data) // the follower stops at such a frame too
		}
	}
	return batch
}

// beginsLike reports whether the frames that were read are the first of a file.
func (t *tail) beginsLike(file *archive.File) bool {
	var chain runfile.Chain
	_ = file.Frames(func(data []byte) error { // only the chain matters here
		if chain.Frames() == t.chain.Frames() {
			return fs.SkipAll
		}
		return chain.Add(data)
	})
	return chain == t.chain
}

func (t *tail) Close() {
	if t.journal != nil {
		t.journal.Close()
		t.journal = nil
	}
}
