package policy

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// FromAbove is for a run whose workspace lies below the policy's own folder, where
// a relative deny may not reach what its writer meant. It returns the policy with
// its relative patterns starting in both places, and that folder relative to the
// project. For any other run it returns nil.
func (b *Bound) FromAbove() (wider *Policy, dir string) {
	workspace, err := filepath.Rel(b.run.Project, cmp.Or(b.run.Original, b.run.Workspace))
	if !b.deniesRelative || b.alsoFrom != "" || err != nil || !filepath.IsLocal(workspace) {
		return nil, ""
	}
	// A policy in a folder beside the workspace is taken to be about the folder that holds both.
	dir = "."
	if filepath.IsLocal(b.Name) {
		dir = path.Dir(b.Name)
	}
	for dir != "." && !Within(workspace, dir) {
		dir = path.Dir(dir)
	}
	if dir == workspace {
		return nil, ""
	}
	wider = new(*b.Policy)
	wider.alsoFrom = dir
	return wider, dir
}

// startingIn moves a relative template to a folder of the project.
func (t template) startingIn(dir string) template {
	return template{variable: varProject, segments: slices.Concat(strings.Split(Quote(dir), "/"), t.segments)}
}

// inCopy returns what a glob over the project stands for in a sandbox's copy of the workspace.
func (b *Bound) inCopy(g glob) (copies []glob) {
	if b.run.Original == "" {
		return nil
	}
	if Within(g.prefix, b.run.Original) {
		g.prefix = b.run.Workspace + strings.TrimPrefix(g.prefix, b.run.Original)
		return []glob{g}
	}
	reached := g.beneath(b.run.Original)
	for i := range g.rest {
		if reached&(1<<i) != 0 {
			copies = append(copies, glob{prefix: b.run.Workspace, rest: g.rest[i:], rule: g.rule})
		}
	}
	return copies
}
