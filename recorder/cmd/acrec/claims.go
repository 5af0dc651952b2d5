package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/claims"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newClaims(a *app) *cobra.Command {
	var out output
	var by policyFlags
	var effects string
	cmd := &cobra.Command{
		Use:   "claims [RUNS]",
		Short: "List each logged call or request, with what it really did",
		Long: `List each tool call or request in the program's own log, with what the kernel saw it do,
then what the log left out or got wrong. ` + "`acrec project compliance`" + ` judges those.

Exits 3 if there is no log, or if a gap keeps the list from being whole.`,
		Example: `  acrec project claims last
  acrec project claims last --effects all --format json`,
	}
	out.bind(cmd, "table", "json", "csv")
	cmd.Flags().StringVar(&by.file, "policy", "", "take audit.startup from this policy `file` (default: as for compliance)")
	oneOfFlag(cmd, &effects, "effects", "the `kind` of effects to show", "notable", "all")
	return a.judgeRuns(cmd, selection.JudgeRuns, &by, func(chosen selection.Chosen, opts compliance.Options) error {
		collectSooner()
		result := claims.Project(chosen.Runs, claims.Options{Policies: opts.Policies, AllEffects: effects == "all"})
		err := out.print(result.Document())
		if !result.Whole {
			return cmp.Or(err, exitWith(status.Inconclusive))
		}
		return cmp.Or(err, shown(chosen))
	})
}
