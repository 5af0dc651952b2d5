package main

import (
	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newVerdicts(a *app) *cobra.Command {
	var out output
	var by policyFlags
	cmd := &cobra.Command{
		Use:   "verdicts [RUNS]",
		Short: "Say whether each recorded case holds",
		Long: `Say whether each recorded case holds, from its run and the policy. With no run named, take each
case's latest run on each host, and for each set of labels, of the checked-out code.
A case that was planned and never recorded, or whose code has changed since, is then inconclusive.`,
	}
	by.bind(cmd)
	out.bind(cmd, reportFormats...)
	return a.judgeRuns(cmd, selection.JudgeCases, &by, func(chosen selection.Chosen, opts compliance.Options) error {
		result := verdicts.Project(chosen.Cases(), verdicts.Options{Latest: !chosen.Named, Policies: opts.Policies, AsOf: opts.AsOf})
		if passedOver := len(chosen.Runs) - result.RunCount(); passedOver > 0 {
			say("left out %s that a later run of its case replaced, or that no case made", render.Count(passedOver, "run"))
		}
		return out.answer(result.Document())
	})
}

var reportFormats = []string{"table", "json", "markdown", "junit", "sarif"}
