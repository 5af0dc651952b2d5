package model

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/shell"
)

// A Program is one exec. A child runs its parent's Program until it makes an exec of its own.
type Program struct {
	// Path is the real path of the file that was asked for, even if that is a
	// script. Given is how it was spelled, if that differs.
	Path, Given string
	event.Exec
	// Cut means that the arguments were too long to keep whole.
	Cut bool
	// Fingerprint is that of the arguments before they were masked.
	Fingerprint *event.Fingerprint
	// Confined means that its process was in a sandbox when it made the exec.
	Confined bool

	// Script is the file that an interpreter or the dynamic loader was told to
	// run: /w/deploy.sh for `sh deploy.sh`. It becomes the real path once that is known.
	Script string
	// ScriptLost means that the interpreter could not open its script. It then exits
	// 1 or 2, just as the script might have.
	ScriptLost bool

	// Module is what `python -m` was told to run. Script becomes its file or folder once that is opened.
	Module string

	// Role is the part that it plays in the run.
	Role Role
	// Recognised means that it has the name of an agent CLI.
	Recognised bool

	// Process made the exec, while it was running Parent.
	Process *Process
	Parent  *Program
	Seq     uint64
	Time    event.Time
	Outcome event.Outcome
	// PassedOver marks a refused exec that was a step in a search of PATH, which
	// went on to find the program elsewhere.
	PassedOver bool

	// unopened is the last name of the script, until the interpreter opens it.
	unopened string
	// scriptGiven is how the script was spelled, if that differs.
	scriptGiven string
	// shebang means that the script itself was run, and named this program in its first line.
	shebang bool

	// depth counts its ancestors. likeness and repeats are set in a long line of them: see chain.go.
	depth    int
	likeness uint64
	repeats  bool
	// doubt, if not nil, says why it or an ancestor may not be what it seems.
	doubt *event.Gap

	who   *policy.Who
	agent agentState
	job   jobState
	// installer is set if the program is a package manager.
	installer *installer
	acrec     *innerAcrec
}

func newProgram(s *Step) *Program {
	p := &Program{
		Path: s.Path, Given: s.Given, Exec: *s.Exec, Cut: s.Flags&event.Cut != 0, Fingerprint: s.Fingerprint,
		Confined: len(s.Process.Confinement) > 0,
		Process:  s.Process, Parent: s.Program, Seq: s.Seq, Time: s.Time, Outcome: s.Outcome,
	}
	p.Module = shell.Module(s.Path, s.Exec.Argv)
	script := shell.ScriptFile(s.Path, s.Exec.Argv)
	// ldd has the loader list a program's libraries, which does not run the program.
	if script == "" || p.Parent != nil && path.Base(p.Parent.Path) == "ldd" {
		return p
	}
	if !path.IsAbs(script) {
		script = path.Join(p.Cwd, script)
	}
	// With `#!/usr/bin/env node`, the exec of the script is followed by one of node.
	if caller := p.Parent; caller != nil && caller.Interpreter != "" && path.Clean(caller.Spelled()) == path.Clean(script) {
		p.Script, p.shebang = caller.Path, true
	} else {
		p.Script, p.unopened = path.Clean(script), path.Base(script)
	}
	return p
}

// opensScript reports whether a read is that of the script which the process was told to run.
// The last name is enough, since an interpreter may search PATH or resolve the folder.
func (p *Process) opensScript(s *Step, file *Access) bool {
	program := p.Program
	if program == nil || program.unopened == "" || path.Base(file.Spelled()) != program.unopened {
		return false
	}
	if !s.Succeeded() || s.Folder() {
		program.ScriptLost = program.ScriptLost || s.Unsuccessful() && file.Spelled() == program.Script
		return false
	}
	program.Script, program.scriptGiven, program.ScriptLost, program.unopened = file.Path, file.Given, false, ""
	return true
}

// opensModule reports whether a read is that of the module which Python was told to run,
// as source or compiled, and notes where that is.
func (p *Program) opensModule(s *Step, file string) bool {
	awaitsModule := p.Module != "" && p.Script == ""
	if !awaitsModule || !s.Succeeded() || s.Folder() {
		return false
	}
	folder, name := path.Split(file)
	name, _, _ = strings.Cut(name, ".")
	found := strings.TrimSuffix(path.Join(strings.TrimSuffix(folder, "__pycache__/"), name), "/__main__")
	if strings.HasSuffix(found, "/"+strings.ReplaceAll(p.Module, ".", "/")) && name == "__main__" {
		p.Script = found
	} else if path.Base(found) == p.Module {
		p.Script = found + ".py"
	}
	return p.Script != ""
}

// Spelled is the path that the program was started by.
func (p *Program) Spelled() string { return cmp.Or(p.Given, p.Path) }

// Name is what a person would call the program: "sh" and not "dash", and "npm"
// and not the node that runs it. It is empty for a nil Program.
func (p *Program) Name() string {
	switch {
	case p == nil || p.Spelled() == "":
		return ""
	case p.shebang:
		return p.Parent.Name()
	default:
		return path.Base(p.Spelled())
	}
}

// Command names what the program does: its script or module if it is an interpreter, without
// a version or an extension. It is "pip" for `python3 -m pip`, and "yarn" for `node yarn-4.1.0.cjs`.
func (p *Program) Command() string {
	name := p.Name()
	if !p.shebang && p.Script+p.Module != "" {
		name = cmp.Or(p.Module, path.Base(p.Script))
	}
	return commandName(name)
}

func commandName(file string) string {
	name, _, _ := strings.Cut(file, ".")
	return strings.TrimSuffix(strings.TrimRight(name, "-0123456789"), "-cli")
}

// filters pass on what they read, changed or not, to a file or a pipe.
var filters = strings.Fields("cat tee dd sed awk gawk mawk head tail tr base64 xxd gzip gunzip zcat xz zstd")

// IsFilter reports whether the program passes on what it reads, as cat does.
func (p *Program) IsFilter() bool { return slices.Contains(filters, path.Base(p.File())) }

// Unpacks reports whether a file is the source archive that the program, a package manager, read last.
func (p *Program) Unpacks(file string) bool { return p.installer != nil && p.installer.archive == file }

// File is the real path of the program. It is empty for a nil Program.
func (p *Program) File() string {
	if p == nil {
		return ""
	}
	return p.Path
}

// Ancestry lists the programs from the recorded command down to p.
func (p *Program) Ancestry() []*Program {
	var line []*Program
	for ; p != nil; p = p.Parent {
		line = append(line, p)
	}
	slices.Reverse(line)
	return line
}
