package digests

import (
	"path"
	"sync"
	"syscall"
)

// folders follows those that lead to an input. When a folder is swapped for another,
// a path leads to another file, and that file's own change time does not show it.
type folders struct {
	byPath map[string]*folder

	mu sync.Mutex
	// unidentified have yet to be looked at, in the background, where a slow filesystem holds nothing up.
	unidentified []*folder
	wake         chan struct{}
	looking      sync.WaitGroup
}

type folder struct {
	path   string
	parent *folder
	// replaced means that the command moved or deleted it.
	replaced bool
	// first is how it was soon after its first use, and last how it is at the end. Either is nil if it was not there.
	first, last *fileState
}

func (fs *folders) begin(user *syscall.Credential) {
	fs.byPath, fs.wake = map[string]*folder{}, make(chan struct{}, 1)
	fs.looking.Go(func() {
		// If this fails, no folder is identified, and every input is marked.
		_ = asUser(user, func() {
			for range fs.wake {
				fs.identify()
			}
			fs.identify()
		})
	})
}

func (fs *folders) identify() {
	fs.mu.Lock()
	batch := fs.unidentified
	fs.unidentified = nil
	fs.mu.Unlock()
	for _, f := range batch {
		f.first, _ = stat(f.path)
	}
}

func (fs *folders) end() {
	close(fs.wake)
	fs.looking.Wait()
}

// at returns the folder that a path leads to now.
func (fs *folders) at(name string) *folder {
	if f := fs.byPath[name]; f != nil && !f.wasReplaced() {
		return f
	}
	f := &folder{path: name}
	if name != "/" {
		f.parent = fs.at(path.Dir(name))
	}
	fs.byPath[name] = f
	fs.mu.Lock()
	fs.unidentified = append(fs.unidentified, f)
	fs.mu.Unlock()
	select {
	case fs.wake <- struct{}{}:
	default:
	}
	return f
}

func (fs *folders) replaced(name string) {
	if f := fs.byPath[name]; f != nil {
		f.replaced = true
	}
}

func (f *folder) wasReplaced() bool { return f != nil && (f.replaced || f.parent.wasReplaced()) }

// lookAgain comes after the last file is hashed.
func (fs *folders) lookAgain() {
	for _, f := range fs.byPath {
		f.last, _ = stat(f.path)
	}
}

// stayed reports whether a folder and those above it have been in their places since a use.
func (f *folder) stayed(changedSinceUse func(*fileState) bool) bool {
	if f.parent == nil {
		return f.last != nil
	}
	if f.replaced || !f.parent.stayed(changedSinceUse) || !f.first.isSameFile(f.last) {
		return false
	}
	// A new entry sets both of a folder's times. Moving the folder sets its change time alone, and its parent's.
	looksMoved := f.last.changed != f.last.modified && changedSinceUse(f.last) && changedSinceUse(f.parent.last)
	return !looksMoved
}
