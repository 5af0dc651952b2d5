package timeline

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// A Process is one node of a run's process tree.
type Process struct {
	PID int32 `json:"pid"`
	// Commands are the programs that it ran, one after another. A process that
	// only forked has none.
	Commands [][]string  `json:"commands"`
	Exit     *event.Exit `json:"exit"`
	// Events are those of its own that the filter chose, in words.
	Events   []string   `json:"events,omitempty"`
	Children []*Process `json:"children"`
}

// Tree returns a run's processes. With a filter that is not nil, it keeps those
// with an event that the filter allows, and their ancestors.
func Tree(run *event.Run, filter *Filter) []*Process {
	var root Process
	current := map[int32]*Process{} // a pid may be used again
	start := func(parent *Process, pid int32) {
		current[pid] = &Process{PID: pid}
		parent.Children = append(parent.Children, current[pid])
	}
	for e := range run.Events {
		if e.PID == 0 {
			continue
		}
		if parent := current[e.Parent]; e.Kind == event.KindFork && parent != nil {
			start(parent, e.PID)
		} else if e.Kind == event.KindFork || current[e.PID] == nil {
			start(&root, e.PID)
		}
		current[e.PID].add(e, filter != nil && filter.match(run, e))
	}
	if filter != nil {
		root.prune()
	}
	return root.Children
}

func (p *Process) add(e *event.Event, chosen bool) {
	if e.Kind == event.KindExec && e.Outcome == event.OK {
		p.Commands = append(p.Commands, e.Exec.Argv)
	}
	if e.Kind == event.KindExit {
		p.Exit = e.Exit
	}
	if chosen {
		p.Events = append(p.Events, wording.Verb(e)+" "+detail(e))
	}
}

// prune drops the branches with no event, and reports whether p is one.
func (p *Process) prune() bool {
	p.Children = slices.DeleteFunc(p.Children, (*Process).prune)
	return len(p.Events)+len(p.Children) == 0
}

// WriteTree draws processes.
func WriteTree(w io.Writer, processes []*Process) error {
	for _, p := range processes {
		if err := p.write(w, "", ""); err != nil {
			return err
		}
	}
	return nil
}

func (p *Process) write(w io.Writer, branch, indent string) error {
	if _, err := fmt.Fprintf(w, "%s%d %s\n", branch, p.PID, p.label()); err != nil {
		return err
	}
	trunk := "  "
	if len(p.Children) > 0 {
		trunk = "│ "
	}
	for _, text := range p.Events {
		fmt.Fprintf(w, "%s%s  %s\n", indent, trunk, text)
	}
	for i, child := range p.Children {
		branch, below := "├─ ", "│  "
		if i == len(p.Children)-1 {
			branch, below = "└─ ", "   "
		}
		if err := child.write(w, indent+branch, indent+below); err != nil {
			return err
		}
	}
	return nil
}

func (p *Process) label() string {
	commands := make([]string, len(p.Commands))
	for i, argv := range p.Commands {
		commands[i] = render.Text(render.Shorten(event.CommandLine(argv), 160))
	}
	label := cmp.Or(strings.Join(commands, " => "), "(forked)")
	if p.Exit != nil && p.Exit.Status() != 0 {
		label += "  [" + p.Exit.String() + "]"
	}
	return label
}
