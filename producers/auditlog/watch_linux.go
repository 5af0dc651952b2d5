package auditlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/guard/pattern"
)

const (
	// maxWatches leaves some of the user's allowance, which is 8,192 on old kernels.
	maxWatches = 4096
	// maxNotices bounds those that wait to be taken.
	maxNotices = 1 << 18

	// IN_MODIFY is left out: it would slow each write of the recorded program.
	watchMask = unix.IN_CREATE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_CLOSE_WRITE | unix.IN_MOVE_SELF | unix.IN_ONLYDIR
)

// A watcher gathers notices from the folders in which logs may appear. It uses
// inotify itself, as fsnotify can neither be drained nor pair the ends of a rename.
// A nil watcher has no notices.
type watcher struct {
	sources []*source
	file    *os.File

	mu sync.Mutex
	fd int // -1 once closed
	// folders holds the spellings of each watch's folder.
	folders map[int32][]string
	notices []inotifyEvent
	buffer  []byte
	// failure is why some folder is not watched.
	failure error
}

func newWatcher(sources []*source) *watcher {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return &watcher{fd: -1, failure: fmt.Errorf("inotify: %w", err)}
	}
	w := &watcher{sources: sources, fd: fd, file: os.NewFile(uintptr(fd), "inotify"), folders: map[int32][]string{}, buffer: make([]byte, 64<<10)}
	w.watchRoots()
	go w.listen()
	return w
}

// listen keeps the kernel's short queue empty, however long a log takes to read.
func (w *watcher) listen() {
	if raw, err := w.file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool { // it ends with the error that the file is closed
			w.mu.Lock()
			w.drain()
			w.mu.Unlock()
			time.Sleep(time.Millisecond) // so that a busy folder's notices come in batches
			return false
		})
	}
}

// take returns every notice up to this moment that it has not returned before.
func (w *watcher) take() []inotifyEvent {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drain()
	notices := w.notices
	w.notices = nil
	return notices
}

// close returns why some folder was not watched, if one was not.
func (w *watcher) close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd >= 0 {
		w.fd = -1
		go w.file.Close() // the kernel takes milliseconds over it
	}
	return w.failure
}

// watchRoots starts at the folder of each glob, or at the nearest above it that exists.
func (w *watcher) watchRoots() {
	for _, s := range w.sources {
		dir := s.root
		for !exists(dir) && dir != "/" {
			dir = filepath.Dir(dir)
		}
		w.watchTree(dir)
	}
}

func (w *watcher) watchTree(dir string) {
	if !w.add(dir) || !slices.ContainsFunc(w.sources, func(s *source) bool { return s.searchesBelow(dir) }) {
		return
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed holds no log that can be found
	for _, entry := range entries {
		if entry.IsDir() || entry.Type() == os.ModeSymlink {
			w.watchIfSearched(filepath.Join(dir, entry.Name()))
		}
	}
}

func (w *watcher) watchIfSearched(dir string) {
	if slices.ContainsFunc(w.sources, func(s *source) bool { return s.searches(dir) }) {
		w.watchTree(dir)
	}
}

// add reports whether it began to watch a folder.
func (w *watcher) add(dir string) bool {
	if len(w.folders) >= maxWatches {
		w.failure = cmp.Or(w.failure, fmt.Errorf("there are more than %d of them", maxWatches))
		return false
	}
	id, err := unix.InotifyAddWatch(w.fd, dir, watchMask)
	if errors.Is(err, unix.ENOSPC) {
		w.failure = errors.New("fs.inotify.max_user_watches is used up")
	}
	// A symlink may lead back to a folder above it.
	if err != nil || slices.ContainsFunc(w.folders[int32(id)], func(known string) bool { return pattern.Within(dir, known) }) {
		return false
	}
	w.folders[int32(id)] = append(w.folders[int32(id)], dir)
	return true
}

func (w *watcher) drain() {
	for w.fd >= 0 {
		n, _ := unix.Read(w.fd, w.buffer) // EAGAIN, once it is empty
		for data := w.buffer[:max(n, 0)]; len(data) > 0; {
			word := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
			end := unix.SizeofInotifyEvent + word(3)
			w.handle(unix.InotifyEvent{Wd: int32(word(0)), Mask: word(1), Cookie: word(2)}, unix.ByteSliceToString(data[unix.SizeofInotifyEvent:end]))
			data = data[end:]
		}
		if n < len(w.buffer)/2 {
			return // a busy folder is never empty for long
		}
	}
}

func (w *watcher) handle(e unix.InotifyEvent, name string) {
	switch {
	case e.Mask&unix.IN_Q_OVERFLOW != 0:
		w.keep(inotifyEvent{change: overflowed})
	case e.Mask&unix.IN_MOVE_SELF != 0:
		w.forget(w.folders[e.Wd])
	case e.Mask&unix.IN_IGNORED != 0: // the folder was deleted
		delete(w.folders, e.Wd)
		w.watchRoots()
	default:
		w.handleName(e, name)
	}
}

func (w *watcher) handleName(e unix.InotifyEvent, name string) {
	for _, dir := range w.folders[e.Wd] {
		path := filepath.Join(dir, name)
		if e.Mask&unix.IN_ISDIR == 0 {
			w.handleFile(e, path)
		} else if e.Mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
			w.watchIfSearched(path)
		}
	}
}

var changes = map[uint32]change{
	unix.IN_CREATE: created, unix.IN_MOVED_TO: movedIn, unix.IN_MOVED_FROM: movedOut, unix.IN_DELETE: deleted, unix.IN_CLOSE_WRITE: written,
}

func (w *watcher) handleFile(e unix.InotifyEvent, path string) {
	i := slices.IndexFunc(w.sources, func(s *source) bool { return s.follows(path) })
	if change, known := changes[e.Mask]; known && i >= 0 && !compressed(path) {
		w.keep(inotifyEvent{change: change, path: path, source: w.sources[i], cookie: e.Cookie})
	}
}

func (w *watcher) keep(n inotifyEvent) {
	switch {
	case len(w.notices) < maxNotices:
		w.notices = append(w.notices, n)
	case len(w.notices) == maxNotices:
		w.notices = append(w.notices, inotifyEvent{change: overflowed})
	}
}

// forget drops the watches of a folder that has moved, and of all beneath it. Another
// may have taken its place already.
func (w *watcher) forget(spellings []string) {
	for _, gone := range slices.Clone(spellings) {
		w.keep(inotifyEvent{change: folderMoved, path: gone})
		for id, dirs := range w.folders {
			if w.folders[id] = slices.DeleteFunc(dirs, func(dir string) bool { return pattern.Within(dir, gone) }); len(w.folders[id]) == 0 {
				delete(w.folders, id)
				_, _ = unix.InotifyRmWatch(w.fd, uint32(id)) // it may be gone by now
			}
		}
		w.watchIfSearched(gone)
		w.watchRoots()
	}
}
