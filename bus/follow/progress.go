package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/acrec/acrec/bus/internal/durable"
	"github.com/acrec/acrec/bus/internal/frame"
)

// The files of a Progress.
const (
	// doneFile has a line for each run that is done. It is only added to, as it may have thousands.
	doneFile = "done"
	// placeFile holds a place.
	placeFile = "place"
)

// ErrInUse means that another follower has the same Progress.
var ErrInUse = errors.New("another follower with the same options is running")

// A Progress is how far a Follower has come. It names the runs that are done, and so
// depends on no clock. The zero Progress is kept in memory only.
type Progress struct {
	dir    string
	unlock func()
	// done is nil until a Follower has first looked.
	done    map[string]bool
	unsaved []string
}

// A checkpoint is saved in one step, so it repeats the runs that are only then added to doneFile.
type checkpoint[T any] struct {
	Done  []string
	Notes T
}

// OpenProgress locks the Progress in a folder, and reads the notes that were last saved with it.
// With afresh it forgets what is there.
func OpenProgress[T any](dir string, afresh bool, notes *T) (*Progress, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	unlock, err := durable.Lock(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrInUse
	} else if err != nil {
		return nil, err
	}
	p := &Progress{dir: dir, unlock: unlock}
	saved := checkpoint[*T]{Notes: notes}
	if afresh {
		err = p.Forget()
	} else if err = p.load(&saved); err == nil && p.done != nil {
		for _, key := range saved.Done {
			p.add(key)
		}
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return p, nil
}

func (p *Progress) load(saved any) error {
	if done, err := os.ReadFile(filepath.Join(p.dir, doneFile)); err == nil {
		p.done = map[string]bool{}
		for key := range strings.FieldsSeq(string(done)) {
			p.done[key] = true
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	path := filepath.Join(p.dir, placeFile)
	data, err := os.ReadFile(path)
	if err == nil && frame.Unmarshal(data, saved) != nil {
		return fmt.Errorf("%s is damaged; delete it, and runs that were live are told again", path)
	}
	return unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// IsResumed reports, before a Follower runs, whether an earlier one has used the Progress.
func (p *Progress) IsResumed() bool { return p.done != nil }

// begin takes the source's first listing, and forgets the runs that have been pruned.
func (p *Progress) begin(all []Listed, past bool) error {
	if p.IsResumed() && len(all) == 0 {
		return nil // the store's disk may not be mounted yet
	}
	skipsSealed := !p.IsResumed() && !past
	done := map[string]bool{}
	var lines []byte
	for _, l := range all {
		if p.done[l.Key] || skipsSealed && !l.Live {
			done[l.Key], lines = true, append(lines, l.Key+"\n"...)
		}
	}
	if p.done = done; p.dir == "" {
		return nil
	}
	return durable.WriteFile(filepath.Join(p.dir, doneFile), lines)
}

func (p *Progress) add(key string) { p.done[key], p.unsaved = true, append(p.unsaved, key) }

// HasUnsaved reports whether a run has been done since the last Save.
func (p *Progress) HasUnsaved() bool { return len(p.unsaved) > 0 }

// Save stores the progress together with the caller's notes.
func (p *Progress) Save(notes any) error {
	if p.dir == "" {
		p.unsaved = nil
		return nil
	}
	data, err := frame.Marshal(checkpoint[any]{p.unsaved, notes})
	if err == nil {
		err = durable.WriteFile(filepath.Join(p.dir, placeFile), data)
	}
	if err != nil || !p.HasUnsaved() {
		return err
	}
	file, err := os.OpenFile(filepath.Join(p.dir, doneFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// The first line break ends a line that a crash cut short.
	_, err = file.WriteString("\n" + strings.Join(p.unsaved, "\n") + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		p.unsaved = nil
	}
	return err
}

// Forget deletes what was saved.
func (p *Progress) Forget() error {
	if p.dir == "" {
		return nil
	}
	return errors.Join(unlessMissing(os.Remove(filepath.Join(p.dir, placeFile))), unlessMissing(os.Remove(filepath.Join(p.dir, doneFile))))
}

// Close releases the lock.
func (p *Progress) Close() {
	if p.unlock != nil {
		p.unlock()
	}
}
