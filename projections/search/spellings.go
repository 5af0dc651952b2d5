package search

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// Locate notes where the user stands, and the symlinks there that the question's paths go through. So
// /bin/cat finds /usr/bin/cat. realPath returns "" for a path that leads nowhere.
func (q *Query) Locate(here *event.RunStart, realPath func(string) string) {
	if pattern.Within(here.Cwd, here.Project) {
		q.Folder = strings.Trim(here.Cwd[len(here.Project):], "/")
	}
	q.Cwd = here.Cwd
	note := func(name string) {
		// What those lead to depends on who asks.
		if pattern.Within(name, "/proc") || pattern.Within(name, "/dev") {
			return
		}
		for len(name) > 1 && realPath(name) == "" {
			name = path.Dir(name)
		}
		if link := (event.Link{Path: name, Target: realPath(name)}); len(name) > 1 && link.Target != name && !slices.Contains(q.Links, link) {
			q.Links = append(q.Links, link)
		}
	}
	for _, g := range q.bind(q.paths, here) {
		note(path.Dir(g.Prefix))
		note(g.Prefix)
	}
	// A program's own name is not followed: a hundred of them may lead to busybox.
	for _, g := range q.bind(q.programPaths(), here) {
		if g.IsLiteral() {
			note(path.Dir(g.Prefix))
		} else {
			note(g.Prefix)
		}
	}
}

// parsePaths also takes braces for part of a name, as in {{cookiecutter.name}}/setup.py.
func parsePaths(text string) ([]pattern.Path, error) {
	paths, err := pattern.ParsePaths(text)
	if err == nil && strings.Contains(text, "{") && !strings.ContainsAny(text, `$\`) {
		asWritten, _ := pattern.ParsePaths(strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace(text)) // no name if it is malformed
		paths = append(paths, asWritten...)
	}
	return paths, err
}

// programPaths are the programs that were not given by a bare name.
func (q *Query) programPaths() []pattern.Path {
	return slices.DeleteFunc(slices.Clone(q.programs), func(p pattern.Path) bool { return p.Bare })
}

// globsIn returns the paths as they stand in one run. A pattern that ends in a plain name is taken for a folder too.
func (q *Query) globsIn(start *event.RunStart) (globs []pattern.Glob) {
	for i, p := range q.paths {
		for _, g := range q.bind(q.paths[i:i+1], start) {
			if g.IsLiteral() || !strings.ContainsAny(p.Names[len(p.Names)-1], "*?[") {
				g = g.WithContents()
			}
			globs = append(globs, g)
		}
	}
	return q.withOtherNames(globs, start)
}

// programGlobsIn is globsIn for programPaths.
func (q *Query) programGlobsIn(start *event.RunStart) []pattern.Glob {
	return q.withOtherNames(q.bind(q.programPaths(), start), start)
}

// bind tries each folder that a pattern can start in.
func (q *Query) bind(paths []pattern.Path, start *event.RunStart) (globs []pattern.Glob) {
	for _, p := range paths {
		add := func(folders *event.RunStart) {
			if g, ok := p.Bind(folders); ok {
				globs = append(globs, g)
			}
		}
		add(start)
		if p.Relative {
			for _, folder := range slices.Compact([]string{start.Workspace, path.Join(start.Project, q.Folder), q.Cwd})[1:] {
				add(&event.RunStart{Workspace: folder, UID: start.UID})
			}
		}
		if p.Variable == pattern.Home && start.AccountHome != "" {
			add(&event.RunStart{Home: start.AccountHome, UID: start.UID})
		}
	}
	return globs
}

// maxChained bounds the globs that are followed through a second link. Links that lead to each other would double them each time.
const maxChained = 64

// withOtherNames adds the names that the same files have through links, and in a sandbox's copy.
// If ~/.ssh led to /data/ssh, a program could open the keys by either name.
func (q *Query) withOtherNames(globs []pattern.Glob, start *event.RunStart) []pattern.Glob {
	for _, g := range globs {
		for _, link := range q.Links {
			if pattern.Within(g.Prefix, link.Path) {
				globs = append(globs, g.Moved(link.Path, link.Target)...)
			}
		}
	}
	if start.Original != "" {
		for _, g := range globs {
			globs = append(globs, g.Moved(start.Original, start.Workspace)...)
		}
	}
	followed := len(globs) + maxChained
	for _, link := range start.Links {
		for _, g := range globs[:min(len(globs), followed)] {
			if g.LeadsThrough(link.Path, false) || g.Prefix == link.Path {
				globs = append(globs, g.Moved(link.Path, link.Target)...)
			} else if g.Match(link.Path) {
				target := pattern.Literal(link.Target)
				globs = append(globs, target.WithContents())
			}
		}
	}
	return globs
}
