package carry

import (
	"cmp"
	"maps"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A node is an event, with the earlier ones without which it would mean something else.
type node struct {
	event.Event
	// process made it, while it ran program and had a confinement. An exec has the program that it starts.
	process     *process
	program     *program
	confinement []*node
	needs       []*node

	// sources are the events by which the content came to be that it reads, moves, writes or runs.
	// source is the path of that content.
	sources []*node
	source  string
	// wrote holds the files that it wrote. Their end is carried with it, or they would seem to exist still.
	wrote []*file
}

func (n *node) derive(from ...*node) { n.sources = append(n.sources, from...) }

// A selection gathers events with all that they depend on.
type selection struct {
	// nodes holds, for each, how many more steps from file to file have been followed from it.
	nodes     map[*node]int
	processes map[*process]bool
	programs  map[*program]bool
}

func newSelection() *selection {
	return &selection{map[*node]int{}, map[*process]bool{}, map[*program]bool{}}
}

// A copy takes two steps: from the write to the read, and from there to the earlier write.
const maxSteps = 2 * maxGenerations

func (s *selection) add(nodes ...*node) { s.follow(maxSteps, nodes...) }

func (s *selection) addFile(f *file) {
	s.add(f.writes...)
	s.add(f.lastWriter)
}

func (s *selection) addRunning(p *process) {
	s.addProcess(p, maxSteps)
	s.add(p.confinement...)
	s.add(p.gaps...)
	for up := p; up != nil; up = up.parent {
		s.add(up.existing...) // a child may open again what it inherited
	}
	s.add(p.accept, p.mount, p.connect, p.read, p.write)
	s.addProgram(p.program, maxSteps)
	for up := p.program; up != nil; up = up.parent {
		s.add(up.exec, up.script, up.interpreter)
		s.add(up.filtered...)
		s.add(up.vouched...)
	}
	if p.program != nil {
		s.add(p.program.gitFile, p.program.gitHead)
	}
}

func (s *selection) follow(steps int, nodes ...*node) {
	for _, n := range nodes {
		if done, ok := s.nodes[n]; n == nil || ok && done >= steps {
			continue
		}
		s.nodes[n] = steps
		s.addProcess(n.process, steps)
		s.addProgram(n.program, steps)
		s.follow(steps, n.confinement...)
		s.follow(steps, n.needs...)
		if steps > 0 {
			s.follow(steps-1, n.sources...)
		}
		for _, f := range n.wrote {
			if steps > -maxSteps {
				s.follow(min(steps, 0)-1, f.removal)
			}
		}
		isFilter := n.program != nil && n.program.IsFilter()
		if isFilter && len(n.wrote) > 0 && n.program.parent != nil {
			s.follow(steps, n.program.parent.filtered...) // as in `cat curl | tee copy`
		}
	}
}

// addProcess leaves out the ancestors that lie deep in a long line.
func (s *selection) addProcess(p *process, steps int) {
	for own := p; p != nil && !s.processes[p]; p = p.parent {
		if p == own || p.depth <= model.WholeDepth+1 {
			s.processes[p] = true
			s.follow(steps, p.fork)
		}
	}
}

func (s *selection) addProgram(p *program, steps int) {
	for ; p != nil && !s.programs[p]; p = p.parent {
		s.programs[p] = true
		s.follow(steps, p.exec, p.script, p.archive)
	}
}

// events returns the selection in order, with the exits of its processes.
func (s *selection) events() []event.Event {
	parents := s.bridgeGenerations()
	for p := range s.processes {
		for _, n := range [...]*node{p.fork, p.exit} {
			if n != nil {
				s.nodes[n] = 0
			}
		}
	}
	var events []event.Event
	for _, n := range slices.SortedFunc(maps.Keys(s.nodes), func(a, b *node) int { return cmp.Compare(a.Seq, b.Seq) }) {
		e := n.Event
		if parent := parents[n.process]; parent != nil && e.Kind == event.KindFork {
			e.Parent = parent.PID
		}
		events = append(events, e)
	}
	return events
}

// bridgeGenerations finds a parent for each process whose own was left out: the first of those that were.
// That one is taken after all, with none of its execs, so that it hands on what it inherited.
func (s *selection) bridgeGenerations() map[*process]*process {
	chosen := slices.SortedFunc(maps.Keys(s.processes), func(a, b *process) int { return a.Number - b.Number })
	isChosen, holders := maps.Clone(s.processes), map[int32]int{}
	for _, p := range chosen {
		holders[p.PID]++
	}
	parents := map[*process]*process{}
	for _, p := range chosen {
		var skipped []*process
		for up := p.parent; up != nil && !isChosen[up]; up = up.parent {
			skipped = append(skipped, up)
		}
		for _, bridge := range slices.Backward(skipped) {
			if parents[p] = bridge; !s.processes[bridge] {
				s.processes[bridge] = true
				holders[bridge.PID]++
			}
			if holders[bridge.PID] == 1 { // else its pid could mean another, so the next is needed too
				break
			}
		}
	}
	return parents
}
