package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newFlows(a *app) *cobra.Command {
	var chosen choice
	var out output
	var opts flows.Options
	var by judging
	cmd := &cobra.Command{
		Use:   "flows [RUNS]",
		Short: "Join each connection's two ends, and show what the server did for it",
		Long: `Join each TCP connect with its accept, in any of the runs, and estimate from them how far
the hosts' clocks differ. With --policy, also judge the runs and mark the forbidden effects.`,
		Example: `  acrec project flows client.acrec server.acrec --policy acrec.policy.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			runs, err := chosen.load(args)
			if err != nil {
				return err
			}
			judged := status.Pass
			if cmd.Flags().Changed("policy") {
				if opts.Forbidden, judged, err = forbiddenBy(a, &by, runs); err != nil {
					return err
				}
			}
			result := flows.Project(runs, opts)
			// An effect that could not be tied to a connection is no less forbidden.
			if worst := status.Worst(result.Status, judged); worst != result.Status {
				say("the policy's answer is %s, for a reason outside these connections; `acrec project compliance` gives it", judged)
				result.Status = worst
			}
			return cmp.Or(out.write(func(w io.Writer) error {
				if out.format() == "json" {
					return render.JSON(w, result)
				}
				return result.WriteTable(w)
			}), exitWith(result.Status))
		},
	}
	chosen.bind(cmd, a, selection.Current)
	out.bind(cmd, "table", "json")
	cmd.Flags().StringVar(&by.file, "policy", "", "mark the effects that the policy in this `file` forbids")
	durationFlag(cmd, &opts.MaxSkew, "max-skew", "the longest `time` by which two hosts' clocks may differ (default 15m)")
	return cmd
}

// forbiddenBy returns a function that names the rule of the finding that an event
// proves, and the policy's answer for the runs as a whole.
func forbiddenBy(a *app, by *judging, runs []event.Run) (func(*event.Run, *event.Event) string, status.Status, error) {
	opts, err := by.options(a)
	if err != nil {
		return nil, "", err
	}
	type finding struct {
		run, id string
		attempt bool
	}
	type place struct {
		host, run string
		seq       uint64
	}
	proves, rules := map[place][]finding{}, map[finding]string{}
	opts.Each = func(run *event.RunStart, seq uint64, f *compliance.Finding) {
		at := place{run.Host, run.ID, seq}
		proves[at] = append(proves[at], finding{f.Run, f.ID, f.Attempt})
	}
	result := compliance.Project(runs, opts)
	for _, f := range result.Findings {
		rules[finding{f.Run, f.ID, f.Attempt}] = string(f.Rule)
	}
	return func(run *event.Run, e *event.Event) (rule string) {
		for _, f := range proves[place{run.Start.Host, run.Start.ID, e.Seq}] {
			rule = cmp.Or(rule, rules[f])
		}
		return rule
	}, result.Status, nil
}
