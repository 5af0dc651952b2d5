package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newVerify(a *app) *cobra.Command {
	var chosen choice
	var out output
	cmd := &cobra.Command{
		Use:   "verify [RUNS]",
		Short: "Check that runs are whole, and sealed by a trusted key",
		Long: `Check every byte of each run against its seal, and the seal against the trusted keys.
Exits 3 if a run is damaged, untrusted, interrupted or still live, or if there is no run.`,
		RunE: func(_ *cobra.Command, args []string) error {
			runs, err := chosen.load(args)
			if err != nil {
				return err
			}
			answer := chosen.wholeness(runs)
			return cmp.Or(out.write(func(w io.Writer) error { return writeVerified(w, out.format(), answer, runs) }), exitWith(answer))
		},
	}
	chosen.bind(cmd, a, selection.All)
	out.bind(cmd, "table", "json")
	return cmd
}

func writeVerified(w io.Writer, format string, answer status.Status, runs []event.Run) error {
	if format == "json" {
		return render.JSON(w, struct {
			Status status.Status `json:"status"`
			runList
		}{answer, listRuns(runs)})
	}
	// Lines, not a table: a key must stay in one piece to be copied.
	for _, run := range runs {
		result := cmp.Or(selection.Flaw(run), "ok: "+render.Count(run.Count, "event")+", sealed by "+run.Signer)
		if _, err := fmt.Fprintln(w, render.Text(run.Start.ID+"  "+result)); err != nil {
			return err
		}
	}
	return nil
}
