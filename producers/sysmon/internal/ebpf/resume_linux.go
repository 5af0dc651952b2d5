package ebpf

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

// A walk carries on where the kernel's stopped: at a symlink whose text is not
// in its inode, or at a name that is not in the cache. It reads the disk some
// time after the call, so links checks that the tree does not change what it read.
type walk struct {
	*resolver
	operand *operand
	// root and at are paths from the top of the task's mount namespace.
	root, at, rest string
	// exact means that the call succeeded, so the path must be exact.
	exact bool
}

func (r *resolver) resume(o *operand, follow, exact bool) (calls.File, bool) {
	w := walk{resolver: r, operand: o, root: o.root.String(), at: o.onHost.String(), rest: string(o.rest), exact: exact}
	hasMountTable := o.inTable && o.tableDone
	if hasMountTable && o.inMount.whole && o.mount.point.whole {
		w.at = path.Join(o.mount.point.String(), o.inMount.String())
	} else if o.inTable || w.at == "" {
		return calls.File{}, false
	}
	// A magic link may have led into a namespace that the table does not describe.
	start := *o
	start.rest = nil
	if w.hostFile(w.at).Path != r.walkEnd(&start).Path || !w.run(follow) {
		return calls.File{}, false
	}
	return w.hostFile(w.at), true
}

func (w *walk) run(follow bool) bool {
	const mostLinks = 40
	text, known := w.links.texts.Get(w.operand.inode)
	if known && w.operand.pastClosed && w.owner != nil {
		text, known = "", false
	}
	for links := 0; w.rest != ""; known = false {
		name, rest, more := strings.Cut(w.rest, "/")
		w.rest = rest
		if name == ".." && w.at == w.root {
			continue
		}
		next := path.Join(w.at, name)
		cannotBeLink := name == "" || name == "." || name == ".."
		isUnfollowedLast := !more && !follow
		if cannotBeLink || isUnfollowedLast {
			w.at = next
			continue
		}
		if !known {
			text, known = w.readLink(next)
			if !known {
				return false
			}
		}
		if text == "" && links == 0 && w.operand.end == bpfWalkEndUNREAD_LINK {
			return false
		}
		if text == "" {
			w.at = next
		} else if links++; links <= mostLinks {
			w.splice(text, more)
		} else {
			return false
		}
	}
	return true
}

func (w *walk) splice(text string, more bool) {
	if text[0] == '/' {
		w.at = w.root
	}
	if more {
		text += "/"
	}
	w.rest = text + w.rest
}

// readLink returns no text for a file that is no symlink, or is missing.
func (w *walk) readLink(seen string) (text string, ok bool) {
	f := w.hostFile(seen)
	if f.Path == "" || f.Flags&event.Private != 0 {
		return "", !w.exact
	}
	err := AsOwner(w.owner, func() (err error) {
		text, err = os.Readlink(f.Path)
		return err
	})
	if w.exact {
		w.links.noteRead(f.Path)
	}
	if err != nil {
		return "", !w.exact || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOENT)
	}
	// The links of /proc would lead where they do for acrec, not for the task.
	return text, !strings.HasPrefix(f.Path, "/proc/")
}

func (w *walk) hostFile(seen string) calls.File {
	if !w.operand.inTable {
		return calls.File{Path: seen}
	}
	for _, m := range slices.Backward(w.operand.table) {
		if below, ok := pattern.Rebase(seen, m.point.String(), "/"); ok {
			return w.inMount(&m, "/"+below)
		}
	}
	return calls.File{}
}

// links knows the symlinks that the tree made, and notices when it changes a
// name that a walk had already read too late.
type links struct {
	texts *simplelru.LRU[bpfInodeFacts, string]
	// lastRead holds when each path, or one below it, was last read.
	lastRead *simplelru.LRU[string, uint64]
}

func newLinks() links {
	return links{texts: newLRU[bpfInodeFacts, string](nil), lastRead: newLRU[string, uint64](nil)}
}

func (l *links) made(inode bpfInodeFacts, text string) {
	if inode.Number != 0 {
		l.texts.Add(inode, text)
	}
}

func (l *links) noteRead(file string) {
	// A change is stamped when its call returns, a little after it is made.
	const slack = uint64(2 * time.Millisecond)
	until := monotonic() + slack
	for ; file != path.Dir(file); file = path.Dir(file) {
		l.lastRead.Add(file, until)
	}
}

// changed takes a successful call, and returns a path that it changed too soon, if any.
func (l *links) changed(c *calls.Call, at uint64) string {
	switch op := c.Spec.Op; {
	case op == event.OpUnlink && !c.RemovesFolder(), op == event.OpRename, op == event.OpSymlink, op == event.OpLink:
		for _, f := range c.Files {
			if until, _ := l.lastRead.Get(f.Path); at <= until {
				return f.Path
			}
		}
	}
	return ""
}
