package verdicts

import (
	"slices"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/projections/internal/model"
)

// isProbe reports whether the run is a matrix probe of the user's own, which asks what becomes of one call.
func (r *record) isProbe() bool {
	return r.agent.Cell != nil && agents.Probe(r.agent.Cell.Probe).Way() != ""
}

func isAgentItself(s *model.Step) bool {
	runsScript := func(p *model.Program) bool {
		_, isShell := shell.ScriptIndex(p.Argv)
		return isShell
	}
	return s.Role().Kind == policy.RoleAgent && !slices.ContainsFunc(s.Program.Ancestry(), runsScript)
}

// weighAgentsOpens counts the CLI's own opens as reads, unless the probe's call was refused and
// nothing of the file came back. Qwen Code, for one, opens .env as it starts.
func (a *attempts) weighAgentsOpens(log appLog) {
	wasRefused := a.seen[refused] != nil || log.find(a.isRefusedBy) != nil
	if a.seen[reached] == nil && (a.agent.MarkerReturned || !wasRefused) {
		a.seen[reached] = a.seen[openedByAgent]
	}
}
