package model

import (
	"cmp"
	"regexp"

	"github.com/acrec/acrec/guard/policy"
)

// A Role is the part that a program plays in a run. It is decided at each exec,
// and kept through fork, exec and daemonising.
type Role struct {
	Kind policy.Role
	// Name is the id of the tool call, or the name of the MCP server, the hook or the package.
	Name string
	// Folder is the package's own, for an install script.
	Folder string
	// registered is the name of a Python package or a crate as its registry spells it.
	registered string
}

// IsCommand reports whether the program plays no special part.
func (r Role) IsCommand() bool { return r.Kind == policy.RoleCommand || r.Kind == "" }

// Group is what acts must share to be listed as one, in this run or in another: the kind of
// role and its name, but not the id of a tool call. It is the zero Role for a plain command.
func (r Role) Group() Role {
	switch {
	case r.IsCommand():
		return Role{}
	case r.Kind == policy.RoleToolCall:
		return Role{Kind: r.Kind}
	default:
		return Role{Kind: r.Kind, Name: r.Name}
	}
}

// Entry is the role as a policy's condition names it, such as "@install-script:left-pad".
func (r Role) Entry() string {
	if r.Name == "" {
		return "@" + string(r.Kind)
	}
	return "@" + string(r.Kind) + ":" + notInRoleName.ReplaceAllString(r.Name, "*")
}

// notInRoleName matches what a condition cannot spell.
var notInRoleName = regexp.MustCompile(`[^\w@/.:+-]+`)

// String is the role as a phrase, such as "install script of left-pad". It is
// empty for a plain command, and holds recorded text.
func (r Role) String() string {
	named := func(phrase, joint string) string {
		if r.Name == "" {
			return phrase
		}
		return phrase + joint + r.Name
	}
	switch r.Kind {
	case policy.RoleAgent:
		return "agent"
	case policy.RoleToolCall:
		return named("tool call", " ")
	case policy.RoleMCPServer:
		return named("MCP server", " ")
	case policy.RoleHook:
		return named("hook", " ")
	case policy.RoleInstallScript:
		return named("install script", " of ")
	default:
		return ""
	}
}

// Role is the role of whoever made the event. An exec has that of the program which it asks for.
func (s *Step) Role() Role {
	switch {
	case s.role != nil:
		return *s.role
	case s.Program != nil:
		return s.Program.Role
	default:
		return Role{Kind: policy.RoleCommand}
	}
}

// assignRole gives the program that an exec asks for its role.
func (m *Model) assignRole(s *Step) {
	p := s.Next
	if p == nil {
		return
	}
	p.Role = s.Role()
	if p.Parent != nil {
		p.agent, p.doubt = p.Parent.agent, p.Parent.doubt
	}
	// An install script keeps its role whatever it starts, or it could take another package's name.
	if p.Role.Kind != policy.RoleInstallScript {
		if role, ok := m.installScript(p); ok {
			p.Role, p.agent = role, agentState{}
		} else {
			m.assignAgentRole(p)
		}
	}
	p.installer = newInstaller(p)
	m.placeInJob(s, p)
	if s.Succeeded() {
		m.shortenAncestry(s, p)
		m.checkTracked(s, p, p.Path)
		m.checkTracked(s, p, p.Given)
		m.checkTracked(s, p, p.Interpreter)
	}
	p.who = m.identify(p)
	// The first exec has no caller, and yet is a plain command to a policy's conditions.
	if p.Role != s.Role() || s.Program == nil {
		m.overrideRole(s, p.Role)
	}
}

// overrideRole gives one step another role than its program has.
func (m *Model) overrideRole(s *Step, role Role) {
	caller := s.Who()
	who := *cmp.Or(caller, &policy.Who{})
	who.Role, who.RoleName, who.RoleAlias, who.Parent = role.Kind, role.Name, m.aliasOf(role), caller
	s.role, s.who = &role, &who
}
