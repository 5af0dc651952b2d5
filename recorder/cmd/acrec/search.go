package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/recorder/internal/finder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

type searching struct {
	runs        *choice
	out         output
	question    search.Question
	allProjects bool
}

func newSearch(a *app) *cobra.Command {
	var s searching
	cmd := &cobra.Command{
		Use:   "search [RUNS]",
		Short: "Find who touched a file, reached an address or made an artifact",
		Long: `Find who touched a file, reached an address or made an artifact, in every run or in those named.
A flag can be given again, for alternatives. Exits 0 on a match, 1 on none, and 3 on none where evidence is missing.`,
		Example: `  acrec search --path '~/.ssh/**' --all-projects
  acrec search --path go.mod --access write --since 30d
  acrec search --address '*.example.com' --role install-script`,
		RunE: func(_ *cobra.Command, args []string) error { return s.run(args) },
	}
	s.out.bind(cmd, "table", "json", "markdown")
	flags, q := cmd.Flags(), &s.question
	flags.StringArrayVar(&q.Paths, "path", nil, "files that match this `glob`, or lie in this folder")
	flags.StringArrayVar(&q.Addresses, "address", nil, "addresses or host names that match this `pattern`, like *.example.com or 10.0.0.0/8:22")
	flags.StringArrayVar(&q.Digests, "digest", nil, "files with this `SHA-256`, in runs made with --artifact")
	flags.StringArrayVar(&q.Programs, "program", nil, "only what the program of this `name` or path did, and each time that it was started")
	flags.StringArrayVar(&q.Roles, "role", nil, "only what was done in this `role`, like tool-call or install-script:NAME")
	flags.StringArrayVar(&q.Accesses, "access", nil, "only these `accesses`: read, write, delete, exec, connect, listen")
	listFlag(cmd, &q.Outcomes, "outcome", "only these `outcomes`: ok, denied, failed, pending, unknown")
	flags.IntVar(&q.Limit, "limit", 10_000, "stop at this `number` of matches, newest runs first; 0 for no limit")
	flags.BoolVar(&s.allProjects, "all-projects", false, "search the stores of all your projects")
	s.runs = a.choice(cmd, selection.Search)
	cmd.MarkFlagsMutuallyExclusive("all-projects", "hub")
	complete(cmd, "access", search.AccessWords...)
	complete(cmd, "role", search.RoleWords...)
	complete(cmd, "outcome", "ok", "denied", "failed", "pending", "unknown")
	return cmd
}

func (s *searching) run(args []string) error {
	query, err := search.Compile(s.question)
	if err != nil {
		return err
	}
	site, err := s.runs.open(args)
	if err != nil {
		return err
	}
	query.Locate(&event.RunStart{Cwd: site.Cwd, Workspace: site.Cwd, Project: site.Project, Home: os.Getenv("HOME")}, func(name string) string {
		resolved, _ := filepath.EvalSymlinks(name)
		return resolved
	})
	find := finder.Local{Site: site, Request: s.runs.Request, AllProjects: s.allProjects, Say: say}.Search
	if s.runs.Hub != nil {
		find = finder.Remote{Site: site, Request: s.runs.Request, Address: s.runs.hub.Addresses, Say: say}.Search
	}
	result, chosen, err := find(query)
	if err != nil {
		return err
	}
	sayChosen(chosen)
	return s.out.answer(result.Document())
}
