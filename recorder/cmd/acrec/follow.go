package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/timeline"
	"github.com/acrec/acrec/recorder/internal/deliver"
	"github.com/acrec/acrec/recorder/internal/following"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// followFlags is the flags of every command that can follow runs.
type followFlags struct {
	on, fromNow bool
}

// bind needs the command to have its --output.
func (f *followFlags) bind(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&f.on, "follow", false, usage)
	cmd.Flags().BoolVar(&f.fromNow, "from-now", false, "with --follow, skip what happened since this command last ran")
	cmd.MarkFlagsMutuallyExclusive("output", "follow")
}

func (f *followFlags) check() error {
	if f.fromNow && !f.on {
		return errors.New("--from-now needs --follow")
	}
	return nil
}

// options takes what, besides the choice of runs, tells one follower from another. If that is nothing, it keeps no place.
func (f *followFlags) options(runs *choice, names []string, purpose []any) (following.Options, error) {
	site, err := runs.open(names)
	if purpose != nil {
		purpose = append(purpose, runs.hub.Addresses)
	}
	ready := func() {
		if len(names) == 0 {
			say("following the runs in %s; Ctrl-C stops", cmp.Or(runs.hub.Addresses, site.Store.Dir()))
		}
	}
	return following.Options{Site: site, Request: runs.Request, Purpose: purpose, FromNow: f.fromNow, Ready: ready, Say: say}, err
}

// afterwards reads again the runs that were named and followed to their end, as the command would without --follow.
func afterwards(opts following.Options, outcome following.Outcome) (selection.Chosen, error) {
	if len(outcome.Runs) == 0 {
		return selection.Chosen{}, nil
	}
	opts.Request.Names = outcome.Runs
	return opts.Request.Choose(opts.Site)
}

func (r *replay) followRuns(names []string) error {
	var purpose []any
	if len(names) == 0 {
		filters := []any{r.filter.Kinds, r.filter.Sources, r.filter.Ops, r.filter.Outcomes, r.filter.PIDs, r.filter.Paths}
		purpose = []any{"replay", r.out.format(), fmt.Sprint(filters...)}
	}
	ctx, stop := interruptible()
	defer stop()
	opts, err := r.follow.options(r.runs, names, purpose)
	if err != nil {
		return err
	}
	follower, err := following.NewReplay(opts)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(os.Stdout)
	outcome, err := follower.Run(ctx, &r.filter, func(steps timeline.Steps) error { return r.writeSteps(w, steps, timeline.ManyRuns) }, w.Flush)
	if err != nil || len(names) == 0 {
		return err
	}
	if !outcome.Whole {
		return exitWith(status.Inconclusive)
	}
	chosen, err := afterwards(opts, outcome)
	return cmp.Or(err, shown(chosen))
}

func (c *complianceCommand) followRuns(names []string) error {
	if format := c.out.format(); format != "table" && format != "json" {
		return fmt.Errorf("--follow writes table or json, not %s", format)
	}
	by, err := c.by.options(c.runs.app)
	if err != nil {
		return err
	}
	by.AsOf = c.by.asOf // a waiver may expire while a service is followed
	ctx, stop := interruptible()
	defer stop()
	opts, err := c.follow.options(c.runs, names, c.purpose(names))
	if err != nil {
		return err
	}
	var sender *deliver.Sender
	if c.to.named() {
		if sender, err = c.to.open(say); err != nil {
			return err
		}
	}
	judge, err := following.NewJudge(opts, by)
	if err != nil {
		return err
	}
	outcome, told, err := judge.Run(ctx, c.print, sender)
	if err != nil {
		return err
	}
	if len(names) == 0 || !outcome.Whole {
		return exitWith(told)
	}
	chosen, err := afterwards(opts, outcome)
	if err != nil {
		return err
	}
	result := chosen.Compliance(by)
	say("the recording has ended: %s", result.Status)
	return exitWith(result.Status)
}

// purpose is nil for runs that are named, which are told from their start each time unless that would post them again.
func (c *complianceCommand) purpose(names []string) []any {
	if len(names) > 0 && !c.to.named() {
		return nil
	}
	var project string
	if site, err := c.runs.app.site(); err == nil {
		project = site.Project
	}
	return []any{"compliance", c.out.format(), project, filepath.Clean(c.by.file), c.to.webhooks, c.to.collectors}
}

func (c *complianceCommand) print(n compliance.Notice) error {
	if c.out.format() == "json" {
		return render.JSONLine(os.Stdout, n)
	}
	_, err := fmt.Println(n.Time.UTC().Format("2006-01-02 15:04:05.000"), render.Text(n.Host), render.Text(n.Run()), render.Text(n.String()))
	return err
}
