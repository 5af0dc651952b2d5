package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newVerify(a *app) *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "verify [RUNS]",
		Short: "Check that runs are whole, and sealed by a trusted key",
		Long: `Check every byte of each run against its seal, and the seal against the trusted keys.
Of a series, check that each segment goes on from the one before, and that none is missing.
Exits 3 if a run is damaged, untrusted, incomplete, interrupted or still live, or if there is no run.`,
	}
	out.bind(cmd, "table", "json")
	return a.onRuns(cmd, selection.All, func(chosen selection.Chosen) error {
		return out.answer(verifiedDocument(chosen.Wholeness(), chosen.Stored))
	})
}

// verifiedDocument has lines, not a table: a key must stay in one piece to be copied.
func verifiedDocument(answer status.Status, runs []event.Run) render.Document {
	var lines []string
	for _, run := range runs {
		lines = append(lines, run.Start.ID+"  "+cmp.Or(selection.Flaw(run), "ok: "+render.Count(run.Count, "event")+", sealed by "+run.Signer))
	}
	doc := linesDocument(verifiedRuns{listRuns(runs).Runs, answer}, lines...)
	doc.Status = answer
	return doc
}

type verifiedRuns struct {
	Runs   []listedRun   `json:"runs"`
	Status status.Status `json:"status"`
}
