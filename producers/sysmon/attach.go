package sysmon

import (
	"errors"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

// A Target is what a monitor can attach to: a process, given by a pidfd, or a cgroup.
type Target = backend.Target

// An Attachment is a Target that is being watched.
type Attachment = backend.Attachment

// Attach watches processes that are running already. It first publishes them, and what they have
// open, with the flag event.Existing. It does not ask whether the caller should see them.
// The error matches os.ErrProcessDone if the process has ended.
func (m *Monitor) Attach(target Target, pub event.Publisher) (Attachment, error) {
	attacher, ok := m.backend.(interface {
		Attach(Target, event.Publisher) (Attachment, error)
	})
	if !ok {
		return nil, errors.New("attaching needs the eBPF monitor")
	}
	return attacher.Attach(target, pub)
}

// KillAttached kills an attachment's processes. It repeats itself, as one may fork between the listing and the signal.
func KillAttached(tree Attachment) {
	const patience = 10 * time.Second
	for start := time.Now(); time.Since(start) < patience; time.Sleep(10 * time.Millisecond) {
		pids := tree.Members()
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
	}
}

// Sync returns once all that the kernel has reported so far is published, with a gap for what was lost.
// Only eBPF has such a queue.
func (m *Monitor) Sync() {
	if queued, ok := m.backend.(interface{ Sync() }); ok {
		queued.Sync()
	}
}
