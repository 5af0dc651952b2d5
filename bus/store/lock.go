package store

import (
	"os"
	"path/filepath"
	"syscall"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/internal/durable"
)

// A folder is a locked folder.
type folder struct {
	path   string
	unlock func()
}

func lock(path string, how int) (*folder, error) {
	unlock, err := durable.Lock(path, how)
	return &folder{path, unlock}, err
}

// remove first hides the folder, so that a crash half way leaves no part of a stream to be recovered.
func (f *folder) remove() {
	// The folder's own name comes first, as an outer recording excuses only the run's own files.
	for _, name := range []string{filepath.Base(f.path), archive.NewID()} {
		if hidden := filepath.Join(filepath.Dir(f.path), "."+name); os.Rename(f.path, hidden) == nil {
			os.RemoveAll(hidden)
			break
		}
	}
	f.unlock()
}

// newWorkFolder makes a locked folder among the live runs. If its owner dies
// before it holds a startFile, Recover deletes it.
func (s *Store) newWorkFolder(name string) (*folder, error) {
	if err := s.create(); err != nil {
		return nil, err
	}
	// Recover holds this lock exclusively, so it never sees the folder before it is locked.
	all, err := lock(s.liveDir(), syscall.LOCK_SH)
	if err != nil {
		return nil, s.unwritable(err)
	}
	defer all.unlock()
	path := filepath.Join(s.liveDir(), name)
	if err := durable.MkdirAll(path); err != nil {
		return nil, s.unwritable(err)
	}
	return lock(path, syscall.LOCK_EX)
}
