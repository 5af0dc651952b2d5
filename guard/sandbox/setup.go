package sandbox

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/acrec/acrec/bus/event"
)

// A SetUp follows the events of a tree under bubblewrap, and tells that program's
// own doings from the command's. The zero SetUp is ready.
type SetUp struct {
	execs  atomic.Int32
	reaper atomic.Int32
}

// commandExec is the exec at which the command takes over. The first is bubblewrap's.
const commandExec = 2

// Includes is given each event, and is true of what bubblewrap does before the command exists.
// Afterwards the command could act through bubblewrap's processes, so it is true only of the
// end of the reaper's set-up, which races with the command's start.
func (s *SetUp) Includes(e *event.Event) bool {
	if e.Kind == event.KindExec && e.Outcome == event.OK && !s.Done() {
		s.execs.Add(1)
	}
	switch {
	case s.Done():
		return e.PID == s.Reaper() && isReaperSetUp(e)
	case e.Kind == event.KindFork:
		s.reaper.Store(e.Parent)
		return false
	default:
		return slices.Contains([]event.Kind{event.KindExec, event.KindFile, event.KindNet, event.KindPrivilege}, e.Kind)
	}
}

// Skip is for a tree that has no set-up to leave out.
func (s *SetUp) Skip() { s.execs.Store(commandExec) }

// Done reports whether the command has taken over.
func (s *SetUp) Done() bool { return s.execs.Load() >= commandExec }

// Reaper is the process of bubblewrap's that forked the command.
func (s *SetUp) Reaper() int32 { return s.reaper.Load() }

// isReaperSetUp reports whether a process drops capabilities, or lists its descriptors to close them.
func isReaperSetUp(e *event.Event) bool {
	lists := e.Op == event.OpOpen && e.Given == "/proc/self/fd" && strings.HasPrefix(e.Path, "/proc/")
	return e.Outcome == event.OK && (e.Op == event.OpCapset || lists)
}
