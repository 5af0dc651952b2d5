package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/explain"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newExplain(a *app) *cobra.Command {
	var runs *choice
	var by policyFlags
	var out output
	cmd := &cobra.Command{
		Use:   "explain FINDING [RUNS]",
		Short: "Say who caused a finding, since when, and how to accept it",
		Long: `Explain a finding, given its id or the start of it: the policy's line, the processes that led
to it, the logged call that caused it, the events around it, the first run that showed it, and the
edit or waiver that would accept it.`,
		Example: `  acrec project compliance   # shows each finding's id
  acrec explain f693b0ee`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a finding by the id that `acrec project compliance` shows")
			}
			opts, err := by.options(a)
			if err != nil {
				return err
			}
			chosen, err := runs.load(args[1:])
			if err != nil || len(chosen.Runs) == 0 {
				return cmp.Or(err, exitWith(status.Inconclusive))
			}
			explanation, err := explain.Project(args[0], chosen.Runs, opts)
			if err != nil {
				return err
			}
			return out.print(explanation.Document())
		},
	}
	runs = a.choice(cmd, selection.All)
	by.bind(cmd)
	out.bind(cmd, "table", "json")
	return cmd
}
