// Package store keeps a project's runs in a folder that any number of commands
// can use at once. It knows nothing of what the events mean.
//
//	runs/ID.acrec   a sealed run
//	live/ID/        the stream of a run in progress, locked by its recorder
//	damaged/ID/     a stream that could not be read whole, kept for inspection
package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/guard/token"
)

// A Store is a folder of runs. It need not exist until something is written.
type Store struct {
	dir string
}

// At refers to the store in dir, an absolute path.
func At(dir string) *Store { return &Store{dir} }

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Path returns where the sealed file of a run is, or would be.
func (s *Store) Path(id string) string { return filepath.Join(s.dir, "runs", id+archive.Extension) }

func (s *Store) liveDir() string { return filepath.Join(s.dir, "live") }

func (s *Store) create() error {
	for _, dir := range []string{s.liveDir(), filepath.Join(s.dir, "runs")} {
		if err := durable.MkdirAll(dir); err != nil {
			return s.unwritable(err)
		}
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
	live, err := names(s.liveDir(), prefix, "")
	if err != nil {
		return nil, err
	}
	sealed, err := names(filepath.Join(s.dir, "runs"), prefix, archive.Extension)
	if err != nil {
		return nil, err
	}
	var entries []archive.Entry
	for _, id := range sealed {
		entries = append(entries, archive.Open(s.Path(id)).Entry(trust))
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
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	var found []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok && strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, ".") {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found, nil
}

// Add copies a run file into the store, and reports whether it was new. It
// refuses a damaged file, and a second, different run with the same id. It
// replaces a damaged copy.
func (s *Store) Add(file *archive.File) (added bool, err error) {
	seal, err := file.Verify()
	if err != nil {
		return false, fmt.Errorf("the run is damaged: %w", err)
	}
	id := seal.Start.ID
	if old, err := archive.Open(s.Path(id)).Verify(); err == nil {
		if old.Text != seal.Text {
			return false, fmt.Errorf("the store already holds a different run with the id %s", id)
		}
		return false, nil
	}
	work, err := s.newWorkFolder("." + archive.NewID())
	if err != nil {
		return false, err
	}
	defer work.remove()
	return true, s.install(id, work.path, func(w io.Writer) error {
		_, err := file.WriteTo(w)
		return err
	})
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

// Remove deletes one of the store's run files, and what was kept of its damaged
// stream. It goes by the file, as the id inside may be the damage.
func (s *Store) Remove(file string) error {
	id := strings.TrimSuffix(filepath.Base(file), archive.Extension)
	if file != s.Path(id) || strings.HasPrefix(id, ".") || id == "" {
		return fmt.Errorf("%s is not a run of the store", file)
	}
	return errors.Join(os.Remove(file), os.RemoveAll(filepath.Join(s.dir, "damaged", id)))
}
