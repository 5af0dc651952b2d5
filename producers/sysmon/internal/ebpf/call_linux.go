package ebpf

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"syscall"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
	"github.com/acrec/acrec/producers/sysmon/internal/decode"
)

func (t *tree) handleCall(r *record) {
	f, c := r.parse(), &t.call
	*c = calls.Call{
		PID: int32(r.Pid), ABI: abiOf(bpfSlot(r.Slot)), Spec: t.monitor.plans.specs[r.Slot], Args: r.Args, Result: resultOf(r),
		Text: string(f.text), Struct: f.structure, Address: f.address, Isolated: r.marked(bpfMarkISOLATED),
	}
	if r.marked(bpfMarkKILLED) {
		c.End = calls.Killed
	}
	t.checkComplete(r, c)
	switch c.Spec.Class {
	case calls.Open, calls.Change:
		t.resolveFiles(r, c)
	case calls.Exec:
		t.resolveFailedExec(r, c)
	case calls.Mount:
		t.resolveMount(r, c)
	case calls.Connect, calls.Send, calls.Bind, calls.Listen, calls.Accept:
		t.resolveSocket(r, c)
	case calls.Ring:
		t.noteRing(c)
	default:
		c.Before, c.Outsider = credsOf(&f.creds[0]), isOutsider(r, c)
	}
	t.decoder.Call(c)
	if c.Spec.Class == calls.Connect || c.Spec.Class == calls.Send {
		t.sockets.afterCall(t.decoder, c)
	}
	if bpfSlot(r.Slot) >= bpfSlotREQUESTS && c.Spec.Class == calls.Send {
		t.checkRingDatagram(c)
	}
}

func (t *tree) noteRing(c *calls.Call) {
	t.usesRings = true
	if c.Succeeded() && t.monitor.kernel.Programs["on_submit"] == nil {
		t.decoder.Gap(c.PID, event.GapBlind, "set up an io_uring, whose requests this kernel does not show; use --monitor ptrace")
	}
}

// checkRingDatagram reports a DNS question that was sent through io_uring, where data is not read.
func (t *tree) checkRingDatagram(c *calls.Call) {
	const dnsPort = 53
	if to := decode.Destination(c.Address); to.Port() == dnsPort && c.Succeeded() {
		t.decoder.UnreadLookup(c.PID, to.String())
	}
}

func resultOf(r *record) int64 {
	if calls.Restarts(r.Result) {
		return -int64(syscall.EINTR)
	}
	return r.Result
}

func credsOf(c *bpfCreds) calls.Creds {
	return calls.Creds{Known: true, UIDs: c.Uids, GIDs: c.Gids, Permitted: c.Permitted, Nested: c.Nested != 0}
}

func isOutsider(r *record, c *calls.Call) bool {
	traceMe := c.Spec.Name == "ptrace" && c.Args[0] == syscall.PTRACE_TRACEME
	return r.marked(bpfMarkOUTSIDER) && !traceMe
}

func (t *tree) resolveFiles(r *record, c *calls.Call) {
	for i := range r.operands {
		c.Files[i] = t.resolver.file(&r.operands[i], c, c.Follows(c.Spec.Paths[i]))
	}
	if c.Spec.Class != calls.Change || !c.Succeeded() {
		return
	}
	if c.Spec.Op == event.OpRename {
		c.Files[0].Flags |= c.Files[1].Flags & event.Folder
	}
	if c.Spec.Op == event.OpSymlink && len(r.operands) > 0 {
		t.resolver.links.made(r.operands[0].inode, c.Text)
	}
	if r.marked(bpfMarkPATHS_MOVED) {
		c.Files[0].Path, c.Files[1].Path = "", ""
	}
	if stale := t.resolver.links.changed(c, r.Time); stale != "" {
		t.decoder.Gap(c.PID, event.GapUnresolved,
			"changed "+stale+" before acrec had followed an earlier path through it", event.Files, event.Execs, event.Network)
	}
}

