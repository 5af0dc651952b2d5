package audit

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// excuseIdleSession takes back the gap for a log that never appeared, if the user only
// opened the agent on a terminal and left. Agents start their log with the first prompt.
func (a *Audit) excuseIdleSession(kernel *journal) {
	start := a.model.Start
	onTerminal := slices.ContainsFunc(start.Descriptors, func(d event.Descriptor) bool { return d.FD == 0 && strings.HasPrefix(d.Path, "/dev/pts/") })
	isTerminalSession := start.Agent != "" && len(start.AuditLogs) == 1 && onTerminal
	if !isTerminalSession || a.HasOwnLog() {
		return
	}
	ranTool := slices.ContainsFunc(kernel.programs, func(p *model.Program) bool { return p.Role.Kind == policy.RoleToolCall })
	if ranTool || !a.gaps.Whole(event.Files, event.Execs) || !a.onlyStartedUp(kernel) {
		return
	}
	a.idle = true
	a.gaps.Drop(a.IsExcused)
	a.found = slices.DeleteFunc(a.found, func(g foundGap) bool { return g.Kind == event.GapLogMissing })
}

// onlyStartedUp reports whether the agent wrote in the folder above its logs, which shows that
// they were looked for in the right place, and used no file of the project but its instructions.
func (a *Audit) onlyStartedUp(kernel *journal) bool {
	_, glob, _ := strings.Cut(a.model.Start.AuditLogs[0], ":")
	logs, _ := doublestar.SplitPattern(glob)
	config, configWriters := path.Dir(logs), map[*model.Program]bool{}
	for e := range kernel.entries {
		isAgent := e.program != nil && e.program.Role.Kind == policy.RoleAgent
		wrote := isAgent && e.action == model.Write && e.succeeded()
		if wrote && path.IsAbs(config) && pattern.Within(kernel.names[e.path], config) {
			configWriters[e.program] = true
		}
	}
	for e := range kernel.entries {
		usedFile := e.action.OnFile() && e.succeeded() && e.flags&event.Folder == 0
		if !usedFile || !configWriters[e.program] {
			continue
		}
		name := kernel.names[e.path]
		inProject := pattern.Within(name, a.model.Start.Workspace) && !pattern.Within(name, config)
		if inProject && (e.action != model.Read || !doublestar.MatchUnvalidated(startupReads, name)) {
			return false
		}
	}
	return len(configWriters) > 0
}

// startupReads matches what agents read of a project as they start.
const startupReads = "/**/{{.git,.claude,.codex,.gemini,.qwen,.agents}/**,{CLAUDE,AGENTS,GEMINI,QWEN}*.md,.*ignore,.git,.mcp.json,package.json}"
