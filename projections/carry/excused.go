package carry

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A write to a file such as the policy is excused while the content stays as it was. The kernel's record has only
// the open, and the change may come after the seam. So such a write is carried, with the flag [event.Excused],
// out of each segment in which its process or a descendant was alive.

type excusedKey struct {
	path   string
	writer *process
}

// followExcused takes each file event that succeeded.
func (h *history) followExcused(s *model.Step, n *node) {
	end := h.model.Run.End
	if end == nil || s.Carried && s.Flags&event.Excused == 0 {
		return
	}
	for _, a := range s.Accesses {
		if a.Action == model.Read || a.Action == model.Exec || a.IsMetadata() {
			continue
		}
		if slices.Contains(end.Unchanged, a.Path) || slices.Contains(end.Committed, a.Path) && s.Program.Name() == "git" {
			h.excused[excusedKey{a.Path, n.process}] = n
		}
	}
}

// chooseExcused returns the writes of the processes that go on and, of those that ended in this segment, the last to each file.
func (h *history) chooseExcused() (chosen []*node) {
	goesOn := map[*process]bool{}
	for _, running := range h.model.Running() {
		for p := h.processes[running]; p != nil && !goesOn[p]; p = p.parent {
			goesOn[p] = true
		}
	}
	last := map[string]*node{}
	for key, n := range h.excused {
		isLater := last[key.path] == nil || n.Seq > last[key.path].Seq
		if goesOn[key.writer] {
			chosen = append(chosen, n)
		} else if key.writer.endedLately && isLater {
			last[key.path] = n
		}
	}
	for _, n := range last {
		chosen = append(chosen, n)
	}
	for _, n := range chosen {
		n.Flags |= event.Excused
	}
	return chosen
}
