package ptrace

import (
	"cmp"
	"encoding/binary"
	"strconv"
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
		n.text, n.cut, err = k.memory().path(addr + uint64(c.Spec.NameOffset))
		n.missing = err != nil
		t.checkAccess(k, err)
	}
	if c.Spec.Class == calls.Open && resolvesInRoot(c.Struct) {
		n.inRoot, n.text = true, "./"+n.text
	}
	return n
}

// resolvesInRoot takes openat2's struct open_how.
func resolvesInRoot(how []byte) bool {
	const resolveOffset = 16
	return len(how) >= unix.SizeofOpenHow && binary.LittleEndian.Uint64(how[resolveOffset:])&unix.RESOLVE_IN_ROOT != 0
}

// readNames resolves a call's paths while they still lead where the call will find them.
func (t *tracer) readNames(k *task) {
	c := &k.call
	for i, p := range c.Spec.Paths {
		if p.Used() {
			c.names[i] = t.readName(k, p)
			r := t.files.resolve(k, &c.names[i])
			c.Files[i], c.guessed[i] = r.File, r.guessed
		}
	}
}

// finishOpen takes a successful open's path from the new descriptor, so a symlink
// cannot mislead it. Only a failed open needs its name resolved.
func (t *tracer) finishOpen(k *task) {
	c, n := &k.call, &k.call.names[0]
	if !c.Succeeded() {
		t.failedOpen(k)
		return
	}
	opened, _ := t.files.descriptor(k, int(c.Result))
	t.files.fuse = t.files.fuse || opened.Path == "/dev/fuse"
	if strings.HasSuffix(opened.seen, "/status") {
		t.pin.pause() // in /proc, it lists the task's processors
	}
	file := &c.Files[0]
	*file = opened.File
	if n.text != "" {
		file.Text, file.Base = n.text, t.base(k, opened.seen)
	}
	if c.Spec.Struct != 0 {
		confirmAccess(k)
	}
	// If the name needs no second look, the task can run on while runDeferred reports the open.
	c.unreported = n.text == "" || file.Path == file.Spelled() || c.Flags()&calls.OTmpFile != 0
	if !c.unreported {
		t.decoder.Call(&c.Call)
		t.confirmOpen(k, &opened)
	}
}

func (t *tracer) failedOpen(k *task) {
	c, n := &k.call, &k.call.names[0]
	if n.text == "" {
		return
	}
	c.Files[0] = t.files.resolve(k, n).File
	// A task that went without a last stop was killed before the call began.
	c.unreported = c.End != calls.Unseen || k.dying
}

// base is the folder that an open's name is relative to, as the task sees it. Reading
// it from /proc adds over a tenth to each open, so it is inferred or cached where it can be.
func (t *tracer) base(k *task, opened string) string {
	n := &k.call.names[0]
	if n.text[0] == '/' {
		return ""
	}
	folder, plausible := strings.CutSuffix(opened, "/"+n.text)
	followedNoLink := !n.follow && !strings.Contains(n.text, "/")
	if plausible && followedNoLink && len(k.process.threads) == 1 {
		return cmp.Or(folder, "/")
	}
	if n.dir != unix.AT_FDCWD {
		folder, _ = k.folderPath(n.dir)
		return folder
	}
	if !plausible || folder != k.cwd || k.cwdChdirs != t.chdirs {
		k.cwd, _ = k.folderPath(unix.AT_FDCWD)
		k.cwdChdirs = t.chdirs
	}
	return k.cwd
}

// confirmAccess takes openat2's access mode from the descriptor, as its flags lie in memory that another thread can change.
func confirmAccess(k *task) {
	c := &k.call
	if len(c.Struct) < 8 {
		c.Struct = binary.LittleEndian.AppendUint64(nil, unix.O_RDWR)
	}
	var link unix.Statx_t
	if statx(k.descriptorDir(), strconv.Itoa(int(c.Result)), unix.AT_SYMLINK_NOFOLLOW, &link) != nil {
		return
	}
	modes := map[uint16]uint64{unix.S_IRUSR: unix.O_RDONLY, unix.S_IWUSR: unix.O_WRONLY, unix.S_IRUSR | unix.S_IWUSR: unix.O_RDWR}
	if mode, ok := modes[link.Mode&(unix.S_IRUSR|unix.S_IWUSR)]; ok {
		binary.LittleEndian.PutUint64(c.Struct, c.Flags()&^(calls.OAccessMode|calls.OPath)|mode)
	}
}

// confirmOpen reports the file that the name leads to as well, if it is not
// the descriptor's: another thread may have put a decoy in the descriptor's place.
func (t *tracer) confirmOpen(k *task, opened *openFile) {
	c := &k.call
	if t.files.leadsTo(c.Files[0].Spelled(), opened) {
		return
	}
	named := t.files.resolve(k, &c.names[0])
	reliable := named.certain().Path != "" && !strings.HasPrefix(named.Path, "/proc/")
	if reliable && named.Path != opened.Path {
		c.Files[0] = named.File
		t.decoder.Call(&c.Call)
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
		if !c.guessed[i] && t.files.stillLeadsTo(k, &c.names[i], &before[i]) {
			continue
		}
		if again := t.files.resolve(k, &c.names[i]).certain(); before[i].Path == "" || c.guessed[i] {
			before[i], after[i] = again, again
		} else if again.Path != "" && again.Path != before[i].Path && !renameMovesPath(c, i) {
			after[i] = again
		}
	}
	c.Files = before
	t.decoder.Call(&c.Call)
	c.Files = after
	if after != before {
		t.decoder.Call(&c.Call)
	}
}

// renameMovesPath reports whether a rename itself changes where one of its names
// leads: by moving a folder that the name starts in, or by replacing a part of the name.
func renameMovesPath(c *pending, i int) bool {
	from, to, file := &c.Files[0], &c.Files[1], &c.Files[i]
	if c.Spec.Op != event.OpRename {
		return false
	}
	climbsOutOfFolder := (from.Flags|to.Flags)&event.Folder != 0 && strings.Contains(file.Text, "..")
	passesThrough := strings.HasPrefix(file.Spelled(), from.Spelled()+"/") || strings.HasPrefix(file.Spelled(), to.Spelled()+"/")
	return climbsOutOfFolder || passesThrough
}
