package report

import (
	"path"
	"slices"

	"github.com/acrec/acrec/bus/event"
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
	// Exit is empty if the process ended well.
	Exit   string `json:"exit,omitempty"`
	Begin  int64  `json:"begin"`
	End    int64  `json:"end"`
	Events uint64 `json:"events"`

	parent   *process
	children []*process
	kept     bool
	// number is its place in the list, from 1.
	number int
}

// A family follows the processes of a run.
type family struct {
	all []*process
	// current tells apart the processes that had one pid.
	current map[int32]*process
	kept    int
}

// see returns the process of an event, if it has one.
func (f *family) see(e *event.Event, at int64) *process {
	if e.PID == 0 {
		return nil
	}
	p := f.current[e.PID]
	if p == nil || e.Kind == event.KindFork {
		p = &process{PID: e.PID, Name: "process", Begin: at, parent: f.current[e.Parent]}
		if p.parent != nil {
			p.Name = p.parent.Name
		}
		f.all, f.current[e.PID] = append(f.all, p), p
	}
	p.End = at
	p.Events++
	switch {
	case e.Kind == event.KindExec && e.Outcome == event.OK:
		p.Name, p.Command = plain(path.Base(e.Spelled())), plain(event.CommandLine(e.Exec.Argv))
	case e.Kind == event.KindExit && e.Exit.Status() != 0:
		p.Exit = e.Exit.String()
	}
	return p
}

// keep marks a process and its ancestors, while there is room.
func (f *family) keep(p *process, room int) {
	for ; p != nil && !p.kept && f.kept < room; p = p.parent {
		p.kept = true
		f.kept++
	}
}

// choose lists the processes that fit, those of the important events before the others.
func (f *family) choose(important []row, room int) []*process {
	for _, r := range important {
		f.keep(r.by, room)
	}
	for _, p := range f.all {
		f.keep(p, room)
	}
	root := &process{Depth: -1}
	for _, p := range f.all {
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

// ancestry lists the commands that led to a process, the nearest last.
func (p *process) ancestry() []string {
	var line []string
	for ; p != nil; p = p.parent {
		if p.Command != "" {
			line = append(line, render.Shorten(p.Command, 140))
		}
	}
	if more := len(line) - maxAncestry; more > 0 {
		line = append(line[:maxAncestry], "("+render.Count(more, "earlier command")+")")
	}
	slices.Reverse(line)
	return line
}
