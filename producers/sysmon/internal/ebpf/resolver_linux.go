package ebpf

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
	"github.com/acrec/acrec/producers/sysmon/internal/mounts"
)

// A resolver turns operands into paths on the host.
type resolver struct {
	host  *mounts.Host
	links links
	// owner is the user with whose rights files are read, if not this process's.
	owner *backend.Owner
	// time is that of the record in hand, and refreshed when the host's mounts were last looked at.
	time, refreshed uint64
	// base is the folder of the last relative path, which is mostly that of the next.
	base      string
	baseNames []byte
}

func (r *resolver) locate(m *mount, inside, seen string) (string, bool) {
	if r.time > r.refreshed {
		r.refreshed = monotonic()
		r.host.Refresh()
	}
	return r.host.Locate(m.device(), inside, seen)
}

func (r *resolver) baseOf(o *operand) string {
	if !o.base.whole {
		return ""
	}
	if r.base == "" || !bytes.Equal(r.baseNames, o.base.list) {
		r.base, r.baseNames = o.base.String(), append(r.baseNames[:0], o.base.list...)
	}
	return r.base
}

// file resolves one path of a call. Its Path is empty if the call worked and the
// path that it took is not known.
func (r *resolver) file(o *operand, c *calls.Call, follow bool) calls.File {
	f := r.walkEnd(o)
	if len(o.text) >= unix.PathMax-1 && !c.Succeeded() {
		f.Flags |= event.Cut
		return f
	}
	lastName := !follow && !bytes.ContainsRune(bytes.TrimRight(o.rest, "/"), '/') && o.end != bpfWalkEndUNREAD_LINK
	if o.end == bpfWalkEndWHOLE || o.end == bpfWalkEndLAST_NAME || lastName {
		return f
	}
	if o.end != bpfWalkEndMISSING && o.root.whole {
		if end, ok := r.resume(o, follow, c.Succeeded()); ok {
			f.Path, f.Flags, f.Layered = end.Path, end.Flags, end.Layered
			return f
		}
	}
	if c.Succeeded() {
		f.Path = ""
	}
	return f
}

// isClosed reports whether the owner may not even learn what kind of file is at a path.
func (r *resolver) isClosed(path string) bool {
	lstat := func() error { return unix.Lstat(path, new(unix.Stat_t)) }
	return r.owner != nil && errors.Is(AsOwner(r.owner, lstat), os.ErrPermission)
}

// walkEnd is where the kernel's walk ended, with the rest of the path appended.
func (r *resolver) walkEnd(o *operand) (f calls.File) {
	switch {
	case o.nameless != 0:
		f = calls.File{Path: anonymousName(o), Flags: event.Anonymous}
	case o.onHost.whole:
		f.Path = r.onHost(o)
	case o.inMount.whole:
		f = r.inMount(&o.mount, join(o.inMount.String(), o.rest))
	}
	hidden := o.folder && o.pastClosed && r.isClosed(f.Path)
	if o.folder && !hidden {
		f.Flags |= event.Folder
	}
	f.Text, f.Base = stringIn(f.Path, o.text), r.baseOf(o)
	if o.nameless != 0 && f.Text == "" {
		f.Base = ""
	}
	return f
}

// stringIn makes a string of text, with no copy if it is the end of a path.
func stringIn(path string, text []byte) string {
	if end := path[max(len(path)-len(text), 0):]; end == string(text) {
		return end
	}
	return string(text)
}

// onHost prefers the name that a file had when the tree began to that of a bind mount made since.
func (r *resolver) onHost(o *operand) string {
	seen := join(o.onHost.String(), o.rest)
	if o.inMount.whole && o.mount.root.whole {
		inside := join(path.Join(o.mount.root.String(), o.inMount.String()), o.rest)
		if found, ok := r.locate(&o.mount, inside, seen); ok {
			return found
		}
	}
	return seen
}

func join(folder string, rest []byte) string {
	if len(rest) == 0 {
		return folder
	}
	isOneName := bytes.IndexByte(rest, '/') < 0 && rest[0] != '.'
	if isOneName && len(folder) > 1 {
		return folder + "/" + string(rest)
	}
	return path.Join(folder, string(rest))
}

// anonymousName is what /proc shows for a file that no folder holds.
func anonymousName(o *operand) string {
	switch o.nameless {
	case unix.PIPEFS_MAGIC:
		return fmt.Sprintf("pipe:[%d]", o.inode.Number)
	case unix.SOCKFS_MAGIC:
		return fmt.Sprintf("socket:[%d]", o.inode.Number)
	case unix.NSFS_MAGIC:
		return fmt.Sprintf("namespace:[%d]", o.inode.Number)
	case unix.TMPFS_MAGIC, unix.HUGETLBFS_MAGIC:
		return "/" + string(o.rest)
	}
	return "anon_inode:" + string(o.rest)
}

// inMount resolves a file of another mount namespace, given its path below the mount point.
func (r *resolver) inMount(m *mount, below string) calls.File {
	if !m.root.whole || !m.point.whole {
		return calls.File{}
	}
	point := m.point.String()
	seen := path.Join(point, below)
	if found, ok := r.locate(m, path.Join(m.root.String(), below), seen); ok {
		return calls.File{Path: found}
	}
	f := calls.File{Path: seen, Flags: event.Private, Layered: m.Magic == unix.OVERLAYFS_SUPER_MAGIC}
	if !mounts.Shadows(point, seen) {
		return f
	}
	shadows := true
	if r.owner != nil {
		_ = AsOwner(r.owner, func() error { shadows = mounts.Shadows(point, seen); return nil }) // else the mark must stay
	}
	if shadows {
		f.Flags |= event.Shadowed
	}
	return f
}
