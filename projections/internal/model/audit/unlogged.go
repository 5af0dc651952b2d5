package audit

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// A launchStyle is how an agent starts a command.
type launchStyle struct {
	starter, flags string
	wrapper        wrapper
	hasID          bool
}

func (l *launch) style() launchStyle {
	return launchStyle{l.first().Parent.File(), l.last().flags, l.last().wrapper, l.callID != ""}
}

// findUnlogged reports the tool commands that have no claim. Agents also run
// shells of their own, so a command must look like a tool's: by its call id, its
// wrapper, or by being started just as a logged one was.
func (a *Audit) findUnlogged() {
	if len(a.agentFormats()) == 0 {
		return
	}
	isUsual, marksCalls := a.usualStyle(), slices.ContainsFunc(a.launches, (*launch).hasToolMark)
	for _, l := range a.launches {
		if l.within != nil && l.claim == nil {
			l.omission = l.within.omission
		}
		accounted := l.owner != nil || l.claim != nil || l.omission != nil
		isShell := l.started() && l.last().direct && !l.isRoot()
		if accounted || !isShell {
			continue
		}
		looksLikeTool := l.hasToolMark() || isUsual(l) && !a.isHookOrServer(l, marksCalls)
		if l.callID != "" || looksLikeTool && !a.isAgentsOwn(l) {
			a.reportUnlogged(l)
		}
	}
}

// isHookOrServer reports a shell that is, or is part of, a hook or an MCP server. The model takes any
// unmarked shell for a hook, which proves nothing of an agent that marks no calls at all.
func (a *Audit) isHookOrServer(l *launch, marksCalls bool) bool {
	p := l.last().Program
	hasRole := p.Role.Kind == policy.RoleHook || p.Role.Kind == policy.RoleMCPServer
	isListed := slices.ContainsFunc(p.Ancestry(), func(above *model.Program) bool { return above.Server != "" })
	hasVariable := slices.ContainsFunc(a.agents.HookVariables(), func(name string) bool {
		_, isSet := p.IDs[name]
		return isSet
	})
	roleIsSure := marksCalls || hasVariable
	return isListed || hasRole && roleIsSure
}

// isAgentsOwn reports a command that the policy lists as the agent's start-up, or
// a wrapper that became another shell, which is then judged in its place.
func (a *Audit) isAgentsOwn(l *launch) bool {
	last := l.last()
	return a.isStartup(last.text) || last.preamble && last != a.layerOf(l.process().Program)
}

// agentFormats lists the formats of the agents' logs that the program wrote.
func (a *Audit) agentFormats() (formats []string) {
	for _, l := range a.Logs {
		if l.Agent && !l.Foreign && !slices.Contains(formats, l.Format) {
			formats = append(formats, l.Format)
		}
	}
	return formats
}

// startupOf returns the test for a start-up command of those agents.
func (a *Audit) startupOf(policies policy.Choice) func(command string) bool {
	applies, err := policies.For(a.model.Case)
	if err != nil {
		return func(string) bool { return false }
	}
	return applies.Startup(a.model.Start.AgentTraits, a.agentFormats()...)
}

// usualStyle returns a test for being started as this agent starts its tools'
// commands. A shell that the agent itself runs in never is.
func (a *Audit) usualStyle() func(*launch) bool {
	styles, aroundAgent, hasIDs := map[launchStyle]bool{}, map[*launch]bool{}, false
	for _, l := range a.launches {
		hasIDs = hasIDs || l.callID != ""
		if l.claim == nil || !l.claim.IsShellCall() || l.nested {
			continue
		}
		styles[l.style()] = true
		for up := l.within; up != nil && !aroundAgent[up]; up = up.within {
			aroundAgent[up] = true
		}
	}
	// Older versions of an agent may set no id, and are then known by their shell's flags.
	toolFlags := map[string]bool{}
	for _, format := range a.agentFormats() {
		if flags := a.agents.ShellOf(format).Flags; flags != "" && !hasIDs {
			toolFlags[flags] = true
		}
	}
	return func(l *launch) bool {
		isAgent := aroundAgent[l] || a.writers.keepsLog(l.process())
		return !isAgent && (styles[l.style()] || toolFlags[l.last().flags])
	}
}

// reportUnlogged reports a tool command that has no claim, or a gap if the log may not be to blame.
func (a *Audit) reportUnlogged(l *launch) {
	last := l.last()
	command := quote(last.text)
	due := a.afterExit(l.process()) // some agents log a call only when it has ended
	switch l.omission = new(Discrepancy); {
	case a.kernel.existing[l.first().Seq], !a.isDue(l.first().Seq, due):
	case a.cutOff(due):
		a.gap(last.Seq, event.GapUnresolved, "the agent ran %s, and the recording ended before its record was due", command)
	case !a.Complete:
		a.gap(last.Seq, event.GapUnresolved, "the agent ran %s, and its record may be among what the log lost", command)
	case l.callID == "" && a.agents.MayBeStartup(last.text):
		a.gap(last.Seq, event.GapUnresolved, "the agent ran %s, which is not logged, and looks like a command of its own; if it is, list it under audit.startup", command)
	default:
		message := fmt.Sprintf("the agent ran %s (pid %d), and its log has no such call", command, last.Process.PID)
		l.omission = a.report(&Discrepancy{Rule: RuleUnlogged, Target: last.text, Message: message, Time: last.Time}, caller{last.Process, last.Program}, last.Seq)
	}
}
