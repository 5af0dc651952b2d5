package ptrace

import (
	"errors"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
	"github.com/acrec/acrec/producers/sysmon/internal/mounts"
)

// A resolution is where a name leads.
type resolution struct {
	calls.File
	// guessed means that we were kept out of a folder on the way, which the task may be able to enter.
	guessed bool
}

// certain drops a path that is only a guess, which will do only for a call that failed.
func (r resolution) certain() calls.File {
	if r.guessed {
		r.Path = ""
	}
	return r.File
}

func (l *locator) resolve(k *task, n *name) (r resolution) {
	if n.missing {
		return r
	}
	var base openFile
	if !strings.HasPrefix(n.text, "/") {
		base, _ = l.descriptor(k, n.dir)
	}
	if n.text == "" {
		r.File = base.File
	} else if r.File = l.direct(&base, n); r.Path == "" {
		r = l.walk(k, n)
	}
	r.Text = n.text
	if base.Flags&event.Anonymous == 0 {
		r.Base = base.seen
	}
	if n.cut {
		r.Flags |= event.Cut
	}
	return r
}

// direct is the quick way for a name with no symlink in it, in a task that sees what we see.
func (l *locator) direct(base *openFile, n *name) calls.File {
	full := n.text
	if !strings.HasPrefix(full, "/") {
		if l.hostID[base.stat.Mnt_id] == nil || base.stat.Nlink == 0 || base.Path == "" {
			return calls.File{}
		}
		full = base.Path + "/" + full
	}
	if l.mountsDiffer || n.inRoot {
		return calls.File{}
	}
	if !strings.Contains(n.text, "/") {
		return directEntry(full, n.follow)
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !n.follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, full, &how)
	if errors.Is(err, unix.ENOENT) {
		return calls.File{Path: path.Clean(full)}
	} else if err != nil {
		return calls.File{}
	}
	defer unix.Close(fd)
	file := calls.File{Path: path.Clean(full)}
	if stat := (unix.Statx_t{}); statx(fd, "", 0, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		file.Flags = event.Folder
	}
	return file
}

// directEntry needs only one look, as no part of the path but the last can be a symlink.
func directEntry(full string, follow bool) calls.File {
	var stat unix.Statx_t
	err := statx(unix.AT_FDCWD, full, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, &stat)
	switch kind := stat.Mode & unix.S_IFMT; {
	case err != nil && !errors.Is(err, unix.ENOENT), kind == unix.S_IFLNK && follow:
		return calls.File{}
	case kind == unix.S_IFDIR:
		return calls.File{Path: path.Clean(full), Flags: event.Folder}
	default:
		return calls.File{Path: path.Clean(full)}
	}
}

// stillLeadsTo is a quick test that a name resolves as it did. It may wrongly say no.
// A single part that is not followed leads to the same path while its folder has the same path.
func (l *locator) stillLeadsTo(k *task, n *name, before *calls.File) bool {
	isEntry := !n.follow && !strings.Contains(n.text, "/")
	isPlain := before.Path != "" && before.Path == before.Spelled() && !l.mountsDiffer
	if !isEntry || !isPlain || len(k.process.threads) > 1 {
		return false
	}
	folder, err := k.folderPath(n.dir)
	return err == nil && folder == before.Base
}

// A walker follows a name one step at a time, as the kernel would for the task.
// Left to itself, the kernel would take "/" and /proc/self to be ours.
type walker struct {
	files    *locator
	task     *task
	root, at int
	rest     string
	links    int
}

const pathFlags = unix.O_PATH | unix.O_CLOEXEC

func (l *locator) walk(k *task, n *name) resolution {
	w := walker{files: l, task: k, rest: n.text, root: -1, at: -1}
	defer func() {
		unix.Close(w.root)
		unix.Close(w.at)
	}()
	if w.start(n) != nil {
		return resolution{}
	}
	var err error
	for err == nil && strings.Trim(w.rest, "/") != "" {
		err = w.step(n.follow)
	}
	reached := l.own(k, w.at)
	r := resolution{File: reached.File, guessed: errors.Is(err, unix.EACCES)}
	if err != nil && r.Path != "" {
		r.Path = path.Join(r.Path, w.rest)
		r.Flags &^= event.Folder
		if m := l.others[reached.stat.Mnt_id]; r.Flags&event.Private != 0 && mounts.Shadows(m.Point, r.Path) {
			r.Flags |= event.Shadowed
		}
	}
	return r
}

