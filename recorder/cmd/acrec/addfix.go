package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/recorder/internal/suite"
)

func newAddFix(a *app) *cobra.Command {
	var fix suite.NewFix
	cmd := &cobra.Command{
		Use:   "add-fix COMMIT",
		Short: "Make a case and a fix's entry from the commit that fixed a bug",
		Long: `Write a case for the tests that a commit added or changed, and list the fix in
` + cases.FixesFile + `, with the commit's parent as its "before". Nothing is run.

It knows pytest, Go, vitest and node:test. For another runner, give --run and --junit.`,
		Example: `  acrec add-fix HEAD --id SEC-12
  acrec test --prove cases/`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			site, err := a.site()
			if err != nil {
				return err
			}
			fix.Revision = args[0]
			files, err := fix.Add(site)
			for i, file := range files {
				if short, err := filepath.Rel(site.Cwd, file); err == nil {
					files[i] = short
				}
				say("wrote %s", files[i])
			}
			if err != nil {
				return err
			}
			next := []string{"acrec", "test", "--prove"}
			if fix.List != "" {
				next = append(next, "--fixes", fix.List)
			}
			say("next: `%s`", event.CommandLine(append(next, files...)))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&fix.ID, "id", "", "the fix's `id` (default the commit's)")
	flags.StringVar(&fix.Title, "title", "", "the fix's `title` (default the commit's subject)")
	flags.StringVar(&fix.Folder, "dir", "", "the `folder` for the case (default cases, in the project)")
	flags.StringVar(&fix.List, "fixes", "", "the `file` that lists the fixes (default "+cases.FixesFile+")")
	flags.StringVar(&fix.Runner.Run.Script, "run", "", "a `command` that runs the tests and writes JUnit XML")
	flags.StringVar(&fix.Runner.JUnit, "junit", "", "the `file` that --run writes")
	cmd.MarkFlagsRequiredTogether("run", "junit")
	return cmd
}
