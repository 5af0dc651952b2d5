// Package store keeps a project's runs in a folder that any number of commands
// can use at once. It knows nothing of what the events mean.
//
//	runs/ID.acrec   a sealed run
//	live/ID/        the stream of a run in progress, locked by its recorder
//	damaged/ID/     a stream that could not be read whole, kept for inspection
//	incomplete/ID   a note that an import has not brought in all of its runs
//	search-index/   a cache, which only a search writes
package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/guard/token"
)

// A Store is a folder of runs. It need not exist until something is written.
type Store struct {
	dir string
	// entry lists a sealed file.
	entry func(path string, trust token.Trust) archive.Entry
}

// At refers to the store in dir, an absolute path.
func At(dir string) *Store {
	return &Store{dir, func(path string, trust token.Trust) archive.Entry { return archive.Open(path).Entry(trust) }}
}

// ListedBy returns the same store, with another way for List to describe a sealed file.
func (s *Store) ListedBy(entry func(path string, trust token.Trust) archive.Entry) *Store {
	return &Store{s.dir, entry}
}

// ListedLike returns the same store, listed as another is.
func (s *Store) ListedLike(other *Store) *Store { return s.ListedBy(other.entry) }

// IndexDir returns the folder of the search index.
func (s *Store) IndexDir() string { return filepath.Join(s.dir, "search-index") }

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Path returns where the sealed file of a run is, or would be.
func (s *Store) Path(id string) string { return filepath.Join(s.runsDir(), id+archive.Extension) }

func (s *Store) runsDir() string       { return filepath.Join(s.dir, "runs") }
func (s *Store) liveDir() string       { return filepath.Join(s.dir, "live") }
func (s *Store) damagedDir() string    { return filepath.Join(s.dir, "damaged") }
func (s *Store) incompleteDir() string { return filepath.Join(s.dir, "incomplete") }

func (s *Store) create() error {
	for _, dir := range []string{s.liveDir(), s.runsDir()} {
		if err := durable.MkdirAll(dir); err != nil {
			return s.unwritable(err)
		}
	}
	return nil
}

// CheckMount fails if the store is on a read-only mount, without trying to write.
func (s *Store) CheckMount() error {
	const writable = 2 // W_OK
	if err := syscall.Access(s.dir, writable); errors.Is(err, syscall.EROFS) {
		return s.unwritable(err)
	}
	return nil
}

func (s *Store) unwritable(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write to the store %s: %w (choose another with --store)", s.dir, err)
}

// List returns the runs whose ids start with prefix, in no order. Call Recover first.
func (s *Store) List(prefix string, trust token.Trust) ([]archive.Entry, error) {
	// Live runs are listed first: one that is sealed meanwhile is then seen twice, not never.
	live, err1 := names(s.liveDir(), prefix, "")
	// An import may end, or begin, while its runs are being listed.
	before, err2 := names(s.incompleteDir(), prefix, "")
	sealed, err3 := names(s.runsDir(), prefix, archive.Extension)
	after, err4 := names(s.incompleteDir(), prefix, "")
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	entries := s.incompleteEntries(slices.Concat(before, after))
	entries = slices.Grow(entries, len(sealed)+len(live))
	for _, id := range sealed {
		entries = append(entries, s.entry(s.Path(id), trust))
	}
	for _, id := range live {
		if _, found := slices.BinarySearch(sealed, id); found {
			continue
		}
		if entry, ok := s.unsealedEntry(id, trust); ok {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// names returns the sorted names in dir that have the prefix and suffix, without the suffix.
func names(dir, prefix, suffix string) ([]string, error) {
	all, err := durable.Names(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	var found []string
	for _, file := range all {
		if name, ok := strings.CutSuffix(file, suffix); ok && strings.HasPrefix(name, prefix) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found, nil
}

// install writes a run file in work, and gives it its name only when it is
// synced and verified.
func (s *Store) install(id, work string, write func(io.Writer) error) error {
	draft := filepath.Join(work, "draft")
	os.Remove(draft) // a crash may have left one, already read-only
	defer os.Remove(draft)
	if err := durable.Write(draft, write); err != nil {
		return err
	}
	if _, err := archive.Open(draft).Verify(); err != nil {
		return fmt.Errorf("the run file did not verify: %w", err)
	}
	if err := os.Chmod(draft, 0o400); err != nil {
		return err
	}
	return durable.Rename(draft, s.Path(id))
}

// Remove deletes a listed run, and what was kept of its damaged stream. It goes
// by the run's File, as the id inside may be the damage.
func (s *Store) Remove(file string) error {
	if filepath.Dir(file) == s.incompleteDir() {
		return os.Remove(file)
	}
	id := strings.TrimSuffix(filepath.Base(file), archive.Extension)
	if file != s.Path(id) || strings.HasPrefix(id, ".") || id == "" {
		return fmt.Errorf("%s is not a run of the store", file)
	}
	return errors.Join(os.Remove(file), os.RemoveAll(filepath.Join(s.damagedDir(), id)))
}
