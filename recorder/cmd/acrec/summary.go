package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/summary"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newSummary(a *app) *cobra.Command {
	var chosen choice
	var out output
	cmd := &cobra.Command{
		Use:   "summary [RUNS]",
		Short: "Say on one screen what a run did",
		Long: `Say what the last run did, or each run named: commands, files changed, reads outside the
workspace, hosts and denials. It needs no policy. Exits 3 if a run is not whole and authentic.`,
		RunE: func(_ *cobra.Command, args []string) error {
			runs, err := chosen.load(args)
			if err != nil {
				return err
			}
			var all []summary.Summary
			for _, run := range runs {
				all = append(all, summary.Project(run))
			}
			return cmp.Or(out.write(func(w io.Writer) error { return writeSummaries(w, out.format(), all) }), exitWith(chosen.wholeness(runs)))
		},
	}
	chosen.bind(cmd, a, selection.Last)
	out.bind(cmd, "table", "json")
	return cmd
}

func writeSummaries(w io.Writer, format string, all []summary.Summary) error {
	if format == "json" {
		return render.JSON(w, struct {
			Runs []summary.Summary `json:"runs"`
		}{all})
	}
	for i, s := range all {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := s.WriteTable(w); err != nil {
			return err
		}
	}
	return nil
}
