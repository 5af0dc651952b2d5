package main

import (
	"errors"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

type prune struct {
	age       time.Duration
	retention selection.Retention
	fixes     string
	dryRun    bool
	out       output
}

func newPrune(a *app) *cobra.Command {
	var p prune
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE | --keep N",
		Short: "Delete old runs",
		Long: `Delete the runs that are older than an age, or all but the newest few. Given both, a run goes
only if both say so. Live runs stay. So do those that the state of a fix rests on, and those
without which the checked-out code would pass when it should not. A series loses only its
oldest segments, and a signed note tells readers that they are not missing.`,
		Example: "  acrec prune --older-than 30d --keep 100 --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("older-than") && !cmd.Flags().Changed("keep") {
				return errors.New("say which runs to delete, with --older-than AGE or --keep N")
			}
			site, err := a.site()
			if err != nil {
				return err
			}
			return p.run(site)
		},
	}
	durationFlag(cmd, &p.age, "older-than", "delete the runs older than this `age`, like 30d")
	cmd.Flags().UintVar(&p.retention.Newest, "keep", 0, "keep this `number` of the newest runs")
	cmd.Flags().BoolVar(&p.dryRun, "dry-run", false, "only list what would be deleted")
	cmd.Flags().StringVar(&p.fixes, "fixes", "", "the `file` that lists the fixes (default acrec.fixes.yaml)")
	p.out.bind(cmd, "table", "json")
	return cmd
}

func (p *prune) run(site *recorder.Site) (err error) {
	keep := p.retention
	keep.Since, keep.Checkout = event.At(time.Now().Add(-p.age)), site.Revision()
	keep.Fixes, err = site.Fixes(p.fixes)
	if noFixes := errors.Is(err, fs.ErrNotExist) && p.fixes == ""; err != nil && !noFixes {
		return err
	}
	pruned, err := keep.Plan(site)
	verb := "would delete"
	if err == nil && !p.dryRun {
		verb, err = "deleted", pruned.Delete(site)
	}
	if err != nil {
		return err
	}
	err = p.out.print(runsDocument(pruned.Expired, false))
	say("%s %s", verb, render.Count(len(pruned.Expired), "run"))
	if pruned.Proofs > 0 {
		say("kept %s that fix coverage rests on", render.Count(pruned.Proofs, "old run"))
	}
	if pruned.Failures > 0 {
		say("kept %s that the result of the checked-out code rests on", render.Count(pruned.Failures, "old run"))
	}
	return err
}
