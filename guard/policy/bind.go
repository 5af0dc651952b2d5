package policy

import (
	"slices"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// A Bound is a policy with one run's folders, agent and name servers filled in.
// It is not safe for concurrent use.
type Bound struct {
	*Policy
	Read, Write, Delete, Exec *Paths
	// Audit "denies" the paths whose every access must be in the application's log.
	Audit   *Paths
	Network *Network
	// Privilege is nil if gaining privilege is not judged.
	Privilege *Rule
	// Unbound lists the rules that deny something under a folder that the run does
	// not name. They cannot be judged.
	Unbound []*Rule
	Typos   *Typos

	run *event.RunStart
	// checkouts are folders beneath the project that count as its top too.
	checkouts []string
	// agent is what @agent stands for.
	agent *Set
	// links are the symlinks that a deny follows, and trustedLinks those that an allow or an except follows.
	links, trustedLinks []event.Link
	actors              map[string]*actor
	// deniesRelative means that some deny is a relative pattern.
	deniesRelative bool

	privilegedPrograms grantList
	view               *view
}

// Bind prepares the policy to judge one run. The result judges a process of
// which nothing is known: see [Bound.For]. If the run checked the project out
// into subfolders, patterns about the project apply in each of those too.
func (p *Policy) Bind(run *event.RunStart, checkouts ...string) *Bound {
	run = p.host.withProject(run)
	b := &Bound{Policy: p, Privilege: p.privilege, Typos: newTypos(run), run: run, checkouts: checkouts, agent: setOfAgent(run.Agent, run.AgentTraits)}
	b.view = &view{conditions: &conditions{b, map[*Condition]func(*Who) bool{}}}
	b.links = slices.Concat(run.Links, p.host.linksFor(run))
	b.trustedLinks = slices.DeleteFunc(slices.Clone(run.Links), b.mayMislead)
	b.Read = b.bindPaths(&p.read, readList)
	b.Write = b.bindPaths(&p.write, writeList)
	b.Delete = b.bindPaths(&p.remove, writeList)
	b.Exec = b.bindPaths(&p.exec, execList)
	b.Audit = b.bindPaths(&p.audit, readList)
	b.Network = b.bindNetwork(&p.network)
	b.privilegedPrograms = b.bindGrants(p.privileged, execList)
	b.bindActors()
	return b.For(nil)
}

// MayGainBy reports whether the policy lets a process gain privilege by running a program.
func (b *Bound) MayGainBy(program Program) bool {
	file := &File{Path: program.Path, Facts: Content, impostor: program.Impostor}
	return b.privilegedPrograms.cover(program.Path, file, func(except *Rule) bool { return b.view.applies(except, file) })
}

// Needs lists the evidence that the run's judgement depends on.
func (b *Bound) Needs() []event.Evidence {
	// A policy of actors alone can judge a log alone, although the built-in denials come with it.
	if b.onlyLog && b.run.Monitor == "none" {
		return []event.Evidence{event.Log}
	}
	_, needs := b.judged()
	return needs
}

// paths returns the path patterns that a rule stands for in this run.
func (b *Bound) paths(rule *Rule, kind listKind) (paths []pattern.Path) {
	for _, entry := range expand(rule.Pattern, kind, b.agent) {
		if rule.File != BuiltinName {
			paths = append(paths, pattern.CheckedPaths(entry)...)
			continue
		}
		parsed, ok := builtinPaths.Load(entry)
		if !ok {
			parsed, _ = builtinPaths.LoadOrStore(entry, pattern.CheckedPaths(entry))
		}
		paths = append(paths, parsed.([]pattern.Path)...)
	}
	return paths
}

// builtinPaths holds the parsed patterns of the built-in policy, which is bound to every run.
var builtinPaths sync.Map // string -> []pattern.Path

// systemLinks are at the root of most Linux systems. Events hold real paths, so
// without them "/bin/nc" would match nothing there.
var systemLinks = []event.Link{
	{Path: "/bin", Target: "/usr/bin"}, {Path: "/sbin", Target: "/usr/sbin"},
	{Path: "/lib", Target: "/usr/lib"}, {Path: "/lib64", Target: "/usr/lib64"}, {Path: "/var/run", Target: "/run"},
}

// places returns a glob for each place where the run may have met what a pattern
// names, apart from the run's own symlinks. It returns nil if the run lacks the pattern's variable.
func (b *Bound) places(p pattern.Path) []pattern.Glob {
	glob, ok := p.Bind(b.run)
	if !ok {
		return nil
	}
	globs := throughLinks([]pattern.Glob{glob}, systemLinks)
	isProjects := slices.Contains([]string{pattern.Project, pattern.Git, pattern.GitHooks}, p.Variable)
	if isProjects && b.run.Original != "" {
		globs = append(globs, glob.Moved(b.run.Original, b.run.Workspace)...)
	}
	if isProjects || p.Variable == pattern.Workspace {
		for _, checkout := range b.checkouts {
			globs = append(globs, glob.Moved(b.run.Project, checkout)...)
		}
	}
	if p.Relative && b.alsoFrom != "" {
		globs = append(globs, b.places(startingIn(b.alsoFrom, p))...)
	}
	return globs
}

// inAccountHome returns the place of a pattern under ~ in the home folder that the
// account has, if HOME named another. It leaves out a place that holds the run's own folders.
func (b *Bound) inAccountHome(p pattern.Path) []pattern.Glob {
	if b.run.AccountHome == "" {
		return nil
	}
	glob, ok := p.Bind(&event.RunStart{Home: b.run.AccountHome, UID: b.run.UID})
	holdsRun := pattern.Within(b.run.Workspace, glob.Prefix) || pattern.Within(b.run.Home, glob.Prefix)
	if !ok || p.Variable == "" || holdsRun {
		return nil
	}
	return []pattern.Glob{glob}
}

// globs returns the places of a pattern, and where symlinks in their literal starts lead.
func (b *Bound) globs(p pattern.Path, grants bool) []pattern.Glob {
	if grants {
		return throughLinks(b.places(p), b.trustedLinks)
	}
	return throughLinks(b.places(p), b.links)
}

// mayMislead reports whether following a symlink could allow more than was meant:
// the project may have brought it, or it leads to the whole home folder.
func (b *Bound) mayMislead(link event.Link) bool {
	isProjects := pattern.Within(link.Path, b.run.Workspace) && !pattern.Within(b.run.Home, b.run.Workspace)
	return isProjects || pattern.Within(b.run.Home, link.Target)
}

func throughLinks(globs []pattern.Glob, links []event.Link) []pattern.Glob {
	for _, glob := range globs {
		for _, link := range links {
			if pattern.Within(glob.Prefix, link.Path) {
				globs = append(globs, glob.Moved(link.Path, link.Target)...)
			}
		}
	}
	return globs
}

// denied makes the globs of a deny cover a folder's contents too, and notes a rule that cannot be bound.
func (b *Bound) denied(rule *Rule, p pattern.Path, globs []pattern.Glob) []pattern.Glob {
	// One of the built-in policy's many rules about a folder is enough to say that it is missing.
	isListed := func(other *Rule) bool { return other == rule || other.File == BuiltinName && rule.File == BuiltinName }
	if globs == nil && !slices.ContainsFunc(b.Unbound, isListed) {
		b.Unbound = append(b.Unbound, rule)
	}
	b.deniesRelative = b.deniesRelative || p.Relative
	for i := range globs {
		globs[i] = globs[i].WithContents()
	}
	return globs
}

// ruleGlobs binds the pattern of a rule that is matched on its own, and not as part of a Paths.
func (b *Bound) ruleGlobs(rule *Rule, p pattern.Path, grants bool) []pattern.Glob {
	if grants {
		return b.globs(p, true)
	}
	return b.denied(rule, p, b.globs(p, false))
}
