package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents/profiles"
	"github.com/acrec/acrec/guard/yamlfile"
)

// The variables for the folders that every run has.
const (
	Workspace = "workspace"
	Project   = "project"
	Tmp       = "tmp"
	Home      = "home"
	// Git is the repository's folder, which a linked worktree shares. GitHooks is where git looks for hooks.
	Git      = "git"
	GitHooks = "git_hooks"
)

// FolderVariables are the environment variables that place a tool's cache, settings
// or output. A run keeps their values, and a pattern may start with one.
var FolderVariables = append([]string{
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
	"GOCACHE", "GOMODCACHE", "GOPATH", "GOROOT", "GOTMPDIR", "CARGO_HOME", "CARGO_TARGET_DIR", "RUSTUP_HOME",
	"npm_config_cache", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER",
	"PIP_CACHE_DIR", "UV_CACHE_DIR", "PYTHONPYCACHEPREFIX", "CCACHE_DIR", "GRADLE_USER_HOME",
	"GOBIN", "VIRTUAL_ENV", "BUN_INSTALL", "PNPM_HOME", "COREPACK_HOME", "PRE_COMMIT_HOME",
	// Credential stores
	"NPM_CONFIG_USERCONFIG", "NETRC", "GNUPGHOME", "GH_CONFIG_DIR", "DOCKER_CONFIG", "KUBECONFIG", "HF_HOME",
	"AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR",
	// A CI step's own files
	"RUNNER_TEMP", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_STATE", "GITHUB_ENV", "GITHUB_PATH", "BASH_ENV",
	"RUNNER_TOOL_CACHE", event.RunnerRoot, event.RunnerProc,
}, profiles.FolderVariables()...)

// uidVariable may stand anywhere in a pattern.
const uidVariable = "${uid}"

// A Path is a path pattern with no braces left, before a run's folders are known.
type Path struct {
	// Variable names the folder that the pattern starts in. It is "" for the root.
	Variable string
	// Names are the patterns of the names beneath that folder.
	Names []string
	// Relative means that the pattern starts in the workspace without saying so.
	Relative bool
	// Bare means that it was written as one name, with no slash: "curl" or "*.pem".
	Bare bool
	// fallback stands in for the variable in a run that lacks it.
	fallback *Path
}

// ParsePaths reads a path pattern, and returns a Path for each alternative of its braces.
func ParsePaths(pattern string) ([]Path, error) {
	if err := Check(pattern); err != nil {
		return nil, err
	}
	return parseEach(pattern, parsePath)
}

// CheckedPaths is ParsePaths for a pattern that it has accepted before, and is much quicker.
func CheckedPaths(pattern string) []Path {
	paths, _ := parseEach(pattern, parsePath)
	return paths
}

func parsePath(pattern string) (Path, error) {
	p, rest, err := parseStart(pattern)
	if err != nil {
		return p, err
	}
	if strings.HasSuffix(pattern, "/") && pattern != "/" {
		rest += "/**"
	}
	if strings.Contains(rest, "$") && misplacedVariable().MatchString(hideEscapes(strings.ReplaceAll(rest, uidVariable, "0"))) {
		return p, errors.New(`a variable is written ${name}, at the start of a pattern; write \$ for a dollar sign`)
	}
	p.Names, err = splitNames(rest)
	p.Bare = p.Relative && slices.Equal(p.Names, []string{pattern})
	return p, err
}

// parseStart splits off the folder that a pattern starts in.
func parseStart(pattern string) (p Path, rest string, err error) {
	first, rest, _ := strings.Cut(pattern, "/")
	switch {
	case first == "~", first == "$HOME":
		return Path{Variable: Home}, rest, nil
	case strings.HasPrefix(pattern, "~"):
		return p, "", errors.New(`~ stands only for the recorded user's home; write ~/ for that, another's in full, or \~ for a name`)
	case strings.HasPrefix(pattern, "${") && !strings.HasPrefix(pattern, uidVariable):
		inside, rest, closed := strings.Cut(pattern[len("${"):], "}")
		endsName := rest == "" || rest[0] == '/'
		if !closed || !endsName {
			return p, "", errors.New("a variable is written ${name}, with a / or nothing after it")
		}
		p, err = parseVariable(inside)
		return p, rest, err
	case strings.HasPrefix(pattern, "/"), first == "**":
		return p, pattern, nil
	default:
		return Path{Variable: Workspace, Relative: true}, pattern, nil
	}
}

// parseVariable reads "NAME" or "NAME:-DEFAULT".
func parseVariable(inside string) (Path, error) {
	name, fallback, hasFallback := strings.Cut(inside, ":-")
	p := Path{Variable: name}
	own := []string{Workspace, Project, Tmp, Home, Git, GitHooks}
	if lower := strings.Replace(strings.ToLower(name), "tmpdir", Tmp, 1); slices.Contains(own, lower) {
		p.Variable = lower
	} else if !slices.Contains(FolderVariables, name) {
		return p, fmt.Errorf("unknown variable ${%s} (%s)", name, yamlfile.Suggest(name, append(own, FolderVariables...)))
	}
	if !hasFallback {
		return p, nil
	}
	if fallback = strings.TrimRight(fallback, "/"); fallback == "" {
		return p, fmt.Errorf("the default names no folder; write ${%s}", name)
	}
	other, err := parsePath(fallback)
	p.fallback = &other
	return p, err
}

// Bind fills in a run's folder. Its name becomes part of the glob's prefix, so
// it is never read as a pattern. Bind reports false if the run lacks the variable.
func (p Path) Bind(run *event.RunStart) (Glob, bool) {
	folder := folderOf(run, p.Variable)
	if !path.IsAbs(folder) {
		if p.fallback == nil {
			return Glob{}, false
		}
		return Path{Variable: p.fallback.Variable, Names: slices.Concat(p.fallback.Names, p.Names)}.Bind(run)
	}
	names := make([]string, len(p.Names))
	for i, name := range p.Names {
		names[i] = strings.ReplaceAll(name, uidVariable, strconv.Itoa(run.UID))
	}
	return newGlob(path.Clean(folder), names), true
}

func folderOf(run *event.RunStart, variable string) string {
	switch variable {
	case "":
		return "/"
	case Workspace:
		return run.Workspace
	case Project:
		return run.Project
	case Tmp:
		return run.Tmp
	case Home:
		return run.Home
	case Git:
		return cmp.Or(run.Git, path.Join(run.Project, ".git"))
	case GitHooks:
		return cmp.Or(run.GitHooks, path.Join(folderOf(run, Git), "hooks"))
	default:
		return run.Folders[variable]
	}
}
