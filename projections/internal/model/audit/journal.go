package audit

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A journal keeps what the kernel saw until the logs have been read. It takes 48
// bytes for each access, and holds each path once.
type journal struct {
	// programs holds every exec, whether or not it succeeded.
	programs []*model.Program
	// pages hold the entries in order of time. A page never moves, so an entry can be pointed at.
	pages [][]entry

	names     []string
	ids       map[string]nameID
	addresses []*event.Net
	// otherEnds holds the other path of each entry that is one end of a rename or a link.
	otherEnds map[*entry]string
	last      *caller

	// alive holds the processes that have not ended, and existing the seq of each exec that was found on attaching.
	alive    map[*model.Process]bool
	existing map[uint64]bool
}

// A nameID is an index of a journal's names, in which 0 is "".
type nameID uint32

// An entry is one access to a file or an address.
type entry struct {
	seq  uint64
	time event.Time
	*caller
	// claim is the one that it has been paired with.
	claim *Claim
	// path is an index of the journal's addresses if the action is a connect.
	path, given nameID
	// action is 0 for a change of metadata, which only goes with another access.
	action  model.Action
	how     model.How
	outcome event.Outcome
	// readHalf marks the reading in an open for both reading and writing. It bears
	// out a logged read, but the open is accounted for only once its writing is.
	readHalf bool
	errno    event.Errno
	flags    event.Flags
}

// A caller is the process that made a syscall, and the program that it ran at the time.
type caller struct {
	process *model.Process
	program *model.Program
}

func (e *entry) origin() Origin { return Origin{e.seq, e.time, e.program} }

func (e *entry) succeeded() bool { return e.outcome == event.OK }

// isFree reports whether a claim may be paired with the entry. A file that was found open bears claims out, but has no record of its own.
func (e *entry) isFree() bool { return e.claim == nil && e.flags&event.Existing == 0 }

const pageSize = 1024

func newJournal() *journal {
	return &journal{
		names: []string{""}, ids: map[string]nameID{}, otherEnds: map[*entry]string{},
		alive: map[*model.Process]bool{}, existing: map[uint64]bool{},
	}
}

func (j *journal) see(s *model.Step) {
	switch {
	case s.Kind == event.KindFork:
		j.alive[s.Process] = true
	case s.Kind == event.KindExit:
		delete(j.alive, s.Process)
	case s.Next != nil:
		j.programs, j.alive[s.Process] = append(j.programs, s.Next), true
		if s.Flags&event.Existing != 0 {
			j.existing[s.Seq] = true
		}
		return
	}
	for i := range s.Accesses {
		if a := &s.Accesses[i]; !a.Indirect && s.Process != nil {
			j.add(s, a)
		}
	}
}

func (j *journal) add(s *model.Step, a *model.Access) {
	e := entry{seq: s.Seq, time: s.Time, action: a.Action, how: a.How, outcome: s.Outcome, errno: s.Errno, flags: s.Flags}
	switch {
	case a.How == model.Connected, a.How == model.Sent:
		e.path, j.addresses = nameID(len(j.addresses)), append(j.addresses, s.Net)
	case !a.Action.OnFile():
		return
	default:
		e.path, e.given = j.intern(a.Path), j.intern(a.Given)
		e.readHalf = a.Action == model.Read && slices.ContainsFunc(s.Accesses, func(other model.Access) bool { return other.Action == model.Write })
		if a.IsMetadata() {
			e.action = 0
		}
	}
	if j.last == nil || *j.last != (caller{s.Process, s.Program}) {
		j.last = &caller{s.Process, s.Program}
	}
	e.caller = j.last
	j.put(e, a.Other)
}

func (j *journal) put(e entry, otherEnd string) {
	if n := len(j.pages); n == 0 || len(j.pages[n-1]) == pageSize {
		j.pages = append(j.pages, make([]entry, 0, pageSize))
	}
	page := &j.pages[len(j.pages)-1]
	*page = append(*page, e)
	if otherEnd != "" {
		j.otherEnds[&(*page)[len(*page)-1]] = otherEnd
	}
}

// size is about the number of entries and programs.
func (j *journal) size() int { return len(j.pages)*pageSize + len(j.programs) }

// nameOf returns an entry's path or address.
func (j *journal) nameOf(e *entry) string {
	if e.action == model.Connect {
		return j.addresses[e.path].Address
	}
	return j.names[e.path]
}

// only returns a journal of some of the events.
func (j *journal) only(seqs map[uint64]bool) *journal {
	kept := newJournal()
	kept.alive, kept.existing = j.alive, j.existing
	kept.programs = filter(j.programs, func(p *model.Program) bool { return seqs[p.Seq] })
	for old := range j.entries {
		if !seqs[old.seq] {
			continue
		}
		e := *old
		if e.action == model.Connect {
			e.path, kept.addresses = nameID(len(kept.addresses)), append(kept.addresses, j.addresses[old.path])
		} else {
			e.path, e.given = kept.intern(j.names[old.path]), kept.intern(j.names[old.given])
		}
		kept.put(e, j.otherEnds[old])
	}
	return kept
}

func (j *journal) intern(name string) nameID {
	if name == "" {
		return 0
	}
	id, known := j.ids[name]
	if !known {
		id = nameID(len(j.names))
		j.ids[name], j.names = id, append(j.names, name)
	}
	return id
}

// entries yields all in order of time.
func (j *journal) entries(yield func(*entry) bool) {
	for _, page := range j.pages {
		for i := range page {
			if !yield(&page[i]) {
				return
			}
		}
	}
}

// newestFirst yields all in the opposite order.
func (j *journal) newestFirst(yield func(*entry) bool) {
	for _, page := range slices.Backward(j.pages) {
		for i := len(page) - 1; i >= 0; i-- {
			if !yield(&page[i]) {
				return
			}
		}
	}
}
