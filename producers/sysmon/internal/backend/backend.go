// Package backend says what sysmon asks of a way of watching syscalls. What to
// do about survivors and job control is not a backend's business.
package backend

import (
	"syscall"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
)

// A Backend watches any number of trees at once.
type Backend interface {
	// Start returns once the command's program has been executed. The first
	// events are a fork with no parent and that exec: the stub's doings are left
	// out. After an error, nothing is running and nothing more is published.
	Start(cmd *launch.Command, pub event.Publisher) (Tree, error)
	Close() error
}

// A Tree is a watched command. A *launch.Child supplies the first two methods.
type Tree interface {
	PID() int
	// Signal signals the command's own process, or returns os.ErrProcessDone.
	Signal(sig syscall.Signal) error
	// WaitRoot waits for the command's own process. It is called once.
	WaitRoot() (event.Exit, error)
	// Members lists the live processes. It may be called at any time.
	Members() []int
	// Empty is closed when no process is left.
	Empty() <-chan struct{}
	// Finish stops watching, and returns once every event is published.
	Finish() error
}

// ExitOf converts the status of a process that has ended.
func ExitOf(status syscall.WaitStatus) event.Exit {
	if status.Signaled() {
		return event.Exit{Signal: int(status.Signal())}
	}
	return event.Exit{Code: status.ExitStatus()}
}
