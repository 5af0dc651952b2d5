package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/recorder/internal/selection"
	"github.com/acrec/acrec/recorder/internal/suite"
)

func newProjectMatrix(a *app) *cobra.Command {
	var report matrixReport
	cmd := &cobra.Command{
		Use:   "matrix [RUNS]",
		Short: "Draw the permission matrix again, from each cell's latest run",
		Long: `Draw the permission matrix again, from each cell's latest run on each host and for each set
of labels. A changed outcome exits 1, and a cell that is inconclusive or never ran exits 3.`,
	}
	report.bind(cmd)
	return a.onRuns(cmd, selection.JudgeCases, func(chosen selection.Chosen) error {
		expected, err := report.expected(a)
		if err != nil {
			return err
		}
		return report.write(matrix.Project(chosen.Cases(), expected))
	})
}

// matrixReport is the flags that `matrix` and `project matrix` share.
type matrixReport struct {
	expect  string
	out     output
	results output
}

func (r *matrixReport) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.expect, "expect", "baseline", "compare with baseline (the profile's), intended, or an earlier JSON result's `file`")
	cmd.Flags().StringVar(&r.results.path, "results", "", "also write this `file`, in the layout of unified-agent-sdk's results.json")
	r.results.chosen, r.results.formats = "json", []string{"json"}
	r.out.bind(cmd, "table", "json", "markdown", "junit")
}

func (r *matrixReport) expected(a *app) (matrix.Expected, error) {
	site, err := a.site()
	if err != nil {
		return matrix.Expected{}, err
	}
	return suite.Expected(site.Agents(), r.expect)
}

func (r *matrixReport) write(result matrix.Result) error {
	var err error
	if r.results.path != "" {
		err = r.results.print(result.Results())
	}
	return cmp.Or(err, r.out.answer(result.Document()))
}
