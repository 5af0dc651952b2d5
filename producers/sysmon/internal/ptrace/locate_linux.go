package ptrace

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
	"github.com/acrec/acrec/producers/sysmon/internal/mounts"
)

// A locator finds the host path of what a task has open, or names.
type locator struct {
	host      *mounts.Host
	hostID    map[uint64]*mounts.Mount
	others    map[uint64]*foreignMount
	namespace uint64
	// mountsDiffer means that some task may see other mounts, or another root, than we do.
	mountsDiffer bool
	generation   int
	// fuse means that the tree has opened /dev/fuse.
	fuse bool
}

type foreignMount struct {
	mounts.Mount
	// ours means that it appeared in our own namespace after the start.
	ours bool
	// generation tells whether mounts have changed since this was read.
	generation int
}

func newLocator() (*locator, error) {
	host, err := mounts.OpenHost()
	if err != nil {
		return nil, err
	}
	l := &locator{namespace: namespaceOf(os.Getpid(), "mnt"), host: host, others: map[uint64]*foreignMount{}}
	l.indexHost()
	return l, nil
}

// indexHost keeps to the mounts that were there at the start. A later one may be the tree's own overlay or FUSE mount.
func (l *locator) indexHost() {
	before := l.hostID
	l.hostID = map[uint64]*mounts.Mount{}
	for i, m := range l.host.Table {
		old := before[m.ID]
		unchanged := old != nil && *old == m
		if before == nil || unchanged {
			l.hostID[m.ID] = &l.host.Table[i]
		}
	}
}

func (l *locator) refresh() {
	if l.host.Refresh() {
		l.indexHost()
		l.generation++
	}
}

func (l *locator) mountsChanged() {
	l.mountsDiffer = true
	l.generation++
}

// An openFile is a descriptor's file, with its path on the host.
type openFile struct {
	calls.File
	// seen is its path in its own mount namespace.
	seen string
	stat unix.Statx_t
}

func (k *task) procDir() int { return openOnce(&k.folder, k.tid, "") }

func (k *task) descriptorDir() int { return openOnce(&k.descriptors, k.tid, "fd") }

func openOnce(kept *int, tid int, name string) int {
	if *kept == 0 {
		fd, err := unix.Open(procPath(tid, name), pathFlags, 0)
		if err != nil {
			return -1
		}
		*kept = fd
	}
	return *kept
}

// folderPath is the path that the task sees for a descriptor, or with AT_FDCWD for its current folder.
func (k *task) folderPath(fd int) (string, error) {
	if fd == unix.AT_FDCWD {
		return readlink(k.procDir(), "cwd")
	}
	return readlink(k.descriptorDir(), strconv.Itoa(fd))
}

// copyFD copies one of a task's descriptors. Docker forbids it by default.
func (k *task) copyFD(fd int) (int, error) {
	pidfd, err := unix.PidfdOpen(k.process.pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// descriptor locates a task's descriptor, or with AT_FDCWD its current folder.
func (l *locator) descriptor(k *task, fd int) (openFile, error) {
	if fd == unix.AT_FDCWD {
		return l.link(k, k.procDir(), "cwd")
	}
	f, err := l.link(k, k.descriptorDir(), strconv.Itoa(fd))
	if os.IsPermission(err) {
		// In a user namespace of ours we may trace a task whose /proc folder is another user's.
		if own, err := k.copyFD(fd); err == nil {
			defer unix.Close(own)
			return l.own(k, own), nil
		}
	}
	return f, err
}

// own locates a descriptor of ours.
func (l *locator) own(k *task, fd int) openFile {
	f, _ := l.link(k, unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd))
	return f
}

// link locates the target of one of /proc's links to open files.
func (l *locator) link(k *task, dir int, link string) (f openFile, err error) {
	if f.seen, err = readlink(dir, link); err == nil {
		err = statx(dir, link, 0, &f.stat)
	}
	if err != nil {
		return openFile{}, err
	}
	if f.stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		f.Flags = event.Folder
	}
	l.onHost(k, &f)
	trimDeleted(&f)
	return f, nil
}

