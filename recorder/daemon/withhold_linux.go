package daemon

import (
	"maps"
	"slices"
	"sync"

	"github.com/acrec/acrec/bus/event"
)

// A withholder decides which of the kernel's events the user may see. Once a process has had
// other credentials, all that it and its later children do is withheld: they may hold what it learnt.
type withholder struct {
	mu sync.Mutex
	// hidden holds the live processes that are withheld, and known those whose fork the user has seen.
	hidden, known map[int32]bool
	// told holds the processes that have a gap in this segment. 0 stands for those that the user never saw.
	told map[int32]bool
	// lately means that an event has been withheld since setCutting.
	lately bool
	agents sshAgents
}

// newWithholder takes the user's group.
func newWithholder(gid uint32) *withholder {
	return &withholder{hidden: map[int32]bool{}, known: map[int32]bool{}, told: map[int32]bool{}, agents: sshAgents{gid, map[int32]sshAgent{}}}
}

// see reports whether an event is withheld, and returns the gap for that unless there has been one.
func (w *withholder) see(e *event.Event) (withheld bool, gap *event.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if withheld = e.Flags&event.OtherCredentials != 0; withheld {
		treatment := w.agents.treat(e)
		if treatment == withheldAsRoutine {
			return true, nil
		}
		withheld = treatment != handedOver
	} else if !w.hidden[e.PID] {
		w.agents.follow(e)
	}
	switch e.Kind {
	case event.KindFork:
		delete(w.hidden, e.PID) // the exit of an earlier process with this pid may have been lost
		withheld = withheld || w.hidden[e.Parent]
		w.known[e.PID] = !withheld
	case event.KindExit:
		withheld = (withheld || w.hidden[e.PID]) && !w.known[e.PID] // its parent learns how it ended in any case
		delete(w.hidden, e.PID)
		delete(w.known, e.PID)
		delete(w.told, e.PID)
	default:
		withheld = withheld || len(w.hidden) > 0 && w.hidden[e.PID]
	}
	if !withheld {
		return false, nil
	}
	if w.lately = true; e.PID != 0 && e.Kind != event.KindExit {
		w.hidden[e.PID] = true
	}
	if gap = w.gapFor(e.PID); gap != nil {
		gap.Time = e.Time
	}
	return true, gap
}

func (w *withholder) gapFor(pid int32) *event.Event {
	if !w.known[pid] {
		pid = 0
	}
	if w.told[pid] {
		return nil
	}
	w.told[pid] = true
	const reason = "a process gained other credentials, as under sudo, so what it then did is only in the daemon's copy of the run; record as root to see it"
	gap := event.NewGap(event.SourceKernel, event.GapWithheld, reason, event.KernelEvidence()...)
	gap.PID = pid
	return gap
}

// setCutting is called before and after a seam, as each segment must have its own gaps. It returns the
// one for a new segment that begins with hidden processes, or that may hold events of one which has just ended.
func (w *withholder) setCutting(cutting bool) *event.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	needsGap := !cutting && (len(w.hidden) > 0 || w.lately)
	clear(w.told)
	if w.lately = false; needsGap {
		return w.gapFor(0)
	}
	return nil
}

func (w *withholder) hiddenProcesses() []int32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.hidden))
}
