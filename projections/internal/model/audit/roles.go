package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// Hindsight reads an agent's session, and returns what its log adds to the roles: the ids of
// calls, the accesses of built-in file tools, and the names of servers. Follow does this for its
// model. It reads nothing of a run that has no agent's log.
func Hindsight(run event.Run) model.Hindsight {
	if run.Start.Monitor == "none" || !agents.IsSession(&run) {
		return model.Hindsight{}
	}
	found := hindsightOf(run)
	if run.Carried == nil || run.Start.Segment == nil {
		return found
	}
	// What the carried events tell by themselves was known before the seam.
	run.Events, run.End = func(func(*event.Event) bool) {}, &event.RunEnd{Time: run.Start.Time, Next: run.Start.ID}
	known := hindsightOf(run).Events
	found.Late = map[uint64]bool{}
	for seq := range found.Events {
		if _, wasKnown := known[seq]; !wasKnown && seq <= run.Start.Segment.EventsBefore {
			found.Late[seq] = true
		}
	}
	return found
}

func hindsightOf(run event.Run) model.Hindsight {
	m := model.New(run)
	a := follow(m, policy.Choice{})
	var programs []*model.Program
	m.OnStep(func(s *model.Step) {
		if s.Next != nil {
			programs = append(programs, s.Next)
		}
	})
	m.Read()
	found := model.Hindsight{Programs: map[uint64]model.Role{}, Events: map[uint64]string{}, Tools: map[string]string{}}
	for _, claim := range a.Claims {
		if claim.Log.Agent && claim.id != "" {
			found.Tools[claim.id] = claim.Tool
		}
	}
	a.identifyAgent(found.Programs, programs)
	for _, l := range a.launches {
		if id, ok := l.toolCall(); ok {
			found.Programs[l.last().Seq] = model.Role{Kind: policy.RoleToolCall, Name: id}
		}
	}
	for seq, claim := range a.matched {
		if claim.Log.Agent && !claim.IsShellCall() {
			found.Events[seq] = claim.id
		}
	}
	for server, name := range a.nameServers() {
		found.Programs[server.Seq] = model.Role{Kind: policy.RoleMCPServer, Name: name}
	}
	calls := &Audit{pass: pass{serverCalls: a.serverCalls}} // so that the rest can be freed
	found.ServerCall = func(s *model.Step) string {
		if claim := calls.serverCall(At(s)); claim != nil {
			return claim.id
		}
		return ""
	}
	return found
}

// toolCall returns the id of the agent's call that a launch is, which is empty if the call was not logged.
func (l *launch) toolCall() (id string, ok bool) {
	switch {
	case l.nested, l.isRoot():
		return "", false
	case l.claim != nil:
		return l.claim.id, l.claim.Log.Agent
	default:
		return l.callID, l.omission != nil
	}
}

// identifyAgent takes the first program that wrote the log to be the agent, if names did not tell which it is.
func (a *Audit) identifyAgent(roles map[uint64]model.Role, programs []*model.Program) {
	logWriter := a.writers.first
	if logWriter == nil || len(a.agentFormats()) == 0 {
		return
	}
	root, agent := logWriter.Ancestry()[0], model.Role{Kind: policy.RoleAgent, Name: a.agentFormats()[0]}
	// With `record --agent claude-code -- make review`, make only leads to the agent.
	rootIsAssumed := !root.Recognised && root.Role.Kind == policy.RoleAgent
	rootIsMistaken := rootIsAssumed && (logWriter.Recognised || a.startsCalls(logWriter))
	if rootIsMistaken {
		roles[root.Seq] = model.Role{Kind: policy.RoleCommand}
		for _, session := range sessionsOf(logWriter, programs) {
			roles[session.Seq] = agent
		}
	}
	isOnlyCandidate := logWriter.Role.IsCommand() && !a.hasAgent
	if rootIsMistaken || isOnlyCandidate || logWriter.Role.Kind == policy.RoleAgent {
		roles[logWriter.Seq] = agent
	}
}

