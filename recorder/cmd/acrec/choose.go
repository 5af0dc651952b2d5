package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
	"github.com/acrec/acrec/recorder/internal/transfer"
)

// choice is the RUNS arguments of a command, and the flags that go with them.
type choice struct {
	app *app
	selection.Request
	hub transfer.Hub
	// listsGaps means that the command's own output gives the gaps of its runs.
	listsGaps bool
}

// onRuns makes a command work on the runs that its arguments choose. Call it
// once the command has its own flags.
func (a *app) onRuns(cmd *cobra.Command, mode selection.Mode, work func(selection.Chosen) error) *cobra.Command {
	c := a.choice(cmd, mode)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		chosen, err := c.load(args)
		if err != nil {
			return err
		}
		return work(chosen)
	}
	return cmd
}

// judgeRuns is onRuns for a command that also reads a policy.
func (a *app) judgeRuns(cmd *cobra.Command, mode selection.Mode, by *policyFlags, judge func(selection.Chosen, compliance.Options) error) *cobra.Command {
	return a.onRuns(cmd, mode, func(chosen selection.Chosen) error {
		opts, err := by.options(a)
		if err != nil {
			return err
		}
		return judge(chosen, opts)
	})
}

// choice adds the flags that choose runs.
func (a *app) choice(cmd *cobra.Command, mode selection.Mode) *choice {
	c := &choice{app: a, listsGaps: slices.Contains([]string{"compliance", "claims", "flows", "summary"}, cmd.Name())}
	c.Mode = mode
	flags := cmd.Flags()
	flags.Var(&c.Case, "case", "only runs of cases that match this `glob`")
	labelsFlag(cmd, &c.Labels, "only runs with the label `K=V`")
	flags.StringVar(&c.Host, "host", "", "only runs made on the machine of this `name`")
	flags.StringVar(&c.Rev, "rev", "", "take the runs that began or ended at this git `revision`")
	flags.Func("since", "take the runs of any commit from this `time` on: an age like 7d, or a date", func(text string) (err error) {
		c.Since, _, err = parsePast(text)
		return err
	})
	if flags.Lookup("until") == nil { // replay has one of its own, for events
		flags.Func("until", "take the runs of any commit up to this `time`", func(text string) (err error) {
			_, c.Until, err = parsePast(text)
			return err
		})
	}
	flags.BoolVar(&c.Every, "all", false, "take every run, of every commit, in place of naming some")
	flags.BoolVar(&c.Sealed, "sealed", false, "leave out what is still being recorded, such as a service's newest segment")
	flags.StringArrayVar(&c.Require, "require", nil, "be inconclusive unless there is a run for each value in `K=V1,V2`; K is a label, or host for machines")
	flags.StringArrayVar(&c.Trust, "trust", nil, "also accept runs sealed by this public `key`, or by the keys in this file; \"any\" accepts all")
	hubFlags(cmd, &c.hub)
	cmd.ValidArgsFunction = c.completeRuns
	cmd.Long = cmp.Or(cmd.Long, cmd.Short+".") + "\n\nName a run by its id or the start of it, by \"last\", or by a run file or an export.\nseries:ID names all the segments of a long recording. `acrec runs` lists the ids."
	return c
}

func hubFlags(cmd *cobra.Command, hub *transfer.Hub) {
	hub.Say = say
	cmd.Flags().StringVar(&hub.Addresses, "hub", "", "`address` of a hub, like nats://HOST:4222; put commas between a cluster's nodes")
	cmd.Flags().StringVar(&hub.Creds, "creds", "", "this machine's credentials `file` for the hub")
}

// open completes the request.
func (c *choice) open(names []string) (*recorder.Site, error) {
	c.Names = names
	site, err := c.app.site()
	if err == nil && c.hub.Named() {
		c.Hub, err = c.hub.Connect(site)
	}
	return site, err
}

func (c *choice) load(names []string) (selection.Chosen, error) {
	site, err := c.open(names)
	if err != nil {
		return selection.Chosen{}, err
	}
	return c.choose(site)
}

// choose also says which runs were left out, or are missing.
func (c *choice) choose(site *recorder.Site) (selection.Chosen, error) {
	chosen, err := c.Choose(site)
	if err != nil {
		return chosen, err
	}
	sayChosen(chosen)
	switch {
	case len(chosen.Cases()) > 0:
	case len(chosen.LeftOut) > 0 || c.Hub != nil:
		say("no run matches; `acrec runs`, with no filter, lists them all")
	default: // in another project's folder, the store is another one
		say("no run is stored in %s; `acrec record -- COMMAND` makes one", site.Store.Dir())
	}
	if isListed := c.listsGaps && len(chosen.Runs) > 0; chosen.Missing != "" && !isListed {
		say("%s", chosen.Missing)
	}
	reading.watch(chosen.Runs)
	return chosen, nil
}

// sayChosen says which runs were fetched from the daemon, and which were left out.
func sayChosen(chosen selection.Chosen) {
	if n := len(chosen.Restored); n > 0 {
		say("the store lacked the daemon's copy of %s, now fetched: %s", render.Count(n, "run"), render.Shorten(strings.Join(chosen.Restored, " "), 200))
	}
	if len(chosen.LeftOut) > 0 {
		say("%s", chosen.LeftOut)
	}
}

// shown ends a command that shows runs without judging them. It warns of each
// that is not whole, so that a part is never taken for all.
func shown(chosen selection.Chosen) error {
	for _, run := range chosen.Runs {
		if flaw := selection.Flaw(run); flaw != "" {
			say("run %s is %s", run.Start.ID, flaw)
		}
	}
	return exitWith(chosen.Wholeness())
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
