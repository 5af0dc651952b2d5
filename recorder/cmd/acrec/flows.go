package main

import (
	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newFlows(a *app) *cobra.Command {
	var out output
	var opts flows.Options
	var by policyFlags
	cmd := &cobra.Command{
		Use:   "flows [RUNS]",
		Short: "Join each connection's two ends, and show what the server did for it",
		Long: `Join each TCP connect with its accept, in any of the runs, and estimate from them how far
the hosts' clocks differ. With --policy, also judge the runs and mark the forbidden effects.

Exits 3 if evidence is missing. Only with --policy can it fail, and exit 1.`,
		Example: `  acrec project flows client.acrec server.acrec --policy acrec.policy.yaml`,
	}
	out.bind(cmd, "table", "json")
	cmd.Flags().StringVar(&by.file, "policy", "", "mark the effects that the policy in this `file` forbids")
	durationFlag(cmd, &opts.MaxSkew, "max-skew", "the longest `time` by which two hosts' clocks may differ (default 15m)")
	return a.onRuns(cmd, selection.JudgeRuns, func(chosen selection.Chosen) error {
		judged := status.Pass
		if by.file != "" {
			policies, err := by.options(a)
			if err != nil {
				return err
			}
			opts.Forbidden, judged = compliance.Forbidden(chosen.Runs, policies)
		}
		result := flows.Project(chosen.Runs, opts)
		// An effect that could not be tied to a connection is no less forbidden.
		if worst := status.Worst(result.Status, judged); worst != result.Status {
			say("the policy's answer is %s, for a reason outside these connections; `acrec project compliance` gives it", judged)
			result.Status = worst
		}
		return out.answer(result.Document())
	})
}
