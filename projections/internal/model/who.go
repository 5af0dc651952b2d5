package model

import (
	"path"
	"strings"

	"github.com/acrec/acrec/guard/policy"
)

// Who is the acting process as a policy's conditions see it, or nil before the run's first exec.
// The steps of one program mostly get the same pointer.
func (s *Step) Who() *policy.Who {
	if s.who != nil || s.Program == nil {
		return s.who
	}
	return s.Program.who
}

// Executable is a file that the run started, as a policy's bare names see it.
func (m *Model) Executable(path, given string) policy.Program {
	return policy.Program{Path: path, Given: given, Impostor: m.written.isImpostor(path, given)}
}

// identify describes a program to a policy. For a script, Who.Program is its interpreter.
func (m *Model) identify(p *Program) *policy.Who {
	who := policy.Who{Program: m.Executable(p.Path, p.Given), Role: p.Role.Kind, RoleName: p.Role.Name, RoleAlias: m.aliasOf(p.Role), Args: p.Argv, Cwd: p.Cwd}
	who.Job = p.job.JobPlace
	switch {
	case p.Interpreter != "":
		who.Program, who.Script = m.Executable(p.Interpreter, ""), who.Program
	case p.shebang:
		who.Script = m.Executable(p.Script, p.Parent.Given)
	case p.Script != "" && p.unopened == "":
		who.Script = m.Executable(p.Script, p.scriptGiven)
	}
	if p.Parent != nil {
		who.Parent = p.Parent.who
	}
	return &who
}

// aliasOf returns the other name by which a policy can mean a role, or "".
func (m *Model) aliasOf(r Role) string {
	switch r.Kind {
	case policy.RoleToolCall:
		return m.Hindsight.Tools[r.Name]
	case policy.RoleHook:
		return strings.TrimSuffix(r.Name, path.Ext(r.Name))
	default:
		return r.registered
	}
}

// followFiles notes what a file event says about programs: that the run wrote one, which script
// an interpreter really opened, or which archive a package manager is unpacking.
func (m *Model) followFiles(s *Step) {
	p := s.Program
	if p == nil || !s.Succeeded() {
		return
	}
	for i := range s.Accesses {
		switch a := &s.Accesses[i]; {
		case a.Action.Changes():
			if !m.written.note(s, a) {
				m.Untracked.Add(a.Path, s.Folder(), s.Seq)
			}
		case a.How == RanScript, p.opensModule(s, a.Path):
			p.who, s.Identifies = m.identify(p), true
			m.checkTracked(s, p, a.Path)
		case p.installer != nil:
			p.installer.noteArchive(a.Path)
		}
	}
}
