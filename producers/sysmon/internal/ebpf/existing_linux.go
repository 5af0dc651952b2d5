package ebpf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
	"github.com/acrec/acrec/producers/sysmon/internal/decode"
)

// What acrec finds when it attaches is told to the decoder as the calls that would have led to it.

// A foundThread names the arguments of a FOUND record.
type foundThread struct {
	*record
	parent, thread int32
	started        uint64
	inheritsCode   bool
}

func (a *attachment) publishFound(threads, files []*record) {
	found := make([]foundThread, len(threads))
	for i, r := range threads {
		found[i] = foundThread{r, int32(r.Args[0]), int32(r.Args[1]), r.Args[2], r.Args[3] != 0}
	}
	slices.SortStableFunc(found, func(x, y foundThread) int { return cmp.Compare(x.started, y.started) }) // parents first
	isNew := map[uint32]bool{}
	for _, f := range found {
		if !a.live[int32(f.Pid)] {
			isNew[f.Pid] = true
			a.publishProcess(f)
		}
	}
	a.publishFiles(slices.DeleteFunc(files, func(r *record) bool { return !isNew[r.Pid] }))
}

func (a *attachment) publishProcess(f foundThread) {
	a.existing = true
	defer func() { a.existing = false }()
	pid, proc := int32(f.Pid), fmt.Sprintf("/proc/%d/", f.thread)
	if !a.live[f.parent] {
		f.parent = 0
	}
	var argv, env []byte
	var name string
	read := func() (err error) {
		// A process that has ended meanwhile has neither arguments nor variables.
		name = startedAs(proc)
		argv, _ = os.ReadFile(proc + "cmdline")
		env, err = os.ReadFile(proc + "environ")
		return err
	}
	err := AsOwner(a.owner, read)
	if a.owner != nil && (errors.Is(err, os.ErrPermission) || a.undumpable[f.parent]) {
		a.undumpable[pid] = true
	}
	if a.chooseFound(f.record); a.view == a.withheld {
		err = read()
	}
	a.handleFork(pid, f.parent)
	if f.inheritsCode && f.parent != 0 {
		return
	}
	c := &calls.Call{PID: pid, ABI: abiOf(bpfSlotNATIVE), Spec: a.monitor.plans.execve}
	if len(f.operands) == 2 {
		c.Files[0], c.Program.Cwd = a.place(&f.operands[0]), a.place(&f.operands[1]).Path
	}
	c.Files[0].Text = cmp.Or(name, c.Files[0].Text)
	c.Program.Image = c.Files[0].Path
	c.Program.Argv, c.Program.Env = bytes.TrimRight(argv, "\x00"), env
	if os.IsPermission(err) {
		c.Program.Argv = nil // there is no telling which of them are secrets
	}
	a.learn(env)
	a.decoder.Call(c)
	if os.IsPermission(err) {
		a.decoder.Gap(pid, event.GapUnresolved, "has variables that acrec may not read, so its arguments are left out; attach as root", event.Execs)
	}
}

func (a *attachment) chooseFound(r *record) {
	a.choose(r.marked(bpfMarkWITHHELD) || a.undumpable[int32(r.Pid)])
	a.decoder.At(a.monitor.epoch + event.Time(a.resolver.time))
}

func (a *attachment) learn(env []byte) {
	if a.target.Environment != nil && a.view == a.shown {
		a.target.Environment(strings.Split(string(env), "\x00"))
	}
}

