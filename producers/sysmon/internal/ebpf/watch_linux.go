package ebpf

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

// A watched tree is a command that another process starts.
type watched struct {
	*tree
	// root is a pidfd of the monitor's own, which can be waited on.
	root *os.File
}

// Watch implements backend.Attacher.
func (m *monitor) Watch(target backend.Target, pub event.Publisher) (backend.Attachment, error) {
	if depth := len(m.shared.treesOf(int(target.Process.Fd()))); depth == int(bpfLimitNESTING_MAX) {
		return nil, fmt.Errorf("the command is inside %d recordings, which is the limit", depth)
	}
	root, err := reopen(target.Process)
	if err != nil {
		return nil, err
	}
	w := &watched{tree: m.newTree(pub, target.Agent, target.Owner), root: root}
	w.outside = w
	if err = m.add(w.tree); err == nil {
		err = m.kernel.addRoot(int(target.Process.Fd()), w.id)
	}
	if err != nil {
		root.Close()
		m.do(w.forget)
		return nil, err
	}
	go w.awaitRoot()
	return w, nil
}

func reopen(pidfd *os.File) (*os.File, error) {
	pid, err := pidOf(pidfd)
	if err != nil {
		return nil, err
	}
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	reopened := os.NewFile(uintptr(fd), "pidfd")
	if _, err := pidOf(pidfd); err != nil { // the number may be another's by now
		reopened.Close()
		return nil, err
	}
	return reopened, nil
}

func (w *watched) awaitRoot() {
	hasEnded := func(fd uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready > 0
	}
	if raw, err := w.root.SyscallConn(); err == nil && raw.Read(hasEnded) == nil {
		w.monitor.do(func() {
			w.drained = true
			w.checkEmpty()
		})
	}
}

// Members implements backend.Attachment.
func (w *watched) Members() []int { return w.members() }

// Finish implements backend.Attachment.
func (w *watched) Finish() error {
	w.root.Close()
	return w.tree.Finish()
}
