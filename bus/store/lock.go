package store

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/internal/durable"
)

// A folder is a locked folder. The lock is a flock, so it ends with its process.
type folder struct {
	path string
	file *os.File
}

var errLocked = errors.New("locked by another process")

func lock(path string, how int) (*folder, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), how)
	}
	if err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, err
	}
	return &folder{path, file}, nil
}

// unlock does not rely on the close: a child between fork and exec shares the lock.
func (f *folder) unlock() {
	_ = syscall.Flock(int(f.file.Fd()), syscall.LOCK_UN)
	f.file.Close()
}

// remove first hides the folder, so that a crash half way leaves no part of a stream to be recovered.
func (f *folder) remove() {
	hidden := filepath.Join(filepath.Dir(f.path), "."+archive.NewID())
	if os.Rename(f.path, hidden) == nil {
		os.RemoveAll(hidden)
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