// startedAs returns the path by which a process was started, such as /bin/sh for dash, if that still leads to its program.
func startedAs(proc string) string {
	const atExecFn, entrySize = 31, 16
	auxv, _ := os.ReadFile(proc + "auxv")
	memory, err := os.Open(proc + "mem")
	if err != nil {
		return ""
	}
	defer memory.Close()
	text := make([]byte, syscall.PathMax)
	for entry := range slices.Chunk(auxv, entrySize) {
		if len(entry) == entrySize && binary.LittleEndian.Uint64(entry) == atExecFn {
			_, _ = memory.ReadAt(text, int64(binary.LittleEndian.Uint64(entry[8:]))) // the stack ends soon after it
		}
	}
	name, _, _ := strings.Cut(string(text), "\x00")
	named, namedErr := os.Stat(proc + "root" + name)
	running, err := os.Stat(proc + "exe")
	if !path.IsAbs(name) || cmp.Or(namedErr, err) != nil || !os.SameFile(named, running) {
		return ""
	}
	return name
}

// place resolves an open file. Its text is the path at which the process sees it.
func (a *attachment) place(o *operand) calls.File {
	f := a.resolver.walkEnd(o)
	if o.inMount.whole && o.mount.point.whole {
		f.Text = path.Join(o.mount.point.String(), o.inMount.String())
	}
	return f
}

func (a *attachment) publishFiles(files []*record) {
	a.existing = true
	defer func() { a.existing = false }()
	// What listens comes first, as a connection is told from an accepted one by its port.
	slices.SortStableFunc(files, func(x, y *record) int { return cmp.Compare(y.Args[1], x.Args[1]) })
	type opening struct {
		pid  int32
		file calls.File
		mode uint64
	}
	listening, published := map[uint16]bool{}, map[opening]bool{}
	for _, r := range files {
		a.chooseFound(r)
		c := &calls.Call{PID: int32(r.Pid), ABI: abiOf(bpfSlotNATIVE), Spec: calls.Named("openat")}
		if len(r.operands) > 0 {
			c.Files[0] = a.place(&r.operands[0])
		}
		switch o := (opening{c.PID, c.Files[0], r.Args[0] & (calls.OAccessMode | calls.OPath)}); {
		case r.socket.Family != 0:
			a.publishSocket(c, r, listening)
		case o.file.Path == "anon_inode:[io_uring]":
			a.usesRings = true
			a.decoder.Gap(c.PID, event.GapBlind,
				"has an io_uring from before acrec attached, whose standing requests and files are not seen; restart it while acrec records")
		case !published[o] && o.file.Flags&event.Anonymous == 0: // a pipe, say
			published[o], c.Args[c.Spec.Flags-1] = true, o.mode
			a.decoder.Call(c)
		}
	}
}

func (a *attachment) publishSocket(c *calls.Call, r *record, listening map[uint16]bool) {
	sock, listens := sockOf(&r.socket), r.Args[1] != 0
	a.decoder.Call(&calls.Call{ // for a raw socket's gap
		PID: c.PID, Spec: calls.Named("socket"), Args: [6]uint64{uint64(sock.Family), uint64(sock.Type), uint64(sock.Protocol)},
	})
	c.Socket, c.Address = sock, r.address
	c.Socket.ID = 0 // its first bytes are long gone, so there is nothing to watch
	if len(r.operands) > 0 {
		c.Files[0].Text = cmp.Or(absoluteName(r.address), c.Files[0].Text)
	}
	stream, port := sock.Type == syscall.SOCK_STREAM, sock.Local.Port()
	wasAccepted := stream && listening[port]
	switch {
	case listens, !stream && port != 0 && !sock.Peer.IsValid():
		c.Spec = calls.Named("bind")
		listening[port] = listening[port] || stream
	case sock.Family == syscall.AF_UNIX:
		c.Spec = calls.Named("connect")
	case sock.Peer.IsValid() && !wasAccepted:
		c.Spec, c.Address = calls.Named("connect"), sockaddr(sock.Peer)
	default:
		return
	}
	a.decoder.Call(c)
}

// absoluteName returns the path in a Unix socket's address, unless that is relative to a folder which is no longer known.
func absoluteName(address []byte) string {
	if name := decode.UnixPath(address); path.IsAbs(name) {
		return name
	}
	return ""
}
