// Package carry chooses the events that cross a seam: those of earlier segments without which
// the next could not be judged alone. They are the history of what still exists, which is the
// live processes, their open files and the files that the run wrote. No policy has a say.
//
// While a segment is read, each event that may matter becomes a node that points to the
// earlier ones which give it its meaning. What is reachable at the end is carried.
package carry

import (
	"cmp"
	"maps"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// An OpenFile is a file that a process has open at the seam.
type OpenFile struct {
	PID    int32
	Path   string
	Access event.Access
}

// Running returns the pids that are alive at the end of a segment. Their open files are what From asks for.
func Running(run event.Run) []int32 {
	m := model.New(run)
	m.Read()
	var pids []int32
	for _, p := range m.Running() {
		pids = append(pids, p.PID)
	}
	return pids
}

// From returns what the segment after this one carries, in the order of Seq. The events
// are the segment's own and those that it carried.
func From(run event.Run, open []OpenFile) []event.Event {
	if len(run.Start.AuditLogs) == 0 && !agents.IsSession(&run) {
		return withHistory(run, open, nil)
	}
	m := model.New(run)
	log := audit.Follow(m, policy.Choice{})
	m.Read()
	// An event's history may hold accesses, which need their claims, which need their own history.
	seqs := map[uint64]bool{}
	log.Carry(seqs)
	for {
		chosen := withHistory(run, open, slices.Collect(maps.Keys(seqs)))
		for _, e := range chosen {
			seqs[e.Seq] = true
		}
		if !log.Carry(seqs) {
			return chosen
		}
	}
}

// withHistory adds what the model needs to the events that the audit asks for.
func withHistory(run event.Run, open []OpenFile, unsettled []uint64) []event.Event {
	h := newHistory(model.New(run), open, unsettled)
	h.model.Read()
	h.forgetCrowdedFolders()

	chosen := h.choose()
	if untracked := h.model.Untracked; len(untracked) > 0 {
		// It takes the place of the series' run.start, which is never carried.
		note := *untracked.Note()
		note.Seq, note.Time = 1, cmp.Or(run.Start.Segment, &event.Segment{Began: run.Start.Time}).Began
		return append([]event.Event{note}, chosen...)
	}
	return chosen
}

// A history holds the events that may yet have to be carried.
type history struct {
	model *model.Model
	// last is the seq of the newest event.
	last uint64

	// processes holds the live ones and, since an event can follow an exit, those in ended.
	processes map[*model.Process]*process
	ended     []*model.Process
	files     map[string]*file

	// unsettled holds the seqs that the audit asks for, and always the events that are carried in any case.
	unsettled map[uint64]bool
	always    []*node
	// lasting holds the gaps that never end, by their reason.
	lasting map[string]*node
	// unpacked holds the making of each Python package's folder, by its name.
	unpacked map[string]*node
	// opens has a key for each open file, and one with no pid for its path: a descriptor may be inherited.
	opens map[OpenFile]*node
	// excused holds each process's last write to each file whose content is as it was.
	excused map[excusedKey]*node
}

func newHistory(m *model.Model, open []OpenFile, unsettled []uint64) *history {
	h := &history{
		model: m, processes: map[*model.Process]*process{}, files: map[string]*file{},
		unsettled: map[uint64]bool{}, lasting: map[string]*node{}, unpacked: map[string]*node{}, opens: map[OpenFile]*node{},
		excused: map[excusedKey]*node{},
	}
	for _, f := range open {
		h.opens[f], h.opens[OpenFile{Path: f.Path, Access: f.Access}] = nil, nil
	}
	for _, seq := range unsettled {
		h.unsettled[seq] = true
	}
	m.OnCarried(h.see)
	m.OnStep(h.see)
	return h
}

func (h *history) see(s *model.Step) {
	h.last = s.Seq
	n := &node{Event: *s.Event}
	n.Flags &^= event.Excused
	if s.Process != nil {
		h.followProcess(s, n)
	}
	switch s.Kind {
	case event.KindFile:
		if s.Succeeded() && s.Process != nil {
			h.followFiles(s, n)
			h.followExcused(s, n)
		}
	case event.KindGap:
		h.followGap(n)
	}
	if h.unsettled[s.Seq] || s.Kind == event.KindCase {
		h.always = append(h.always, n)
	}
}

// followGap keeps a gap for as long as its cause may last. One about a single call or record stays in its segment.
func (h *history) followGap(n *node) {
	switch kind := n.Gap.Kind; {
	case kind == event.GapNoMonitor, kind == event.GapBlind && n.process == nil:
		h.keepOnce(n)
	case kind == event.GapDamaged:
		h.keepOnce(n) // what is carried may lack anything
	case n.process != nil && (kind != event.GapUnresolved || n.Flags&event.Existing != 0):
		n.process.addGap(n) // a ring or a connection stays open, in the children too
	}
}

func (h *history) keepOnce(gap *node) {
	if h.lasting[gap.Gap.Reason] == nil {
		h.lasting[gap.Gap.Reason] = gap
	}
}

// choose returns the events that the live state depends on.
func (h *history) choose() []event.Event {
	s := newSelection()
	for _, running := range h.model.Running() {
		s.addRunning(h.processes[running])
	}
	for _, f := range h.files {
		s.addFile(f)
	}
	s.add(slices.Collect(maps.Values(h.lasting))...)
	s.add(slices.Collect(maps.Values(h.unpacked))...)
	s.add(slices.Collect(maps.Values(h.opens))...)
	s.add(h.always...)
	s.add(h.chooseExcused()...)
	return s.events()
}
