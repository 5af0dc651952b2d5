package signals

import "fmt"

// Before any Go code runs, the runtime opens /dev/null on a closed standard
// descriptor, installs handlers for signals that were ignored, and unblocks SIGTERM
// and others. The command must inherit none of this, so the Makefile links acrec
// with `-E`, which makes entry the binary's first instruction.

// entry fills in the variables below, and jumps to the runtime's own entry point.
func entry() //nolint:unused // the linker calls it

// These stay zero in a binary that was linked without `-E`.
var (
	// entryFlags holds the result of fcntl(F_GETFD) on each standard descriptor.
	entryFlags [3]int64
	// entryActions holds the action of each signal, by its number.
	entryActions [lastSignal + 1]action
	// entryBlocked holds the signal mask.
	entryBlocked uint64
)

// ClosedAtStart reports whether this process was started without the descriptor fd, from 0 to 2.
func ClosedAtStart(fd int) bool { return entryFlags[fd] < 0 }

// Describe puts what this process was started with into words, for Adopt.
func Describe() string {
	return fmt.Sprint(Inherited.Ignored, Inherited.Blocked, entryFlags[0], entryFlags[1], entryFlags[2])
}

// Adopt takes what another process was started with for this one's own.
func Adopt(described string) error {
	_, err := fmt.Sscan(described, &Inherited.Ignored, &Inherited.Blocked, &entryFlags[0], &entryFlags[1], &entryFlags[2])
	return err
}
