package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// Recover seals, as interrupted, each run whose recorder died, and returns
// their ids. It asks for the key only if there is one. A run that it cannot
// seal stays as it is, and List still shows it.
func (s *Store) Recover(key func() (token.Key, error)) (ids []string, err error) {
	if entries, _ := os.ReadDir(s.liveDir()); len(entries) == 0 {
		return nil, nil
	}
	// One command at a time, or a stream locked for recovery would look live to the others.
	all, err := lock(s.liveDir(), syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer all.unlock()
	entries, err := os.ReadDir(s.liveDir())
	for _, entry := range entries {
		id := entry.Name()
		dead, lockErr := lock(filepath.Join(s.liveDir(), id), syscall.LOCK_EX|syscall.LOCK_NB)
		if lockErr != nil {
			continue // live, or just gone
		}
		if s.leftover(id) {
			dead.remove()
		} else if failure := s.recoverRun(id, dead, key); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot seal the interrupted run %s: %w", id, failure))
		} else {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// leftover reports whether a dead folder holds no evidence: its command was
// never started, or its run is sealed.
func (s *Store) leftover(name string) bool {
	if _, err := archive.Open(s.Path(name)).Verify(); err == nil || strings.HasPrefix(name, ".") {
		return true
	}
	_, err := os.Stat(filepath.Join(s.liveDir(), name, startFile))
	return errors.Is(err, fs.ErrNotExist)
}

func (s *Store) recoverRun(id string, dead *folder, key func() (token.Key, error)) error {
	salvaged := salvage{dir: dead.path, start: readStart(dead.path, id)}
	err := s.sealSalvage(&salvaged, key)
	if err == nil && !salvaged.damaged {
		dead.remove()
		return nil
	}
	defer dead.unlock()
	if err == nil {
		err = durable.MkdirAll(s.damagedDir())
	}
	if err == nil {
		err = durable.Rename(dead.path, filepath.Join(s.damagedDir(), id))
	}
	return err
}

func (s *Store) sealSalvage(salvaged *salvage, key func() (token.Key, error)) error {
	// All that this acrec could make of a later one's stream is gaps.
	if _, err := archive.Open(filepath.Join(salvaged.dir, startFile)).Seal(); errors.Is(err, runfile.ErrNewer) {
		return err
	}
	signer, err := key()
	if err != nil {
		return err
	}
	removeCopies(salvaged.dir)
	return s.install(salvaged.start.ID, salvaged.dir, func(w io.Writer) error {
		file := runfile.NewWriter(w)
		if err := salvaged.copyTo(file, filepath.Join(salvaged.dir, "copy-"+archive.NewID())); err != nil {
			return err
		}
		return file.Sign(signer, salvaged.start, nil)
	})
}

// removeCopies deletes what earlier attempts left. Each has a name of its own, as
// two servers in one folder lose messages in silence.
func removeCopies(dir string) {
	copies, _ := names(dir, "copy-", "")
	for _, name := range copies {
		os.RemoveAll(filepath.Join(dir, name))
	}
}

func readStart(dir, id string) event.RunStart {
	start := archive.Open(filepath.Join(dir, startFile)).Unsealed(event.Live).Start
	start.ID = id
	return start
}