// resolveMount allows for the paths having been walked after the call, when the
// target already shows what was mounted there, or the root has moved.
func (t *tree) resolveMount(r *record, c *calls.Call) {
	for i := range r.operands {
		o := &r.operands[i]
		f := t.resolver.walkEnd(o)
		switch {
		case i > 0 || !c.Succeeded():
		case c.Spec.Name == "chroot" || c.Spec.Name == "pivot_root":
			f.Path, f.Flags = f.Spelled(), 0
		case o.onHost.whole:
			f.Path = join(o.onHost.String(), o.rest)
		case o.inMount.whole:
			f.Path, f.Flags = join(path.Join(o.mount.point.String(), o.inMount.String()), o.rest), event.Private
		}
		c.Files[i] = f
	}
}

func (t *tree) resolveSocket(r *record, c *calls.Call) {
	c.Socket = sockOf(&r.socket)
	// After a refusal, the peer is that of an earlier connect.
	if outcome := c.Outcome(); outcome != event.OK && outcome != event.Pending {
		c.Socket.Peer = noAddress
	}
	if len(r.operands) > 0 {
		c.Files[0] = t.resolver.file(&r.operands[0], c, c.Spec.Class != calls.Bind)
	}
	if c.Spec.Class != calls.Accept {
		return
	}
	const pathOffset = 2
	if len(r.operands) > 0 {
		c.Socket.Name = "unix:" + c.Files[0].Path
	} else if len(c.Address) > pathOffset {
		c.Socket.Name = "unix:@" + string(bytes.TrimRight(c.Address[pathOffset+1:], "\x00"))
	}
}

func (t *tree) resolveFailedExec(r *record, c *calls.Call) {
	if len(r.operands) == 2 {
		c.Files[0] = t.resolver.file(&r.operands[0], c, c.Follows(c.Spec.Paths[0]))
		c.Program = calls.Program{Argv: r.data, Cut: r.marked(bpfMarkCUT), Cwd: t.resolver.walkEnd(&r.operands[1]).Path}
	}
}

// A program is the parts of an exec that come in records of their own.
type program struct {
	name      []byte
	argv, env []byte
}

func (p *program) takes(kind bpfKind) bool {
	if kind == bpfKindVARIABLES {
		return len(p.env) < decode.MaxArgv
	}
	return kind == bpfKindARGUMENTS && p.env == nil && len(p.argv) < decode.MaxArgv
}

func (t *tree) addExecPart(pid int32, kind bpfKind, data []byte) {
	p := t.programs[pid]
	// The parts come in order, so any that are out of place belong to an exec whose record was lost.
	if p == nil || !p.takes(kind) {
		p = &program{}
		t.programs[pid] = p
	}
	switch kind {
	case bpfKindNAMED:
		p.name = append([]byte{}, data...)
	case bpfKindARGUMENTS:
		p.argv = append(p.argv, data...)
	default:
		p.env = append(p.env, data...)
	}
}

func (t *tree) handleExec(r *record) {
	pid, f, c := int32(r.Pid), r.parse(), &t.call
	p := cmp.Or(t.programs[pid], &program{})
	delete(t.programs, pid)
	if t.attachment != nil {
		t.attachment.learn(p.env)
	}
	*c = calls.Call{
		PID: pid, ABI: abiOf(bpfSlotNATIVE), Spec: t.monitor.plans.execve,
		Program: calls.Program{Argv: p.argv, Env: p.env, Cut: r.marked(bpfMarkCUT)},
	}
	if len(f.operands) >= 2 {
		c.Files[0] = t.resolver.file(&f.operands[0], c, true)
		c.Program.Cwd, c.Program.Image = t.resolver.walkEnd(&f.operands[1]).Path, c.Files[0].Path
		c.Before, c.After = credsOf(&f.creds[0]), credsOf(&f.creds[1])
	}
	if len(f.operands) == 3 {
		c.Program.Image, c.Program.Argv = t.resolver.walkEnd(&f.operands[2]).Path, p.originalArgv(f.operands[0].text)
	}
	t.decoder.Call(c)
}

// originalArgv undoes what the kernel does to a script's arguments: it puts the
// interpreter, its option and the script's path in the place of the first.
func (p *program) originalArgv(script []byte) []byte {
	_, others, found := bytes.Cut(p.argv, slices.Concat([]byte{0}, script, []byte{0}))
	if !found {
		return p.argv
	}
	if p.name != nil {
		script = p.name
	}
	return slices.Concat(script, []byte{0}, others)
}
