package backend

import (
	"os"

	"github.com/acrec/acrec/bus/event"
)

// An Attacher is a Backend that can watch processes which it did not start.
type Attacher interface {
	// Attach returns once the target's processes, and what they have open, are published.
	Attach(target Target, pub event.Publisher) (Attachment, error)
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
	Environment func([]string)
}

// An Attachment is a watched target. Back-pressure never stops its processes.
type Attachment interface {
	// Members lists the live processes.
	Members() []int
	// Empty is closed when no process is left. That of a cgroup never is.
	Empty() <-chan struct{}
	// Finish lets go of the processes, and returns once every event is published.
	Finish() error
}
