package sysmon

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
)

// unwatched is the backend that sees nothing, and says so.
type unwatched struct{}

func (unwatched) Close() error { return nil }

func (unwatched) Start(cmd *launch.Command, pub event.Publisher) (backend.Tree, error) {
	child, err := launch.Start(cmd, nil)
	if err != nil {
		return nil, err
	}
	pub.Publish(event.NewGap(event.SourceKernel, event.GapNoMonitor,
		"no syscall monitor ran; record with --monitor auto", event.KernelEvidence()...))
	if err := child.Release(); err != nil {
		child.Abandon()
		return nil, err
	}
	return &unwatchedTree{Child: child, empty: make(chan struct{})}, nil
}

// An unwatchedTree knows only the processes that still descend from the
// command, or share its own process group. It cannot tell who survives.
type unwatchedTree struct {
	*launch.Child
	reaped atomic.Bool
	empty  chan struct{}
}

func (t *unwatchedTree) WaitRoot() (event.Exit, error) {
	defer close(t.empty)
	defer t.reaped.Store(true)
	status, err := t.Wait()
	return backend.ExitOf(status), err
}

func (t *unwatchedTree) Empty() <-chan struct{} { return t.empty }
func (t *unwatchedTree) Finish() error          { return nil }

func (t *unwatchedTree) Members() []int {
	if t.reaped.Load() {
		return nil
	}
	members := []int{t.PID()}
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		switch parent, group, ok := ancestry(pid); {
		case !ok || pid == t.PID():
		case group == t.PID():
			members = append(members, pid)
		default:
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	return members
}

func ancestry(pid int) (parent, group int, ok bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, 0, false
	}
	// The program's name comes first, and may hold spaces and brackets.
	var state string
	_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group)
	return parent, group, err == nil
}
