package sysmon

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
)

func (b remoteBackend) Start(cmd *launch.Command, pub event.Publisher) (backend.Tree, error) {
	held := *cmd
	held.Stopped = func(sig syscall.Signal) {
		if isBackPressure := sig == syscall.SIGSTOP && b.Pausing(); !isBackPressure {
			cmd.Stopped(sig)
		}
	}
	child, err := launch.Start(&held, nil)
	if err != nil {
		return nil, err
	}
	watched, err := b.watch(child.PID(), cmd.Agent, pub)
	if err != nil {
		child.Abandon()
		return nil, fmt.Errorf("watching %s: %w", cmd.Argv[0], err)
	}
	if err := child.Release(); err != nil {
		child.Abandon()
		_ = watched.Finish() // nothing ran
		return nil, err
	}
	return &remoteTree{
		unwatchedTree: unwatchedTree{Child: child, empty: make(chan struct{})},
		remote:        b.Remote, watched: watched, ended: make(chan struct{}), finished: make(chan struct{}),
	}, nil
}

func (b remoteBackend) watch(pid int, agent *event.AgentTraits, pub event.Publisher) (Attachment, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, err
	}
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	defer pidfd.Close()
	return b.Watch(Target{Process: pidfd, Agent: agent}, pub)
}

// A remoteTree is a command that a remote watches. If that is lost, it is an unwatchedTree.
type remoteTree struct {
	unwatchedTree
	remote          Remote
	watched         Attachment
	ended, finished chan struct{}
}

func (t *remoteTree) WaitRoot() (event.Exit, error) {
	exit, err := t.unwatchedTree.WaitRoot()
	t.remote.Sync()
	go func() {
		select {
		case <-t.watched.Empty():
			close(t.ended)
		case <-t.remote.Lost():
			close(t.ended)
		case <-t.finished:
		}
	}()
	return exit, err
}

func (t *remoteTree) Members() []int {
	members := t.watched.Members()
	select {
	case <-t.remote.Lost():
		return t.unwatchedTree.Members()
	default:
	}
	if !t.reaped.Load() && !slices.Contains(members, t.PID()) {
		return append(members, t.PID()) // it may not have finished its first exec
	}
	return members
}

func (t *remoteTree) Empty() <-chan struct{} { return t.ended }

func (t *remoteTree) Finish() error {
	close(t.finished)
	return t.watched.Finish()
}
