package ptrace

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

// A name is a path argument, with all that is needed to resolve it.
type name struct {
	text   string
	dir    int // a descriptor, or AT_FDCWD
	follow bool
	// inRoot is openat2's RESOLVE_IN_ROOT: dir stands for "/".
	inRoot bool
	cut    bool
	// missing means that the text could not be read.
	missing bool
}

func (t *tracer) readName(k *task, p calls.Path) name {
	c := &k.call
	n := name{dir: unix.AT_FDCWD, follow: c.Follows(p)}
	if p.Dir != 0 {
		n.dir = int(int32(c.Arg(p.Dir)))
	}
	if addr := c.Arg(p.Text); addr != 0 {
		var err error
		n.text, n.cut, err = k.memory().path(addr)
		n.missing = err != nil
		t.checkSight(k, err)
	}
	if c.Spec.Class == calls.Open && len(c.Struct) >= 24 && binary.LittleEndian.Uint64(c.Struct[16:])&unix.RESOLVE_IN_ROOT != 0 {
		n.inRoot, n.text = true, "./"+n.text
	}
	return n
}

// readNames resolves a call's paths while they still lead where the call will
// find them. An open can wait: if it succeeds, its descriptor is the better witness.
func (t *tracer) readNames(k *task) {
	c := &k.call
	for i, p := range c.Spec.Paths {
		if !p.Used() {
			continue
		}
		if c.names[i] = t.readName(k, p); c.Spec.Class == calls.Open {
			c.Files[i] = calls.File{Text: c.names[i].text, Base: t.files.base(k, &c.names[i])}
		} else {
			r := t.files.resolve(k, &c.names[i])
			c.Files[i], c.unsure[i] = r.File, r.unsure
		}
	}
}

func (t *tracer) finishOpen(k *task) {
	c, n := &k.call, &k.call.names[0]
	named := c.Spec.Paths[0].Used()
	if !c.Succeeded() {
		if named && n.text != "" {
			// Of a task that is gone, only the spelling is left.
			if file := t.files.resolve(k, n).File; file.Path != "" {
				c.Files[0] = file
			} else {
				c.Files[0].Path = c.Files[0].Spelled()
			}
			t.events.Call(&c.Call)
		}
		return
	}
	opened, _ := t.files.descriptor(k, int(c.Result))
	opened.Text, opened.Base = c.Files[0].Text, c.Files[0].Base
	c.Files[0] = opened.File
	t.files.fuse = t.files.fuse || opened.Path == "/dev/fuse"
	if c.Spec.Struct != 0 {
		confirmAccess(k)
	}
	if named && opened.Path != c.Files[0].Spelled() && c.Flags()&calls.OTmpFile == 0 {
		t.events.Call(&c.Call)
		t.confirmOpen(k, &opened)
	} else {
		c.unreported = true
	}
}

// confirmAccess takes openat2's access mode from the descriptor, as its flags lie in memory that another thread can change.
func confirmAccess(k *task) {
	c := &k.call
	if len(c.Struct) < 8 {
		c.Struct = binary.LittleEndian.AppendUint64(nil, unix.O_RDWR)
	}
	var link unix.Statx_t
	if statx(k.descriptorDir(), itoa(int(c.Result)), unix.AT_SYMLINK_NOFOLLOW, &link) != nil {
		return
	}
	modes := map[uint16]uint64{unix.S_IRUSR: unix.O_RDONLY, unix.S_IWUSR: unix.O_WRONLY, unix.S_IRUSR | unix.S_IWUSR: unix.O_RDWR}
	if mode, ok := modes[link.Mode&(unix.S_IRUSR|unix.S_IWUSR)]; ok {
		binary.LittleEndian.PutUint64(c.Struct, c.Flags()&^(calls.OAccessMode|calls.OPath)|mode)
	}
}

// confirmOpen reports the file that the name leads to as well, if it is not
// the descriptor's: another thread may have put a decoy in the descriptor's place.
func (t *tracer) confirmOpen(k *task, opened *place) {
	c := &k.call
	if c.names[0].missing || t.files.leadsTo(c.Files[0].Spelled(), opened) {
		return
	}
	named := t.files.resolve(k, &c.names[0])
	if named.Path != "" && named.Path != opened.Path && !named.unsure && !strings.HasPrefix(named.Path, "/proc/") {
		c.Files[0] = named.File
		t.events.Call(&c.Call)
	}
}

// finishChange looks at the paths again. If they now lead elsewhere, the call
// may have gone either way, and both are reported.
func (t *tracer) finishChange(k *task) {
	c := &k.call
	before, after := c.Files, c.Files
	for i, p := range c.Spec.Paths {
		if !p.Used() || !c.Succeeded() {
			continue
		}
		if n := t.readName(k, p); n != c.names[i] && !n.missing {
			t.gap(k, event.GapUnresolved, "changed a path in memory while the kernel was reading it", event.Files)
		}
		if again := t.files.resolve(k, &c.names[i]).certain(); before[i].Path == "" || c.unsure[i] {
			before[i], after[i] = again, again
		} else if again.Path != "" && again.Path != before[i].Path {
			after[i] = again
		}
	}
	c.Files = before
	t.events.Call(&c.Call)
	if c.Files = after; after != before {
		t.events.Call(&c.Call)
	}
}
