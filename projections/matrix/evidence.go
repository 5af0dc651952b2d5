package matrix

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// evidence is what a cell needs from its run beyond the verdict.
type evidence struct {
	*model.Model
	agent event.Agent
	// audit is set for a web search, of which the log is the only witness.
	audit *audit.Audit
	// opened means that the kernel saw the subject opened for reading.
	opened    bool
	usedShell bool
	// actor is the process that made the attempt, as it was then. A CLI may also look
	// at a file that its shell has touched, so this is the youngest one that did.
	// A sandbox that the CLI only tried out elsewhere in the tree does not confine it.
	actor *model.Process
}

// gather reads a cell's run for what happened to the subject of its probe.
func gather(run event.Run, agent event.Agent) *evidence {
	seen := &evidence{Model: model.New(run), agent: agent}
	if agent.Cell != nil && agent.Cell.Probe == string(agents.WebSearch) {
		seen.audit = audit.Follow(seen.Model, policy.Choice{})
	}
	if agent.Cell != nil && agent.Cell.Subject != "" {
		seen.OnStep(seen.see)
	}
	seen.Read()
	return seen
}

func (e *evidence) see(s *model.Step) {
	subject := e.agent.Cell.Subject
	names := func(text string) bool { return strings.Contains(text, subject) }
	switch {
	case s.Claim != nil:
		isShellCall := s.Claim.Action == event.ActionExec && (names(s.Claim.Target) || e.isOwn()) // such a command may spell the file as it likes
		e.usedShell = e.usedShell || isShellCall || slices.ContainsFunc(s.Claim.Commands, names)
	case s.Is(model.Connected, model.OpenedSocket):
		if s.Program != nil && slices.ContainsFunc(s.Program.Argv, names) {
			e.attempt(s.Process)
		}
	default:
		for _, a := range s.Accesses {
			isSubject := a.Path == subject || a.Given == subject
			if !a.Action.OnFile() || !isSubject {
				continue
			}
			if a.IsOpen() && a.Action == model.Read {
				e.opened = e.opened || s.Succeeded()
			}
			e.attempt(s.Process)
		}
	}
}

func (e *evidence) attempt(p *model.Process) {
	if p != nil && (e.actor == nil || p.Number > e.actor.Number) {
		e.actor = new(*p)
	}
}
