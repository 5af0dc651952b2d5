package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/agentrun"
	"github.com/acrec/acrec/recorder/internal/caserun"
)

// caseRecorder is what `test` and `record` share in recording case files.
type caseRecorder struct {
	app    *app
	opts   recorder.Options
	remote *remote
	limits sandbox.Options
	jobs   int
	keep   bool
	agents *agentrun.Driver
	// confined puts every case in the sandbox.
	confined bool
}

// maxProtected bounds how many other case files each run lists as protected.
const maxProtected = 200

// load reads the cases, and checks all that can be checked before any of them runs.
func (c *caseRecorder) load(paths []string) (all []*cases.Case, err error) {
	if all, err = cases.Load(paths...); err != nil {
		return nil, err
	}
	if c.opts.Site, err = c.app.site(); err != nil {
		return nil, err
	}
	for _, one := range all {
		if len(c.opts.Protect) < maxProtected && !slices.Contains(c.opts.Protect, one.File) {
			c.opts.Protect = append(c.opts.Protect, one.File)
		}
	}
	c.agents = agentrun.New(c.opts.Site)
	return all, cmp.Or(c.runner().Check(all...), c.agents.Check(all...))
}

func (c *caseRecorder) runner() *caserun.Runner {
	stream := func() (func([]byte), func(string), error) { return c.remote.stream(c.opts.Site) }
	return &caserun.Runner{Options: c.opts, Sandbox: c.limits, ConfineAll: c.confined, Keep: c.keep, Stream: stream, Agent: c.agents.Prepare}
}

// record runs the cases, with a progress bar if stderr is a terminal.
func (c *caseRecorder) record(ctx context.Context, runner *caserun.Runner, all []*cases.Case) ([]event.Run, error) {
	bar := progressbar.NewOptions(len(all),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription("cases"), progressbar.OptionShowCount(), progressbar.OptionSetRenderBlankState(true))
	runs, err := runner.RunAll(ctx, all, c.jobs, func(event.Run) { _ = bar.Add(1) }) // a bar that cannot be drawn harms nothing
	_ = bar.Clear()
	for _, run := range runs {
		if c.keep {
			say("kept %s, the workspace of %s", run.Start.Workspace, run.Start.Case)
		}
	}
	return runs, err
}

// interruptible ends at the first Ctrl-C, so that running cases are stopped and sealed.
func interruptible() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// recordCases is `record -- FILE.case.yaml...`.
func (r *record) recordCases(cmd *cobra.Command, paths []string) error {
	for _, flag := range []string{"case", "workspace", "timeout", "survivors", "user"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s does not go with case files, which say for themselves how they run", flag)
		}
	}
	if err := r.readPolicy(); err != nil {
		return err
	}
	c := caseRecorder{app: r.app, opts: r.opts, remote: &r.remote, limits: r.sandbox, confined: r.confined}
	all, err := c.load(paths)
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	runs, err := c.record(ctx, c.runner(), all)
	for _, run := range runs {
		say("recorded run %s: %s", run.Start.ID, run.Start.Case)
	}
	if err != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if !r.check {
		say("next: `acrec project verdicts%s`", r.app.storeArgument())
		return nil
	}
	result := verdicts.Project(runs, verdicts.Options{Policy: r.judged.Policies.Override, AsOf: r.judged.AsOf})
	if err := result.WriteTable(os.Stderr); err != nil {
		return err
	}
	return exitWith(result.Status)
}
