package sysmon

import (
	"syscall"

	"github.com/acrec/acrec/producers/sysmon/internal/signals"
)

// ClosedAtStart reports whether this process was started without the descriptor
// fd, from 0 to 2. The Go runtime has opened /dev/null there since.
func ClosedAtStart(fd int) bool { return signals.ClosedAtStart(fd) }

// StartState describes the signal handling and the closed descriptors that this process was started with.
func StartState() string { return signals.Describe() }

// AdoptStartState makes commands start in the state that another process's StartState describes.
func AdoptStartState(state string) error { return signals.Adopt(state) }

// IgnoreStops ignores the terminal's stop signals in this process.
func IgnoreStops() (restore func()) {
	return signals.Ignore(syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
}

// StopSelf stops this process with a stop signal, and returns when it is continued.
func StopSelf(sig syscall.Signal) { signals.StopSelf(sig) }

// DieOf ends this process by a signal, with no core dump. It returns only in the
// first process of a container, which the kernel shields from its own signals.
func DieOf(sig syscall.Signal) { signals.DieOf(sig) }