// startsCalls reports whether a program started some command of the log, which one that only copies the log does not.
func (a *Audit) startsCalls(p *model.Program) bool {
	return slices.ContainsFunc(a.launches, func(l *launch) bool {
		return l.claim != nil && slices.Contains(l.first().Parent.Ancestry(), p)
	})
}

// sessionsOf returns each start of the agent's program, other than from within itself.
func sessionsOf(agent *model.Program, programs []*model.Program) []*model.Program {
	isSame := func(p *model.Program) bool {
		return p.Path == agent.Path && p.Script == agent.Script && p.Module == agent.Module
	}
	return filter(programs, func(p *model.Program) bool { return isSame(p) && !slices.ContainsFunc(p.Parent.Ancestry(), isSame) })
}

// noteRoles keeps what Hindsight and serverCall need.
func (a *Audit) noteRoles(programs []*model.Program) {
	if len(a.agentFormats()) == 0 {
		return
	}
	for _, p := range programs {
		a.hasAgent = a.hasAgent || p.Role.Kind == policy.RoleAgent
		if p.Role.Kind == policy.RoleMCPServer && p.Outcome == event.OK && p.Parent.Role != p.Role {
			a.servers = append(a.servers, p)
		}
	}
	a.serverCalls = filter(a.Claims, func(c *Claim) bool {
		return c.Log.Agent && (serverOf(c) != "" || strings.Contains(c.Tool, ".")) // Codex's stream writes SERVER.TOOL
	})
}

// serverOf returns the MCP server that a call went to, which agents write into the tool's name.
func serverOf(c *Claim) string {
	for _, form := range [...]struct{ prefix, separator string }{{"mcp__", "__"}, {"mcp__", "."}, {"mcp_", "_"}} {
		if rest, ok := strings.CutPrefix(c.Tool, form.prefix); ok {
			if server, _, found := strings.Cut(rest, form.separator); found {
				return server
			}
		}
	}
	return ""
}

// callsServer allows for the agents that replace the punctuation in a server's name.
func callsServer(c *Claim, name string) bool {
	plain := strings.NewReplacer("-", "_", ".", "_", " ", "_").Replace
	tool := strings.TrimLeft(strings.TrimPrefix(c.Tool, "mcp"), "_")
	return name != "" && strings.HasPrefix(plain(tool), plain(name)+"_")
}

// nameServers finds the logged name of each server that the agent's settings did not name:
// the one that stands in its command, or else the only one that is left.
func (a *Audit) nameServers() map[*model.Program]string {
	var names []string
	for _, c := range a.serverCalls {
		isKnown := slices.ContainsFunc(a.servers, func(p *model.Program) bool { return callsServer(c, p.Role.Name) })
		if !isKnown && serverOf(c) != "" && !slices.Contains(names, serverOf(c)) {
			names = append(names, serverOf(c))
		}
	}
	unnamed := filter(a.servers, func(p *model.Program) bool {
		return p.Server == "" && !slices.ContainsFunc(a.serverCalls, func(c *Claim) bool { return callsServer(c, p.Role.Name) })
	})
	found := map[*model.Program]string{}
	for _, p := range unnamed {
		for _, name := range names {
			if strings.Contains(strings.Join(p.Argv, " "), name) || len(names) == 1 && len(unnamed) == 1 {
				found[p] = cmp.Or(found[p], name)
			}
		}
	}
	return found
}

// serverCall returns the call that an MCP server was answering at the time of an event, or nil.
func (a *Audit) serverCall(e Origin) *Claim {
	if e.Program == nil || e.Program.Role.Kind != policy.RoleMCPServer {
		return nil
	}
	var found *Claim
	for _, c := range a.serverCalls {
		// Of calls that follow closely on one another, one that had surely begun is the better.
		isBetter := found == nil || c.span(0).from <= e.Time
		if isBetter && near(c).holds(e.Time) && callsServer(c, e.Program.Role.Name) {
			found = c
		}
	}
	return found
}
