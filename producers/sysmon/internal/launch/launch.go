// Package launch starts a command in two steps, so that a monitor can attach
// before the program's first instruction. Go cannot run code between fork and
// exec, so the child is a stub that waits, and then becomes the command. It
// knows nothing of how a monitor watches.
package launch

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/acrec/acrec/bus/event"
)

// The ways in which the command, and not the monitor, can be at fault.
var (
	ErrNotFound    = errors.New("command not found")
	ErrNotRunnable = errors.New("cannot be run")
)

// A Command is a program and the state that it starts in.
type Command struct {
	Argv, Env  []string
	Dir        string
	Files      []*os.File
	Credential *syscall.Credential
	NewGroup   bool
	Agent      *event.AgentTraits
	// Stub, if not nil, may serve as the child.
	Stub *Stub
	// Launch, if set, may put a launcher in front of the stub.
	Launch func(*exec.Cmd) error
	// Stopped, if set, is told the signal that stopped the command's own
	// process, and SIGCONT when it runs again. It does not block.
	Stopped func(sig syscall.Signal)
}
