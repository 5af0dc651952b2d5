package model

import (
	"hash/maphash"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
)

// writtenFiles remembers which files the run wrote, so that a program which it made
// cannot pass for another by taking its name. It keeps a hash of each path.
type writtenFiles struct {
	seed   maphash.Seed
	byPath map[uint64]writer
	// distributions holds the Python packages that were unpacked.
	distributions map[string]bool
	// checkout is the project's git checkout, in which no set-up step keeps its tools. It may be "".
	checkout string
	// toolCache is where a CI runner has its set-up steps keep their tools. It may be "".
	toolCache string
}

// A writer is the kind of program that last wrote a file. They are listed from the most trusted to the least.
type writer uint8

const (
	packageManager writer = iota + 1
	pythonManager
	plainCommand
	otherRole
)

func newWrittenFiles(start *event.RunStart) writtenFiles {
	w := writtenFiles{seed: maphash.MakeSeed(), byPath: map[uint64]writer{}, distributions: map[string]bool{}}
	w.toolCache = start.Folders["RUNNER_TOOL_CACHE"]
	if start.Git != "" && !pattern.Within(start.Home, start.Project) {
		w.checkout = start.Project
	}
	return w
}

// maxWritten bounds the files that are remembered, at about 18 MB.
const maxWritten = 900_000

// note reports false if there is no room for the file.
func (w *writtenFiles) note(s *Step, a *Access) bool {
	switch key := maphash.String(w.seed, a.Path); {
	case a.Action == Delete:
		delete(w.byPath, key)
	case a.How == MadeFolder:
		if name, ok := strings.CutSuffix(a.Path, ".dist-info"); ok && s.Program.installer != nil {
			name, _, _ = strings.Cut(path.Base(name), "-")
			w.distributions[registeredName(name)] = true
		}
	case a.IsMetadata():
	case len(w.byPath) >= maxWritten && w.byPath[key] == 0:
		return false
	default:
		w.byPath[key] = writerOf(s.Program, a.Path)
	}
	return true
}

func (w *writtenFiles) has(file string) bool { return w.byPath[maphash.String(w.seed, file)] != 0 }

func writerOf(p *Program, file string) writer {
	isGenuine := !p.who.Program.Impostor && !p.who.Script.Impostor
	unpacks := p.installer != nil && isGenuine && !writesOwnCode(p, file)
	switch {
	case p.Role.Kind == policy.RoleInstallScript:
		if _, folder := nodePackage(file); folder == p.Role.Folder {
			return packageManager // as esbuild's does, it may put its package's binary in place
		}
		return otherRole
	case unpacks && p.installer.ecosystem == python:
		return pythonManager
	case unpacks, isGenuine && p.Path == "/usr/bin/dpkg" && pattern.Within(file, "/usr"):
		return packageManager
	case p.Role.IsCommand():
		return plainCommand
	default:
		return otherRole
	}
}

// writesOwnCode reports a package manager that is at work as a compiler or a runtime. Whoever
// runs `go build -o ssh` or `bun copy.js` chooses the name of the file.
func writesOwnCode(p *Program, file string) bool {
	has := func(anyOf ...string) bool {
		return slices.ContainsFunc(p.Argv, func(arg string) bool { return slices.Contains(anyOf, arg) })
	}
	isLocal := func(arg string) bool { return strings.HasPrefix(arg, ".") }
	switch p.Name() {
	case "go":
		isDownload := strings.Contains(file, "@v")
		isOfProject := len(p.Argv) == 2 || slices.ContainsFunc(p.Argv[min(1, len(p.Argv)):], isLocal)
		return !isDownload && (has("build", "test") || isOfProject)
	case "cargo":
		return !has("install") || has("--path")
	case "bun":
		return has("-e", "--eval", "build") || path.Ext(p.Script) != ""
	default:
		return false
	}
}

