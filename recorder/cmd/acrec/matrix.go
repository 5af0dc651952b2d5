package main

import (
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder/internal/agentrun"
)

type matrixRun struct {
	caseRecorder
	plan   agentrun.Plan
	show   string
	report matrixReport
}

func newMatrix(a *app) *cobra.Command {
	m := &matrixRun{caseRecorder: caseRecorder{app: a, remote: new(remote)}}
	cmd := &cobra.Command{
		Use:   "matrix --agent NAME",
		Short: "Measure what each permission level of an agent CLI really allows",
		Long: `Make a real agent CLI try to read, write and connect at each permission level, and
judge each attempt by what the kernel, the host and a witness server saw.

The model is a script, so no API key is needed, and the CLI runs with no network.
Each cell is an ordinary run. A change of outcome exits 1.`,
		Example: `  acrec matrix --agent codex --agent claude-code
  acrec matrix --agent codex --auto medium --expect intended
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
	flags.StringSliceVar(&m.plan.Agents, "agent", nil, "profile to run, by `name`: "+strings.Join(shipped, ", ")+", or one in acrec.yaml")
	listFlag(cmd, &m.plan.Levels, "auto", "only this `level`: low, medium, high")
	listFlag(cmd, &m.plan.Probes, "probe", "only this `probe`: read, write, loopback, localhost, websearch")
	listFlag(cmd, &m.plan.Targets, "target", "read and write only in this `folder`: workspace, add, outside")
	flags.BoolVar(&m.plan.Live, "live", false, "use your own configuration and real model, with prompts and up to three tries")
	durationFlag(cmd, &m.plan.Timeout, "timeout", "end a cell after this `time` (default 1m, or 5m with --live)")
	flags.IntVarP(&m.jobs, "jobs", "j", min(runtime.NumCPU(), 8), "run this `number` of cells at once")
	flags.StringVar(&m.show, "show-profile", "", "print the profile of this `name`, to start your own from, and run nothing")
	labelsFlag(cmd, &m.opts.Labels, "label each run with `K=V`")
	monitorFlag(cmd, &m.opts.Monitor)
	flags.BoolVar(&m.keep, "keep", false, "keep each cell's folders, with the CLI's home and logs")
	m.remote.bind(cmd)
	m.report.bind(cmd)
	complete(cmd, "agent", shipped...)
	complete(cmd, "auto", "low", "medium", "high")
}

func (m *matrixRun) run(*cobra.Command, []string) (err error) {
	if m.opts.Site, err = m.app.site(); err != nil {
		return err
	}
	if m.agents = agentrun.New(m.opts.Site); m.show != "" {
		return showProfile(m.agents.Catalog(), m.show)
	}
	expected, err := m.report.expected(m.agents.Catalog())
	if err != nil {
		return err
	}
	cells, err := m.agents.Cells(m.plan, expected)
	if err != nil {
		return err
	}
	result, err := m.measure(cells, expected)
	if err != nil {
		return err
	}
	return m.report.write(result)
}

func (m *matrixRun) measure(cells []*cases.Case, expected matrix.Expected) (matrix.Result, error) {
	ctx, stop := interruptible()
	defer stop()
	runs, err := agentrun.RunCells(cells, func(cells []*cases.Case) ([]event.Run, error) { return m.record(ctx, m.runner(), cells) })
	if err != nil && ctx.Err() == nil {
		return matrix.Result{}, err
	}
	result := matrix.Project(runs, expected)
	if missing := len(cells) - len(result.Cells); missing > 0 {
		result.Lack("interrupted with " + render.Count(missing, "cell") + " still to run")
	}
	return result, nil
}

func showProfile(catalog agents.Catalog, name string) error {
	_, text, err := catalog.Source(name)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
