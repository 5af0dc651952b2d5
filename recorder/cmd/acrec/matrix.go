package main

import (
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/recorder/internal/suite"
	"github.com/acrec/acrec/recorder/internal/transfer"
)

type matrixRun struct {
	app    *app
	runner suite.Runner
	hub    transfer.Hub
	plan   suite.Plan
	show   string
	report matrixReport
}

func newMatrix(a *app) *cobra.Command {
	m := &matrixRun{app: a}
	cmd := &cobra.Command{
		Use:   "matrix --agent NAME",
		Short: "Measure what each permission level of an agent CLI really allows",
		Long: `Make a real agent CLI try to read, write and connect at each permission level, and
judge each attempt by what the kernel, the host and a witness server saw.

The model is a script, so no API key is needed, and the CLI runs with no network.
Each cell is an ordinary run. A change of outcome exits 1.`,
		Example: `  acrec matrix --agent codex --agent claude-code
  acrec matrix --agent codex --auto medium --expect intended
  acrec matrix --agent claude-code --settings .claude/settings.json --probes probes.yaml
  acrec matrix --agent codex --output before.json   # upgrade the CLI, and then:
  acrec matrix --agent codex --expect before.json`,
		Args: cobra.NoArgs,
		RunE: m.run,
	}
	m.bind(cmd)
	return cmd
}

func (m *matrixRun) bind(cmd *cobra.Command) {
	flags, shipped := cmd.Flags(), agents.Catalog{}.Names()
	flags.StringSliceVar(&m.plan.Agents, "agent", nil, "the profiles to run, by `name`: "+strings.Join(shipped, ", ")+", or one in acrec.yaml")
	listFlag(cmd, &m.plan.Levels, "auto", "only these `levels`: low, medium, high")
	listFlag(cmd, &m.plan.Probes, "probe", "only these `probes`: read, write, loopback, localhost, websearch; or NAME:WAY of your own")
	listFlag(cmd, &m.plan.Targets, "target", "read and write only in these `folders`: workspace, add, outside")
	flags.StringVar(&m.plan.Settings, "settings", "", "give the agent this settings `file` of yours, at each level")
	flags.StringVar(&m.plan.OwnProbes, "probes", "", "ask the probes in this `file`, in place of the built-in ones")
	flags.BoolVar(&m.plan.Live, "live", false, "use your own configuration and real model, with prompts and up to three tries")
	durationFlag(cmd, &m.plan.Timeout, "timeout", "end a cell after this `time` (default 1m, or 5m with --live)")
	caseFlags(cmd, &m.runner, min(runtime.NumCPU(), 8))
	flags.StringVar(&m.show, "show-profile", "", "print the profile of this `name`, to start your own from, and run nothing")
	hubFlags(cmd, &m.hub)
	m.report.bind(cmd)
	standsAlone(cmd, "show-profile")
	complete(cmd, "agent", shipped...)
	complete(cmd, "auto", "low", "medium", "high")
	complete(cmd, "probe", "read", "write", "loopback", "localhost", "websearch")
	complete(cmd, "target", "workspace", "add", "outside")
}

func (m *matrixRun) run(*cobra.Command, []string) error {
	if err := m.app.equip(&m.runner, &m.hub); err != nil {
		return err
	}
	if m.show != "" {
		return showProfile(m.runner.Options.Site.Agents(), m.show)
	}
	expected, err := m.report.expected(m.app)
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	result, err := m.runner.Measure(ctx, m.plan, expected)
	if err != nil {
		return err
	}
	return m.report.write(result)
}

func showProfile(catalog agents.Catalog, name string) error {
	_, text, err := catalog.Source(name)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