func (w *walker) start(n *name) (err error) {
	switch {
	case strings.HasPrefix(n.text, "/"):
	case n.dir == unix.AT_FDCWD:
		w.at, err = unix.Openat(w.task.procDir(), "cwd", pathFlags, 0)
	default:
		if w.at, err = unix.Openat(w.task.descriptorDir(), strconv.Itoa(n.dir), pathFlags, 0); errors.Is(err, unix.EACCES) {
			w.at, err = w.task.copyFD(n.dir)
		}
	}
	switch {
	case err != nil:
	case n.inRoot:
		w.root, err = duplicate(w.at)
	default:
		w.root, err = unix.Openat(w.task.procDir(), "root", pathFlags, 0)
	}
	if err == nil && w.at < 0 {
		w.at, err = duplicate(w.root)
	}
	return err
}

func duplicate(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }

func (w *walker) move(fd int, err error) error {
	if err == nil {
		unix.Close(w.at)
		w.at = fd
	}
	return err
}

// step takes the next part of the name. After an error, rest still begins with that part.
func (w *walker) step(followLast bool) error {
	part, rest, slash := strings.Cut(strings.TrimLeft(w.rest, "/"), "/")
	if w.inTreesFUSE() {
		return unix.EDEADLK
	}
	climbsAboveRoot := part == ".." && w.atRoot()
	if part == "." || climbsAboveRoot {
		w.rest = rest
		return nil
	}
	if slash || followLast {
		if followed, err := w.follow(part, rest); followed {
			return err
		}
	}
	err := w.move(unix.Openat(w.at, part, pathFlags|unix.O_NOFOLLOW, 0))
	if err == nil {
		w.rest = rest
	}
	return err
}

// follow reports false if part is no symlink.
func (w *walker) follow(part, rest string) (bool, error) {
	const mostLinks = 40
	if (part == "self" || part == "thread-self") && w.inProc() {
		own := procPath(w.task.process.pid, "")
		w.rest = rest
		if part == "thread-self" {
			own += "task/" + strconv.Itoa(w.task.tid)
		}
		return true, w.move(unix.Open(own, pathFlags, 0))
	}
	target, err := readlink(w.at, part)
	if err != nil {
		return errors.Is(err, unix.EACCES), err
	}
	w.links++
	if w.links > mostLinks {
		return true, unix.ELOOP
	}
	// A link to an open file leads to the file itself, whatever its text says.
	if !strings.HasPrefix(target, "self/") && w.inProc() {
		w.rest = rest
		return true, w.move(unix.Openat(w.at, part, pathFlags, 0))
	}
	w.rest = target
	if rest != "" {
		w.rest += "/" + rest
	}
	if strings.HasPrefix(target, "/") {
		return true, w.move(duplicate(w.root))
	}
	return true, nil
}

func (w *walker) inProc() bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(w.at, &fs) == nil && fs.Type == unix.PROC_SUPER_MAGIC
}

func (w *walker) atRoot() bool {
	var at, root unix.Statx_t
	if statx(w.at, "", 0, &at) != nil || statx(w.root, "", 0, &root) != nil {
		return false
	}
	return sameFile(&at, &root) && at.Mnt_id == root.Mnt_id
}

// inTreesFUSE keeps us out of a FUSE mount whose server may be waiting for us.
// What that server does with a request is recorded in its own right.
func (w *walker) inTreesFUSE() bool {
	var stat unix.Statx_t
	if !w.files.fuse || statx(w.at, "", 0, &stat) != nil || w.files.hostID[stat.Mnt_id] != nil {
		return false
	}
	m := w.files.foreign(w.task, stat.Mnt_id)
	return m != nil && strings.HasPrefix(m.Type, "fuse") && !w.files.hadAtStart(m.Device)
}
