package ebpf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
	"github.com/acrec/acrec/producers/sysmon/internal/mounts"
)

// A tree is a set of watched processes. Its records are handled on the monitor's reader.
type tree struct {
	monitor *monitor
	id      uint64
	agent   *event.AgentTraits
	owner   *backend.Owner
	// outside is the tree as the caller of Watch or Attach knows it.
	outside backend.Attachment
	pub     event.Publisher
	empty   chan struct{}

	// view is that of the record in hand: shown, or else withheld, which is made when it is first needed.
	*view
	shown, withheld *view
	resolver        resolver
	call            calls.Call
	// programs holds the arguments that have come ahead of their exec.
	programs map[int32]*program
	live     map[int32]bool
	// undumpable is true of the processes that were found closed to the owner, and of their descendants.
	undumpable map[int32]bool
	// attachment is nil for a command.
	attachment *attachment
	// drained means that only a process of the tree can add to it, and that the records of its root are read.
	drained, emptied, usesRings bool
	// reported is the kernel's counts as far as gaps tell of them.
	reported  losses
	forgotten atomic.Bool
	metBug    bool
}

// A command is a tree that acrec started.
type command struct {
	*tree
	*launch.Child
	reaped atomic.Bool
}

func (m *monitor) newTree(pub event.Publisher, agent *event.AgentTraits, owner *backend.Owner) *tree {
	t := &tree{
		monitor: m, pub: pub, agent: agent, owner: owner, empty: make(chan struct{}), shown: newView(pub, agent),
		programs: map[int32]*program{}, live: map[int32]bool{}, undumpable: map[int32]bool{},
	}
	t.resolver.links = newLinks()
	t.choose(false)
	return t
}

// Start implements backend.Backend.
func (m *monitor) Start(cmd *launch.Command, pub event.Publisher) (backend.Tree, error) {
	child, err := launch.Start(m.hidePauses(cmd), nil)
	if err != nil {
		return nil, err
	}
	t := &command{tree: m.newTree(pub, cmd.Agent, nil), Child: child}
	if err = m.add(t.tree); err == nil {
		err = t.addRoot()
	}
	if err != nil {
		child.Abandon()
		m.do(t.forget)
		return nil, fmt.Errorf("watching %s: %w", cmd.Argv[0], err)
	}
	if err := child.Release(); err != nil {
		child.Abandon()
		m.do(t.forget)
		return nil, err
	}
	return t, nil
}

func (t *command) addRoot() error {
	pidfd, err := unix.PidfdOpen(t.PID(), 0)
	if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	return t.monitor.kernel.addRoot(pidfd, t.id)
}

// hidePauses keeps back-pressure from passing for job control.
func (m *monitor) hidePauses(cmd *launch.Command) *launch.Command {
	hidden := *cmd
	hidden.Stopped = func(sig syscall.Signal) {
		isBackPressure := sig == syscall.SIGSTOP && m.Pausing()
		if cmd.Stopped != nil && !isBackPressure {
			cmd.Stopped(sig)
		}
	}
	return &hidden
}

func (m *monitor) add(t *tree) error {
	host, err := mounts.OpenHost()
	if err != nil {
		return err
	}
	t.resolver.host, err = host, errClosed
	m.do(func() {
		if err = m.shared.register(t); err == nil {
			m.trees[uint32(t.id)] = t
			t.reported, err = m.kernel.losses(t.id)
		}
	})
	return err
}

func (t *tree) forget() {
	t.forgotten.Store(true)
	delete(t.monitor.trees, uint32(t.id))
	t.monitor.shared.unregister(t)
	if t.resolver.host != nil {
		t.resolver.host.Close()
		t.resolver.host = nil
	}
}

// WaitRoot implements backend.Tree.
func (t *command) WaitRoot() (event.Exit, error) {
	status, err := t.Wait()
	exit := backend.ExitOf(status)
	t.reaped.Store(true)
	t.monitor.do(func() {
		t.drained = true
		t.checkEmpty()
	})
	return exit, err
}

// Members implements backend.Tree.
func (t *command) Members() []int {
	found, _ := t.monitor.kernel.processes(t.id) // those that were found must do
	if !t.reaped.Load() {
		found[t.PID()] = true // it may not have finished its first exec
	}
	return slices.Sorted(maps.Keys(found))
}

func (t *tree) members() []int {
	if t.forgotten.Load() {
		return nil
	}
	found, _ := t.monitor.kernel.processes(t.id) // those that were found must do
	return slices.Sorted(maps.Keys(found))
}

// Empty implements backend.Tree.
func (t *tree) Empty() <-chan struct{} { return t.empty }

// checkEmpty trusts the records while none is lost, and otherwise asks the kernel.
func (t *tree) checkEmpty() {
	if !t.drained || t.emptied {
		return
	}
	if t.emptied = len(t.live) == 0; t.hasLost() {
		t.emptied = len(t.members()) == 0
	}
	if t.emptied {
		close(t.empty)
	}
}

// Finish implements backend.Tree.
func (t *tree) Finish() error {
	err := errors.New("the eBPF monitor stopped before the command did")
	t.monitor.do(func() {
		t.shown.decoder.Flush()
		if t.withheld != nil {
			t.withheld.decoder.Flush()
		}
		err = errors.Join(t.reportLosses(), t.reportUnfinished())
		t.forget()
	})
	return err
}

func (t *tree) handle(r *record) {
	pid := int32(r.Pid)
	t.resolver.time = r.Time
	switch kind := bpfKind(r.Kind); kind {
	case bpfKindCALL:
		t.handleCall(r)
	case bpfKindFORK:
		t.handleFork(pid, int32(r.Args[0]))
	case bpfKindOPEN_FILE, bpfKindJOINED:
		t.attachment.handle(r)
	case bpfKindNAMED, bpfKindARGUMENTS, bpfKindVARIABLES:
		t.addExecPart(pid, kind, r.parse().data)
	case bpfKindEXEC:
		t.handleExec(r)
	case bpfKindEXIT:
		t.handleExit(pid, syscall.WaitStatus(r.Result))
	case bpfKindPAUSED:
		t.decoder.Note(pid, event.Note{Topic: "back-pressure",
			Text: "acrec fell behind, and stopped processes for a moment (SIGSTOP, SIGCONT) so as to lose nothing"})
	case bpfKindGAP:
		t.handleGap(r)
	default:
		t.sockets.handle(t.decoder, r)
	}
}

// handleFork may hear of a process that was born just as acrec attached, and was found as well.
func (t *tree) handleFork(pid, parent int32) {
	if t.live[pid] && t.attachment != nil && !t.hasLost() {
		return
	}
	t.live[pid] = true
	delete(t.programs, pid) // the exit of an earlier process with this pid may have been lost
	t.decoder.Fork(pid, parent)
}

// handleExit may hear twice of a process whose last threads ended at once.
func (t *tree) handleExit(pid int32, status syscall.WaitStatus) {
	if !t.live[pid] {
		return
	}
	delete(t.live, pid)
	delete(t.programs, pid)
	delete(t.undumpable, pid)
	t.decoder.Exit(pid, backend.ExitOf(status))
	if len(t.live) == 0 {
		t.checkEmpty()
	}
}
