package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/recorder/internal/starter"
)

func newInit(a *app) *cobra.Command {
	var server, shell string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a starting policy and a CI job for this project",
		Long: `Write acrec.policy.yaml, and a CI job that records the project's build, at the project's top.
A file that is there is never changed.`,
		Example: `  acrec init
  eval "$(acrec init --shell bash)"`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if shell == "" {
				return a.startProject(server)
			}
			functions, err := starter.Functions(shell)
			if err != nil {
				return err
			}
			return new(output).write(rawDocument(nil, functions).Raw)
		},
	}
	servers, shells := starter.ServerNames(), starter.Shells()
	wordFlag(cmd, &server, "ci", "CI `server` to write a job for: "+strings.Join(servers, ", ")+" (default the one that the project shows)", servers)
	wordFlag(cmd, &shell, "shell", "write nothing, and print the functions that record each agent in this `shell`: "+strings.Join(shells, ", "), shells)
	standsAlone(cmd, "shell")
	return cmd
}

func (a *app) startProject(server string) error {
	site, err := a.site()
	if err != nil {
		return err
	}
	// A new policy must not hide one under a nearly right name.
	if _, err := site.Policies(""); err != nil {
		return err
	}
	project, err := starter.Find(site, server)
	if err != nil {
		return err
	}
	lines := []string{"Project " + project.Top}
	for _, build := range project.Builds {
		lines = append(lines, fmt.Sprint("Found ", build))
	}
	written, err := project.Write()
	lines = append(lines, written...)
	if hook, file := starter.Hook(); err == nil {
		lines = append(lines, "", "To record each coding agent whenever you start it, add this line to "+file+":", "  "+hook)
	}
	out := output{chosen: "table", formats: []string{"table"}}
	return cmp.Or(err, out.print(linesDocument(nil, lines...)))
}
