package report

import (
	"cmp"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
)

// A process is one lane of the timeline, and one node of the tree.
type process struct {
	PID int32 `json:"pid"`
	// Depth places it in the tree, which is listed parents first.
	Depth int    `json:"depth"`
	Name  string `json:"name"`
	// Command is the last that it ran. It is empty if the process only forked.
	Command string `json:"command,omitempty"`
	// Role is that of its last program, as a phrase.
	Role string `json:"role,omitempty"`
	// Exit is empty if the process ended well.
	Exit   string `json:"exit,omitempty"`
	Begin  int64  `json:"begin"`
	End    int64  `json:"end"`
	Events uint64 `json:"events"`

	// program is the last that it ran, or else the one that it inherited.
	program  *model.Program
	parent   *process
	children []*process
	kept     bool
	// number is its place in the list, from 1.
	number int
}

// A processTree follows the processes of a run.
type processTree struct {
	// all lists parents first. byNumber finds them by the model's number.
	all      []*process
	byNumber map[int]*process
	kept     int
}

// find adds a process when it is first met. In a later segment, it and its ancestors may have been born earlier.
func (t *processTree) find(of *model.Process, at int64) *process {
	if of == nil {
		return nil
	}
	if p := t.byNumber[of.Number]; p != nil {
		return p
	}
	p := &process{PID: of.PID, Name: cmp.Or(plain(of.Program.Name()), "process"), Begin: at, End: at, program: of.Program, parent: t.find(of.Parent, at)}
	if of.Program != nil {
		p.Role = plain(of.Program.Role.String())
	}
	if of.MadeExec() {
		p.Command = plain(event.CommandLine(of.Program.Argv))
	}
	t.all, t.byNumber[of.Number] = append(t.all, p), p
	return p
}

// see returns the process of an event, if it has one.
func (t *processTree) see(s *model.Step, at int64) *process {
	if s.Process == nil {
		return nil
	}
	p := t.find(s.Process, at)
	p.End = at
	p.Events++
	switch {
	case s.Next != nil && s.Succeeded():
		p.program, p.Name, p.Command = s.Next, plain(s.Next.Name()), plain(event.CommandLine(s.Next.Argv))
		p.Role = plain(s.Next.Role.String())
	case s.Kind == event.KindExit && s.Exit.Status() != 0:
		p.Exit = s.Exit.String()
	}
	return p
}

// keep marks a process and its ancestors, while there is room.
func (t *processTree) keep(p *process, room int) {
	for ; p != nil && !p.kept && t.kept < room; p = p.parent {
		p.kept = true
		t.kept++
	}
}

// choose lists the processes that fit, those of the important events before the others.
func (t *processTree) choose(important []row, room int) []*process {
	for _, r := range important {
		t.keep(r.by, room)
	}
	for _, p := range t.all {
		t.keep(p, room)
	}
	root := &process{Depth: -1}
	for _, p := range t.all {
		if !p.kept {
			continue
		}
		parent := root
		if p.parent != nil && p.parent.kept {
			parent = p.parent
		}
		parent.children = append(parent.children, p)
	}
	return root.descendants([]*process{})
}

func (p *process) descendants(list []*process) []*process {
	for _, child := range p.children {
		child.Depth, child.number = p.Depth+1, len(list)+1
		list = child.descendants(append(list, child))
	}
	return list
}

// maxAncestry is how many commands are shown above a finding's.
const maxAncestry = 8

// ancestry lists the commands that led to a program, the nearest last.
func ancestry(p *model.Program) (line []string) {
	programs := p.Ancestry()
	if more := len(programs) - maxAncestry; more > 0 {
		line, programs = append(line, "("+render.Count(more, "earlier command")+")"), programs[more:]
	}
	for _, program := range programs {
		line = append(line, render.Shorten(plain(event.CommandLine(program.Argv)), 140))
	}
	return line
}