// of returns the least trusted writer of a file and of the folders that were moved into place above it, or 0.
func (w *writtenFiles) of(file string) (found writer) {
	for end := len(file); end > 0; end = strings.LastIndexByte(file[:end], '/') {
		found = max(found, w.byPath[maphash.String(w.seed, file[:end])])
	}
	return found
}

// isImpostor reports whether the run made a program, or the symlink that it was
// started by, other than by unpacking the package that has that program.
func (w *writtenFiles) isImpostor(file, given string) bool {
	if len(w.byPath) == 0 {
		return false
	}
	if !w.mayBeNamed(file, file, given) {
		return true
	}
	// A symlink such as a virtualenv's python may be made by anyone, if it keeps the name.
	return given != "" && commandName(path.Base(given)) != commandName(path.Base(file)) && !w.mayBeNamed(given, file, given)
}

// toolFolder finds the tool in the folders of CI set-up steps and of version managers such as nvm.
var toolFolder = regexp.MustCompile(`/(?:hostedtoolcache|_tool|\.nvm/versions|\.asdf/installs)/([^/]+)/`)

// toolOf returns the tool whose folder holds a file, such as "java" for Java_Temurin_jdk, or "".
func (w *writtenFiles) toolOf(file string) (tool string) {
	if rest, ok := strings.CutPrefix(file, w.toolCache+"/"); ok && w.toolCache != "" {
		tool, _, _ = strings.Cut(rest, "/")
	} else if found := toolFolder.FindStringSubmatch(file); found != nil {
		tool = found[1]
	}
	tool, _, _ = strings.Cut(strings.ToLower(tool), "_")
	return tool
}

// mayBeNamed reports whether whoever wrote a path had the right to make the program at file.
// npm may unpack node_modules/husky/bin/husky, but node_modules/evil/npm is an impostor.
func (w *writtenFiles) mayBeNamed(written, file, given string) bool {
	name := commandName(path.Base(file))
	if given != "" {
		name = commandName(path.Base(given))
	}
	fromPackage, _ := nodePackage(file)
	switch by := w.of(written); by {
	case 0:
		return true
	case packageManager:
		return fromPackage == "" || provides(fromPackage, name)
	case pythonManager:
		for distribution := range w.distributions {
			if provides(distribution, name) {
				return true
			}
		}
		return name == "python" || name == "__pip-runner__"
	case plainCommand:
		inCheckout := w.checkout != "" && pattern.Within(file, w.checkout)
		tool := w.toolOf(file)
		return tool != "" && !inCheckout && provides(tool, name)
	default:
		return false
	}
}

// otherCommands lists the well-known programs that are not named after their package.
var otherCommands = map[string]string{
	"npm": "npx", "pnpm": "pnpx", "yarn": "yarnpkg", "bun": "bunx", "corepack": "pnpm pnpx yarn yarnpkg", "node": "npm npx corepack",
	"typescript": "tsc tsserver", "python": "pip", "go": "gofmt", "uv": "uvx", "awscli": "aws", "azure-cli": "az",
	"huggingface-hub": "hf huggingface", "@anthropic-ai/claude-code": "claude cli", "@google/gemini-cli": "gemini", "@qwen-code/qwen-code": "qwen",
	"@angular/cli": "ng", "ruby": "gem bundle bundler",
}

// provides reports whether a program's name is its package's: as it is, in a scope, or in a build for one platform.
func provides(packageName, name string) bool {
	packageName, _, _ = strings.Cut(packageName, "-linux-")
	scope, last, isScoped := strings.Cut(strings.TrimPrefix(packageName, "@"), "/")
	if isScoped && commandName(last) == name && scope != name {
		// Anyone can publish @their/npm, so a scope must be known.
		return slices.Contains([]string{"openai", "evilmartians", "biomejs", "yarnpkg"}, scope)
	}
	return commandName(scope) == name || slices.Contains(strings.Fields(otherCommands[packageName]), name)
}
