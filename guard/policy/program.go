package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
)

// A Program is an executable file or a script.
type Program struct {
	// Path is the real path. Given is the path that it was started by, if that differs.
	Path, Given string
	// Impostor means that the run wrote the file, or the symlink that it was started
	// by, other than by unpacking that very package. A bare name then grants it
	// nothing. Files in temporary folders need not be marked.
	Impostor bool
}

// usualNames lists the other names under which a program is commonly installed.
var usualNames = map[string]string{"sh": "dash", "python": "python3", "pip": "pip3", "node": "nodejs"}

// withVersions returns the patterns of all that a program's name stands for:
// python3 is also python3.11, and gcc is also gcc-12.
func withVersions(name string) []string {
	names := []string{name, name + "[.-][0-9]", name + "[.-][0-9][0-9.]*"}
	if other, ok := usualNames[name]; ok {
		return append(names, withVersions(other)...)
	}
	return names
}

// A programPattern is a path, or a bare name that stands for that program anywhere.
type programPattern struct {
	// names is set for a bare name, and paths otherwise.
	names, paths pattern.Globs
	// isImpostor is set where a bare name grants something.
	isImpostor func(Program) bool
}

func (b *Bound) bindProgram(p pattern.Path, grants bool) programPattern {
	if !p.Bare {
		return programPattern{paths: b.globs(p, grants)}
	}
	var bound programPattern
	for _, name := range withVersions(p.Names[0]) {
		globs, _ := pattern.ParseGlobs(name) // the name is valid, and so is what follows it
		bound.names = append(bound.names, globs...)
	}
	if grants {
		bound.isImpostor = b.isImpostor
	}
	return bound
}

func (p *programPattern) match(program Program) bool {
	if p.isImpostor != nil && p.isImpostor(program) {
		return false
	}
	return slices.ContainsFunc([]string{program.Path, program.Given}, func(file string) bool {
		return file != "" && (p.paths.Match(file) || p.names.Match(path.Base(file)))
	})
}

// matchProcess counts an interpreter as its script too: "npm" is node running npm-cli.js.
func (p *programPattern) matchProcess(who *Who) bool {
	if p.isImpostor != nil && p.isImpostor(who.Program) {
		return false
	}
	if p.match(who.Program) || p.match(who.Script) {
		return true
	}
	command := who.Script
	command.Path = strings.TrimSuffix(strings.TrimSuffix(command.Path, path.Ext(command.Path)), "-cli")
	return p.names != nil && p.match(command)
}

// isImpostor reports whether anyone could have put a file under a program's name.
func (b *Bound) isImpostor(program Program) bool {
	return program.Impostor || b.isTemporary(program.Path) || b.isTemporary(program.Given)
}

// isTemporary reports whether a file is in a temporary folder. A project, a home folder or a CI tool cache that lies in one is not.
func (b *Bound) isTemporary(file string) bool {
	for _, tmp := range []string{b.run.Tmp, "/tmp", "/var/tmp", "/dev/shm"} {
		isOwn := func(folder string) bool { return len(folder) > len(tmp) && pattern.Within(file, folder) }
		if len(tmp) > 1 && pattern.Within(file, tmp) {
			return !slices.ContainsFunc([]string{b.run.Workspace, b.run.Project, b.run.Home, b.run.Folders["RUNNER_TOOL_CACHE"]}, isOwn)
		}
	}
	return false
}

// multiCallPrograms do what the name that they were started by says.
var multiCallPrograms = strings.Fields(`busybox toybox coreutils rustup ccache sccache snap mise volta-shim kmod systemctl
	xtables-nft-multi xtables-legacy-multi`)

// isSameProgram reports whether a symlink is just another name for a program.
// python3 is python3.11, but wget is not the busybox, nor xzcat the xz, that it links to.
func isSameProgram(link, target string) bool {
	link, target = path.Base(link), path.Base(target)
	isMode := link != target && strings.Contains(link, target)
	return !isMode && !slices.Contains(multiCallPrograms, target)
}
