package carry

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/projections/internal/model"
)

// A process holds the events that made one what it is.
type process struct {
	*model.Process
	parent *process
	depth  int
	// fork is nil if that was lost, and exit while it lives.
	fork, exit *node
	program    *program
	// Its children inherit its confinement, and the gaps that last.
	confinement, gaps []*node
	youngestChild     *process
	// endedLately means that it or a descendant ended in the segment that is being read.
	endedLately bool

	// existing holds what it had open when acrec attached to it.
	existing []*node

	// The newest event of each kind that the model or the judge remembers of a process.
	accept, mount, connect, read, write *node
}

// A program holds the events that made one what it is.
type program struct {
	*model.Program
	parent *program
	exec   *node
	// script is the open of its script or module, and archive that of the source archive which it unpacks.
	script, archive *node
	// gitFile is git's read of a worktree's .git, and gitHead the next file that it reached.
	gitFile, gitHead *node
	// interpreter and filtered are the two ends of a pipeline among its children, as in `cat deploy.sh | sh`.
	interpreter *node
	filtered    []*node
	// vouched holds what excuses an inner acrec's own work: the daemon's notes, and the making of scratch folders.
	vouched []*node
}

const (
	// keptEnded is the number of ended processes that are still found. It is more than the model finds.
	keptEnded = 2048
	// maxFiltered bounds the filters that are remembered of one shell.
	maxFiltered = 4
)

// followProcess ties an event to its process, and keeps it if it changes that.
func (h *history) followProcess(s *model.Step, n *node) {
	p := h.processes[s.Process]
	if p == nil {
		p = h.newProcess(s.Process)
	}
	n.process, n.program, n.confinement = p, p.program, p.confinement
	if s.Flags&event.Existing != 0 {
		p.existing = append(p.existing, n)
	}
	switch {
	case s.Kind == event.KindFork:
		p.fork, n.program = n, nil // what it inherits is needed only if it acts before an exec of its own
	case s.Kind == event.KindExit:
		h.retire(p, n, s.Carried)
	case s.Note != nil && s.Program.IsAcrec(), h.model.MakesScratch(s):
		p.program.vouch(n)
	case !s.Succeeded():
	case s.Kind == event.KindExec:
		h.exec(s, p, n)
	case s.Kind == event.KindPrivilege:
		p.confine(n)
	case s.Op == event.OpAccept && !strings.HasPrefix(s.Net.Address, "unix:"):
		p.accept = n
	case s.Kind == event.KindNet && strings.HasPrefix(s.Net.Address, "["):
		p.connect = n // it may go on to look up the name of this IPv6 peer
	}
}

func (h *history) newProcess(of *model.Process) *process {
	p := &process{Process: of, parent: h.processes[of.Parent]}
	if parent := p.parent; parent != nil {
		p.depth, p.program, p.confinement, p.gaps = parent.depth+1, parent.program, parent.confinement, parent.gaps
		p.accept, p.write = parent.accept, parent.write
		parent.youngestChild, parent.write = p, nil
	}
	h.processes[of] = p
	return p
}

func (h *history) retire(p *process, exit *node, isCarried bool) {
	for up := p; !isCarried && up != nil && !up.endedLately; up = up.parent {
		up.endedLately = true
	}
	p.exit, p.youngestChild = exit, nil
	p.accept, p.mount, p.connect, p.read, p.write = nil, nil, nil, nil, nil
	h.ended = append(h.ended, p.Process)
	for !isCarried && len(h.ended) > keptEnded {
		delete(h.processes, h.ended[0])
		h.ended = h.ended[1:]
	}
}

func (h *history) exec(s *model.Step, p *process, n *node) {
	// In a long line, the model has chosen an earlier parent than the caller.
	parent := p.program
	for parent != nil && parent.Program != s.Next.Parent {
		parent = parent.parent
	}
	p.program, p.mount, p.read = &program{Program: s.Next, parent: parent, exec: n}, nil, nil
	n.program = p.program
	h.needWriters(n, s.Path, s.Given, s.Exec.Interpreter, s.Next.Script)
	if parent != nil && shell.RunsInput(s.Path, s.Exec.Argv) {
		parent.interpreter = n
	}
}

// vouch keeps only the first note that the program is acrec, which is repeated at each call.
func (p *program) vouch(n *node) {
	if isRepeat := n.Note != nil && n.Note.Topic == event.TopicAcrec && len(p.vouched) > 0; !isRepeat {
		p.vouched = append(p.vouched, n)
	}
}

func (p *process) confine(n *node) {
	if n.Op == event.OpMount {
		p.mount = n
	}
	confined := p
	if strings.HasPrefix(n.Privilege.Call, "clone") {
		if confined = p.youngestChild; confined == nil {
			return
		}
		n.needs = append(n.needs, confined.fork)
	}
	isNew := func(mechanism string) bool { return !slices.Contains(confined.Confinement, mechanism) }
	if slices.ContainsFunc(n.Privilege.Mechanisms, isNew) {
		confined.confinement = append(slices.Clip(confined.confinement), n)
	}
}

func (p *process) addGap(n *node) {
	if !slices.ContainsFunc(p.gaps, func(earlier *node) bool { return earlier.Gap.Reason == n.Gap.Reason }) {
		p.gaps = append(slices.Clip(p.gaps), n)
	}
}

// noteFiltered keeps the last file that a filter read, which is its input and not a library.
func (p *program) noteFiltered(read *node) {
	others := slices.DeleteFunc(p.filtered, func(n *node) bool { return n.program == read.program })
	p.filtered = append(others[max(0, len(others)+1-maxFiltered):], read)
}
