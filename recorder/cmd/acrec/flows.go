package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func init() { projections = append(projections, newFlows) }

func newFlows(a *app) *cobra.Command {
	var chosen choice
	var out output
	var opts flows.Options
	var by judging
	cmd := &cobra.Command{
		Use:   "flows [RUNS]",
		Short: "Join each connection's two ends, and show what the server did for it",
		Long: `Join each TCP connect with its accept, in any of the runs, and estimate from them how far
the hosts' clocks differ. With --policy, mark what a server did that is forbidden, and exit 1.`,
		Example: `  acrec project flows client.acrec server.acrec --policy acrec.policy.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			runs, err := chosen.load(args)
			if err == nil && cmd.Flags().Changed("policy") {
				opts.Forbidden, err = forbiddenBy(a, &by, runs)
			}
			if err != nil {
				return err
			}
			result := flows.Project(runs, opts)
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

// forbiddenBy returns a function that names the rule of the finding that an event proves.
func forbiddenBy(a *app, by *judging, runs []event.Run) (func(*event.Run, *event.Event) string, error) {
	opts, err := by.options(a)
	if err != nil {
		return nil, err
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
	for _, f := range compliance.Project(runs, opts).Findings {
		rules[finding{f.Run, f.ID, f.Attempt}] = string(f.Rule)
	}
	return func(run *event.Run, e *event.Event) (rule string) {
		for _, f := range proves[place{run.Start.Host, run.Start.ID, e.Seq}] {
			rule = cmp.Or(rule, rules[f])
		}
		return rule
	}, nil
}
