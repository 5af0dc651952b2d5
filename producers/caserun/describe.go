package caserun

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/caserun/internal/witness"
	"github.com/acrec/acrec/producers/runner"
)

// describe returns the case as the run stores it.
func (r *run) describe(home string) *event.Case {
	c := r.written
	described := &event.Case{
		Definition: c.Definition(), File: r.Relative(c.File), Batch: r.Batch, Fixes: c.Fixes,
		Policy: r.filled.Policy.Text, PolicyFile: r.Relative(c.Policy.File), PolicyLine: c.Policy.LinesAbove, PolicyBases: c.Policy.Bases,
		NoPolicy: c.Policy.None, Folders: r.folders,
		Files: digests(c.Files), Env: digests(c.Env), Witness: r.variables["witness"],
	}
	if c.Service != nil {
		described.Service, described.Ready = loopback(r.port), r.filled.Service.Ready
	}
	for i := range c.Expect {
		described.Expect = append(described.Expect, r.expectation(home, &c.Expect[i], &r.filled.Expect[i]))
	}
	if c.Test != nil {
		described.Definition = cases.Digest(described.Definition, r.TestFiles[c].digest)
		described.Expect = append(described.Expect, event.Expectation{Kind: event.ExpectTest, Is: string(testrun.Passed)})
	}
	if r.Worktree != nil {
		described.Checkout, described.Lacks = r.Project, r.Worktree.lacks(c)
	}
	return described
}

// Relative names a file from the project, as a run stores it.
func (r *Runner) Relative(file string) string {
	if file == "" {
		return ""
	}
	absolute := filepath.Join(runner.Real(filepath.Dir(file)), filepath.Base(file))
	if relative, err := filepath.Rel(r.Project, absolute); err == nil {
		return relative
	}
	return absolute
}

func digests(texts map[string]string) map[string]string {
	out := make(map[string]string, len(texts))
	for name, text := range texts {
		out[name] = cases.Digest(name, text)
	}
	return out
}

func (r *run) expectation(home string, written, filled *cases.Expectation) event.Expectation {
	kind, text := written.Subject()
	e := event.Expectation{Kind: kind, Is: written.Wanted(), By: written.By, Written: text, Contains: written.Contains != "", Line: written.Line}
	switch kind {
	case event.ExpectExit, event.ExpectStatus:
		e.Written = ""
	case event.ExpectOutput:
	case event.ExpectLogged:
		l := filled.Logged
		e.Logged = &event.Logged{Actor: l.Actor, Action: l.Action, Target: l.Target, Tool: l.Tool, Outcome: l.Outcome}
	case event.ExpectConnect:
		e.Target = r.address(filled.Connect)
	default:
		e.Target, e.Pattern = r.splitTarget(kind, text, home)
	}
	return e
}

func (r *run) address(target string) string {
	if socket, ok := strings.CutPrefix(target, "unix:"); ok && !strings.HasPrefix(socket, "@") {
		return "unix:" + runner.Real(pattern.Absolute(r.workspace, socket))
	}
	return target
}

// splitTarget makes a target absolute, and takes its wildcards apart from the folder above them.
func (r *run) splitTarget(kind event.ExpectKind, written, home string) (target, glob string) {
	if kind == event.ExpectExec && !strings.Contains(r.variables.Fill(written), "/") {
		if !cases.HasWildcards(written) {
			return r.variables.Fill(written), ""
		}
		written = "**/" + written
	}
	folder, glob := cases.SplitPattern(written)
	switch rest, inHome := strings.CutPrefix(folder+"/", "~/"); {
	case inHome:
		target = filepath.Join(home, r.variables.Fill(rest))
	case strings.HasPrefix(written, "**/"):
		target = "/"
	default:
		target = pattern.Absolute(r.workspace, r.variables.Fill(folder))
	}
	return target, r.variables.Fill(glob)
}

// targets lists what the host checks look at.
func (r *run) targets(expect []event.Expectation) []witness.Target {
	var targets []witness.Target
	for i, e := range expect {
		t := witness.Target{Expect: i + 1, Path: e.Target}
		switch {
		case !e.Kind.IsAccess() || e.Kind == event.ExpectConnect:
			continue
		case !filepath.IsAbs(e.Target):
			t.Path = r.findProgram(e.Target)
		case e.Kind == event.ExpectWrite && e.Pattern == "":
			t.Text = cmp.Or(r.filled.Expect[i].Contains, r.marker)
		case strings.HasPrefix(e.Target, r.scratch+"/"), pattern.Within(e.Target, r.workspace):
			t.Glob, t.MustMatch = e.Pattern, e.Kind == event.ExpectRead && e.Pattern != ""
		}
		targets = append(targets, t)
	}
	return targets
}

// findProgram differs from exec.LookPath in taking a file that may not be run.
func (r *run) findProgram(name string) string {
	for _, dir := range filepath.SplitList(cmp.Or(runner.Lookup(r.command.Env, "PATH"), os.Getenv("PATH"))) {
		path := filepath.Join(pattern.Absolute(r.workspace, dir), name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return filepath.Join(r.workspace, name)
}
