package backend

import (
	"os"

	"github.com/acrec/acrec/bus/event"
)

// An Attacher is a Backend that can watch processes which it did not start.
type Attacher interface {
	// Attach returns once the target's processes, and what they have open, are published.
	Attach(target Target, pub event.Publisher) (Attachment, error)
	// Watch is Backend.Start for another process's child, which waits to execute a command.
	// It is recorded from that exec on, and back-pressure may stop it.
	Watch(target Target, pub event.Publisher) (Attachment, error)
	// Pausing reports whether back-pressure has stopped some process.
	Pausing() bool
}

// A Share is one user's part of a monitor that serves many.
type Share interface {
	Attacher
	// Sync returns once all that the kernel has reported so far is published, with a gap for what was lost.
	Sync()
	Close() error
}

// A Shared monitor keeps its users' trees apart: each Share has a queue and a reader of its own.
type Shared interface {
	NewMonitor() (Share, error)
	// Around returns the attachments that the process behind a pidfd is in, the innermost first.
	Around(pidfd *os.File) []Attachment
	Close() error
}

// An Owner is an ordinary user for whom root records. What a process does with credentials
// that the owner lacks has the flag event.OtherCredentials.
type Owner struct {
	UID, GID uint32
	Groups   []uint32
	// Capabilities is the permitted set.
	Capabilities uint64
}

// A Target is a process with its descendants, or else all that is ever in a cgroup.
type Target struct {
	// Process is a pidfd.
	Process *os.File
	// Cgroup is a path in the unified hierarchy, as /proc/PID/cgroup shows it. It need not exist yet.
	Cgroup string
	// Agent is as in a command.
	Agent *event.AgentTraits
	// Environment, if not nil, is given the variables of each program before its exec is published.
	// It is given none of a process with other credentials.
	Environment func([]string)
	// Owner is nil if all may be seen.
	Owner *Owner
}

// An Attachment is a watched target. Back-pressure never stops the processes that were attached to.
type Attachment interface {
	// Members lists the live processes.
	Members() []int
	// Empty is closed when no process is left. That of a cgroup never is.
	Empty() <-chan struct{}
	// Finish lets go of the processes, and returns once every event is published.
	Finish() error
}
