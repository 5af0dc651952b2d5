package model

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A Process is one life of a pid. Its fields change as the run goes on.
type Process struct {
	PID int32
	// Number counts the run's processes from 0, in the order of their birth.
	Number int
	// Parent is nil for a process that acrec started. Below WholeDepth, it comes to skip ancestors that have ended.
	Parent *Process
	// Program is the last that it started, or else the one that it inherited.
	Program *Program

	// Exit is nil until it is seen to end. Ended and ExitSeq place that event.
	Exit    *event.Exit
	Ended   event.Time
	ExitSeq uint64

	// Confinement lists the mechanisms that it set up or inherited, such as "seccomp".
	Confinement []string
	// Mounting means that it has mounted something since its last exec, as a sandbox does to build its root.
	Mounting bool
	// Serving is the seq of the accept of the TCP connection that it serves. Monitors do
	// not see a socket closed, so a process serves one connection until it accepts
	// another, and a child serves the one that its parent was serving.
	Serving uint64
	// LastRead is the file that it read, if it has written none since. LastWritten
	// is the last that it opened for writing: after a shell's `> file`, its output.
	LastRead    File
	LastWritten string

	// depth counts all the ancestors that it has had.
	depth int
	// existing holds the files that it had open when acrec attached.
	existing map[openFile]bool

	youngestChild *Process
	// refused are the execs that were denied since its last successful one.
	refused []*Program
}

// MadeExec reports whether its Program is its own, and not inherited.
func (p *Process) MadeExec() bool { return p.Program != nil && p.Program.Process == p }

// A File is a real path, and the path that a program gave for it if that differs.
type File struct{ Path, Given string }

// keptExited is how many ended processes stay in the table. An event can follow
// its process's exit: a connect is reported once its outcome is known.
const keptExited = 1024

// maxRefused bounds the refused execs that are remembered for one process.
const maxRefused = 64

// A processTable finds the process of each event.
type processTable struct {
	byPID  map[int32]*Process
	last   *Process
	born   int
	exited []*Process
}

func newProcessTable() processTable { return processTable{byPID: map[int32]*Process{}} }

// before fills in who caused an event, and notes what subscribers should already see.
func (t *processTable) before(s *Step) {
	switch {
	case s.Kind == event.KindFork:
		t.last = t.fork(s.PID, t.byPID[s.Parent])
	case t.last != nil && t.last.PID == s.PID: // most events follow one of the same process
	case t.byPID[s.PID] != nil:
		t.last = t.byPID[s.PID]
	default:
		t.last = t.fork(s.PID, nil) // its fork is in a gap
	}
	p := t.last
	s.Process, s.Program = p, p.Program
	switch s.Kind {
	case event.KindExec:
		s.Next = newProgram(s)
	case event.KindExit:
		p.Exit, p.Ended, p.ExitSeq = s.Exit, s.Time, s.Seq
	}
}

// after applies an event to its process, once the subscribers have seen the state that it met.
func (t *processTable) after(s *Step) {
	p := s.Process
	switch {
	case s.Kind == event.KindExit:
		t.retire(p, s.Carried)
	case s.Kind == event.KindExec:
		p.exec(s.Next)
	case !s.Succeeded():
	case s.Kind == event.KindFile && s.Existing():
		p.noteExisting(s)
	case s.Kind == event.KindFile:
		p.noteFiles(s)
	case s.Kind == event.KindPrivilege:
		p.confine(s)
	case s.Op == event.OpAccept && !strings.HasPrefix(s.Net.Address, "unix:"):
		p.Serving = s.Seq
	}
}

func (t *processTable) fork(pid int32, parent *Process) *Process {
	p := &Process{PID: pid, Number: t.born, Parent: parent}
	if parent != nil {
		p.Program, p.Confinement, p.Serving, p.LastWritten = parent.Program, parent.Confinement, parent.Serving, parent.LastWritten
		parent.youngestChild, parent.LastWritten = p, ""
		if p.depth = parent.depth + 1; p.depth%WholeDepth == 0 {
			parent.skipEndedAncestors()
		}
	}
	t.born++
	t.byPID[pid] = p
	return p
}

// retire is told to keep all while carried events are read: where those skip generations, a fork names a parent that has ended.
func (t *processTable) retire(p *Process, keepAll bool) {
	p.youngestChild, p.refused = nil, nil
	t.exited = append(t.exited, p)
	for !keepAll && len(t.exited) > keptExited {
		oldest := t.exited[0]
		t.exited[0], t.exited = nil, t.exited[1:]
		if t.byPID[oldest.PID] == oldest { // else the pid has been given out again
			delete(t.byPID, oldest.PID)
		}
	}
}

// Running returns the processes that have not been seen to end, in the order of their birth.
func (m *Model) Running() []*Process {
	var running []*Process
	for _, p := range m.table.byPID {
		if p.Exit == nil {
			running = append(running, p)
		}
	}
	slices.SortFunc(running, func(a, b *Process) int { return a.Number - b.Number })
	return running
}

func (p *Process) exec(next *Program) {
	if next.Outcome == event.Denied && len(p.refused) < maxRefused {
		p.refused = append(p.refused, next)
	}
	if next.Outcome != event.OK {
		return
	}
	for _, tried := range p.refused {
		tried.PassedOver = path.Base(tried.Path) == path.Base(next.Spelled())
	}
	p.Program, p.refused, p.Mounting, p.LastRead = next, nil, false, File{}
}

func (p *Process) noteFiles(s *Step) {
	for i := range s.Accesses {
		switch a := &s.Accesses[i]; {
		case a.How == Removed: // install removes its target between the read and the write
		case !a.IsOpen(), s.Folder():
			p.LastRead = File{}
		case a.Action == Read:
			p.LastRead = File{a.Path, a.Given}
		default:
			p.LastRead, p.LastWritten = File{}, a.Path
		}
	}
}

func (p *Process) confine(s *Step) {
	p.Mounting = p.Mounting || s.Op == event.OpMount
	// A clone is reported of the parent, just after the fork, but confines only the child.
	if strings.HasPrefix(s.Privilege.Call, "clone") {
		p = p.youngestChild
	}
	if p != nil && len(s.Privilege.Mechanisms) > 0 {
		all := slices.Concat(p.Confinement, s.Privilege.Mechanisms)
		slices.Sort(all)
		p.Confinement = slices.Compact(all)
	}
}