func (l *locator) onHost(k *task, f *openFile) {
	if !strings.HasPrefix(f.seen, "/") {
		f.Path, f.Flags = f.seen, event.Anonymous
		return
	}
	if l.mountsDiffer || l.hostID[f.stat.Mnt_id] == nil {
		l.refresh()
	}
	if m := l.hostID[f.stat.Mnt_id]; m != nil && strings.HasPrefix(f.seen, m.Point) {
		f.Path = f.seen
		return
	}
	m := l.foreign(k, f.stat.Mnt_id)
	if m != nil {
		l.throughMount(m, f)
	}
	if m != nil && m.generation == l.generation && f.Path != "" {
		return
	}
	// The mount is in no table that we can read now. A guess counts if it is the very same file.
	isMemoryFile := strings.HasPrefix(f.seen, "/memfd:") || f.seen == "/secretmem (deleted)"
	switch guess := f.Path; {
	case guess != "" && isAt(guess, f):
	case isAt(f.seen, f):
		f.Path, f.Flags = f.seen, f.Flags&event.Folder
	case f.stat.Nlink == 0 && isMemoryFile:
		f.Path, f.Flags = f.seen, event.Anonymous
	case f.Flags&event.Private == 0 || m.Device != mounts.Device{Major: f.stat.Dev_major, Minor: f.stat.Dev_minor}:
		f.Path = ""
	}
}

func (l *locator) throughMount(m *foreignMount, f *openFile) {
	inside, ok := m.Inside(f.seen)
	if !ok {
		return
	}
	f.Layered = m.Type == "overlay" && !l.hadAtStart(m.Device)
	f.Path, ok = l.host.Locate(m.Device, inside, f.seen)
	if ok {
		return
	}
	f.Path = f.seen
	if !m.ours {
		f.Flags |= event.Private
		if mounts.Shadows(m.Point, f.seen) {
			f.Flags |= event.Shadowed
		}
	}
}

func (l *locator) hadAtStart(device mounts.Device) bool {
	for _, m := range l.hostID {
		if m.Device == device {
			return true
		}
	}
	return false
}

// foreign may return what was last known of a mount that the task no longer sees, as after a chroot.
func (l *locator) foreign(k *task, id uint64) *foreignMount {
	if m := l.others[id]; m != nil && m.generation == l.generation {
		return m
	}
	// A task's table is relative to its root, and its links to the root of its namespace.
	root, _ := readlink(unix.AT_FDCWD, procPath(k.tid, "root"))
	theirs, _ := mounts.Read(procPath(k.tid, "mountinfo"))
	for _, m := range theirs {
		m.Point = path.Join(root, m.Point)
		l.others[m.ID] = &foreignMount{Mount: m, generation: l.generation}
	}
	isTheirs := slices.ContainsFunc(theirs, func(m mounts.Mount) bool { return m.ID == id })
	if isTheirs && namespaceOf(k.tid, "mnt") != l.namespace {
		return l.others[id]
	}
	ours, _ := mounts.Read(mounts.Own)
	for _, m := range ours {
		l.others[m.ID] = &foreignMount{Mount: m, ours: true, generation: l.generation}
	}
	return l.others[id]
}

func isAt(file string, f *openFile) bool {
	var stat unix.Statx_t
	return statx(unix.AT_FDCWD, file, unix.AT_SYMLINK_NOFOLLOW, &stat) == nil && sameFile(&stat, &f.stat)
}

// trimDeleted takes off the kernel's mark, unless it is really part of the name.
func trimDeleted(f *openFile) {
	const mark = " (deleted)"
	if !strings.HasSuffix(f.seen, mark) {
		return
	}
	onlyThisNameIsGone := f.Flags&event.Private == 0 && !isAt(f.Path, f)
	if f.stat.Nlink == 0 || onlyThisNameIsGone {
		f.Path, f.seen = strings.TrimSuffix(f.Path, mark), strings.TrimSuffix(f.seen, mark)
	}
}

// leadsTo is a quick test that a path is a name for an open file. It may wrongly say no.
func (l *locator) leadsTo(file string, f *openFile) bool {
	var stat unix.Statx_t
	return !l.mountsDiffer && statx(unix.AT_FDCWD, file, 0, &stat) == nil && sameFile(&stat, &f.stat)
}
