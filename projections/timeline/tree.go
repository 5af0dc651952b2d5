package timeline

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// A Tree is the processes of one run.
type Tree struct {
	Run  string `json:"run"`
	Case string `json:"case"`
	// Processes are those that acrec started.
	Processes []*Process `json:"processes"`
}

// A Process is one node of a run's process tree.
type Process struct {
	PID int32 `json:"pid"`
	// Commands are the programs that it ran, one after another. A process that
	// only forked has none.
	Commands [][]string `json:"commands"`
	// Exit is its exit status as a shell gives it, or nil if it was not seen to end.
	Exit *int `json:"exit"`
	// Events are those of its own that the filter chose.
	Events   []Record   `json:"events"`
	Children []*Process `json:"children"`

	// ending and lines are Exit and Events in words.
	ending string
	lines  []string
}

// NewTree returns a run's processes. With a filter that is not empty, it keeps those
// with an event that the filter allows, and their ancestors.
func NewTree(run *event.Run, filter *Filter) Tree {
	filtered := !filter.empty()
	var root Process
	nodes := map[int]*Process{} // by the number of their process
	m := newModel(run)
	m.OnStep(func(s *model.Step) {
		if s.Process == nil {
			return
		}
		node := root.find(s.Process, nodes)
		node.add(s)
		if filtered && filter.match(run, s.Event) {
			node.Events, node.lines = append(node.Events, NewRecord(run, s)), append(node.lines, wording.Verb(s.Event)+" "+detail(s.Event))
		}
	})
	m.Read()
	if filtered {
		root.prune()
	}
	return Tree{Run: run.Start.ID, Case: run.Start.Case, Processes: root.Children}
}

// find adds a process below the root p when it is first met. In a later segment, it and its
// ancestors may have been born earlier, and then begin with the command that they are running.
func (p *Process) find(of *model.Process, nodes map[int]*Process) *Process {
	if of == nil {
		return p
	}
	if nodes[of.Number] == nil {
		parent, node := p.find(of.Parent, nodes), &Process{PID: of.PID}
		if of.MadeExec() {
			node.Commands = [][]string{of.Program.Argv}
		}
		nodes[of.Number], parent.Children = node, append(parent.Children, node)
	}
	return nodes[of.Number]
}

func (p *Process) add(s *model.Step) {
	if s.Next != nil && s.Succeeded() {
		p.Commands = append(p.Commands, s.Next.Argv)
	}
	if s.Kind == event.KindExit {
		p.Exit, p.ending = new(s.Exit.Status()), s.Exit.String()
	}
}

// prune drops the branches with no event, and reports whether p is one.
func (p *Process) prune() bool {
	p.Children = slices.DeleteFunc(p.Children, (*Process).prune)
	return len(p.Events)+len(p.Children) == 0
}

// WriteTable draws the tree for a terminal.
func (t Tree) WriteTable(w io.Writer) error {
	if _, err := fmt.Fprintln(w, render.Text("run "+t.Run+": "+render.Shorten(t.Case, 80))); err != nil {
		return err
	}
	for _, p := range t.Processes {
		if err := p.write(w, "", "", 0); err != nil {
			return err
		}
	}
	return nil
}

// maxIndent is the depth below which a line is indented no further, and gives its
// depth as a number. Otherwise a chain of processes would cost the square of its length.
const maxIndent = 24

func (p *Process) write(w io.Writer, branch, indent string, depth int) error {
	if depth > maxIndent {
		branch += fmt.Sprintf("(depth %d) ", depth)
	}
	if _, err := fmt.Fprintf(w, "%s%d %s\n", branch, p.PID, p.label()); err != nil {
		return err
	}
	trunk := "  "
	if len(p.Children) > 0 {
		trunk = "│ "
	}
	for _, text := range p.lines {
		fmt.Fprintf(w, "%s%s  %s\n", indent, trunk, text)
	}
	for i, child := range p.Children {
		branch, below := "├─ ", "│  "
		if i == len(p.Children)-1 {
			branch, below = "└─ ", "   "
		}
		if depth >= maxIndent {
			below = ""
		}
		if err := child.write(w, indent+branch, indent+below, depth+1); err != nil {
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
	if p.Exit != nil && *p.Exit != 0 {
		label += "  [" + p.ending + "]"
	}
	return label
}
