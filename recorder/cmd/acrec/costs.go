package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/costs"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newCosts(a *app) *cobra.Command {
	var chosen choice
	var out output
	cmd := &cobra.Command{
		Use:   "costs [RUNS]",
		Short: "Sum what adversarial runs cost and found, by model and by ticket",
		RunE: func(_ *cobra.Command, args []string) error {
			runs, err := chosen.load(args)
			if err != nil {
				return err
			}
			result := costs.Project(runs)
			if chosen.missing != "" {
				result.Status = status.Inconclusive
			}
			if err := out.write(func(w io.Writer) error { return writeCosts(w, out.format(), result) }); err != nil {
				return err
			}
			return exitWith(result.Status)
		},
	}
	chosen.bind(cmd, a, selection.All)
	out.bind(cmd, "table", "json", "markdown", "csv")
	return cmd
}

func writeCosts(w io.Writer, format string, result costs.Result) error {
	switch format {
	case "json":
		return render.JSON(w, result)
	case "markdown":
		return result.WriteMarkdown(w)
	case "csv":
		return result.WriteCSV(w)
	default:
		return result.WriteTable(w)
	}
}
