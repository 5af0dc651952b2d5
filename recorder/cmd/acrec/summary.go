package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/summary"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newSummary(a *app) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "summary [RUNS]",
		Short: "Say on one screen what a run did",
		Long: `Say what the last run did, or each run named: secrets read, the last test result,
hosts, commands, files changed and denials, each with its program and role. It needs no policy.

Exits 3 if a run is incomplete, damaged, or not sealed by a trusted key.`,
	}
	out.bind(cmd, "table", "json")
	return a.onRuns(cmd, selection.Last, func(chosen selection.Chosen) error {
		var all []summary.Summary
		for _, run := range chosen.Runs {
			all = append(all, summary.Project(run))
		}
		return cmp.Or(out.print(summary.Document(all...)), exitWith(chosen.Wholeness()))
	})
}
