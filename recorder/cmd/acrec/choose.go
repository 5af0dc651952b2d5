package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// choice is the RUNS arguments of a command, and the flags that go with them.
type choice struct {
	app     *app
	query   selection.Query
	rev     string
	all     bool
	require []string
	trust   []string
	remote  remote
	// present, if set, picks the runs that can meet --require. Otherwise any can.
	present func([]event.Run) []event.Run
	// missing says which required runs the last load lacked.
	missing string
}

// bind adds the flags. byDefault says which runs to take when none is named.
func (c *choice) bind(cmd *cobra.Command, a *app, byDefault selection.Default) {
	c.app, c.query.Default = a, byDefault
	flags := cmd.Flags()
	flags.StringVar(&c.query.Case, "case", "", "only runs of cases that match this `glob`")
	labelsFlag(cmd, &c.query.Labels, "only runs with the label `K=V`")
	flags.StringVar(&c.query.Host, "host", "", "only runs made on the machine of this `name`")
	flags.StringVar(&c.rev, "rev", "", "only runs made at this git `revision`")
	flags.Func("since", "only runs younger than this `age`, like 2h or 7d", func(text string) error {
		age, err := parseDuration(text)
		c.query.Since = event.At(time.Now().Add(-age))
		return err
	})
	flags.BoolVar(&c.all, "all", false, "take every run, of every commit, in place of naming some")
	flags.StringArrayVar(&c.require, "require", nil, "be inconclusive unless there is a run for each value of the label `K=V1,V2`")
	flags.StringArrayVar(&c.trust, "trust", nil, "also accept runs sealed by this public `key`, or by the keys in this file; \"any\" accepts all")
	c.remote.bind(cmd)
	cmd.ValidArgsFunction = c.completeRuns
	cmd.Long = cmp.Or(cmd.Long, cmd.Short+".") + "\n\nA run is named by its id or the start of it, by \"last\", or by a run file or an export."
}

// bindCases is bind for a command that judges cases, and so must also be told of
// those that were planned and never recorded.
func (c *choice) bindCases(cmd *cobra.Command, a *app, byDefault selection.Default) {
	c.bind(cmd, a, byDefault)
	c.query.Planned = true
}

// list returns the chosen runs, oldest first, as their seals describe them.
func (c *choice) list(args []string) ([]archive.Entry, error) {
	if c.all && len(args) > 0 {
		return nil, errors.New("give --all, or name runs, but not both")
	}
	site, err := c.app.site()
	if err != nil {
		return nil, err
	}
	trust, err := site.Trust(c.trust)
	if err != nil {
		return nil, err
	}
	source, err := c.remote.source(site, selection.Local{Store: site.Store, Trust: trust})
	if err != nil {
		return nil, err
	}
	return c.queryAt(site, args).Select(source)
}

// queryAt turns the flags into a query, as they read at this site.
func (c *choice) queryAt(site *recorder.Site, args []string) selection.Query {
	query := c.query
	query.Names = args
	if c.all {
		query.Default = selection.All
	}
	if c.rev != "" {
		query.Commit = cmp.Or(runner.ResolveRevision(site.Project, c.rev), strings.ToLower(c.rev))
	}
	return query
}

// load returns the chosen runs, oldest first, each checked against its seal.
// If a required run is missing, each of the others carries a gap that says so.
func (c *choice) load(args []string) ([]event.Run, error) {
	entries, err := c.list(args)
	if err != nil {
		return nil, err
	}
	runs := make([]event.Run, len(entries))
	for i, entry := range entries {
		runs[i] = entry.Load()
	}
	if len(runs) == 0 {
		say("%s", c.whyNone())
	}
	present := runs
	if c.present != nil {
		present = c.present(runs)
	}
	if c.missing, err = selection.Missing(present, c.require); c.missing != "" {
		say("%s", c.missing)
		selection.Spoil(runs, c.missing)
	}
	reading.watch(runs)
	return runs, err
}

// whyNone tells an empty store from a choice that nothing fits. It names the
// store, since in another project's folder that is another one.
func (c *choice) whyNone() string {
	if site, err := c.app.site(); err == nil && !c.remote.wanted() {
		if entries, err := site.Store.List("", token.TrustAny); err == nil && len(entries) == 0 {
			return "no run is stored in " + site.Store.Dir() + "; `acrec record -- COMMAND` makes one"
		}
	}
	return "no run matches; `acrec runs`, with no filter, lists them all"
}

// wholeness passes if there are runs, all whole and authentic, and none that
// was required is missing.
func (c *choice) wholeness(runs []event.Run) status.Status {
	if len(runs) == 0 || c.missing != "" || slices.ContainsFunc(runs, func(run event.Run) bool { return selection.Flaw(run) != "" }) {
		return status.Inconclusive
	}
	return status.Pass
}

// shown ends a command that shows runs without judging them. It warns of each
// that is not whole, so that a part is never taken for all.
func (c *choice) shown(runs []event.Run) error {
	for _, run := range runs {
		if flaw := selection.Flaw(run); flaw != "" {
			say("run %s is %s", run.Start.ID, flaw)
		}
	}
	return exitWith(c.wholeness(runs))
}

func (c *choice) completeRuns(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var choices []cobra.Completion
	if strings.HasPrefix("last", prefix) {
		choices = append(choices, "last\tthe newest run")
	}
	if site, err := c.app.site(); err == nil {
		entries, _ := site.Store.List(prefix, token.TrustAny)
		for _, e := range entries {
			choices = append(choices, render.Text(e.Run.Start.ID)+"\t"+render.Text(render.Shorten(e.Run.Start.Case, 60)))
		}
	}
	return choices, cobra.ShellCompDirectiveDefault
}
