package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/timeline"
	"github.com/acrec/acrec/recorder/internal/selection"
)

type replay struct {
	runs   *choice
	out    output
	filter timeline.Filter
	tree   bool
	follow followFlags
}

func newReplay(a *app) *cobra.Command {
	var r replay
	cmd := &cobra.Command{
		Use:   "replay [RUNS]",
		Short: "Print a run's events in time order",
		Long: `Print the events of the last run, or of the runs named, in time order.
CSV and Parquet have one run after another.
Exits 3 if a run is incomplete, damaged, or not sealed by a trusted key.`,
		Example: `  acrec replay last --tree
  acrec replay --kind file --outcome denied
  acrec replay --path '**/.ssh/**' --format json
  acrec replay --since 30d --output events.parquet`,
		RunE: func(_ *cobra.Command, args []string) error { return r.run(args) },
	}
	r.out.bind(cmd, "table", "json", "csv", "parquet")
	listFlag(cmd, &r.filter.Kinds, "kind", "only events of these `kinds`, like exec,file,net,privilege,claim,gap")
	listFlag(cmd, &r.filter.Sources, "source", "only events from these `witnesses`: runner, kernel, app, recorder")
	listFlag(cmd, &r.filter.Ops, "op", "only these `operations`, like open,rename,connect")
	listFlag(cmd, &r.filter.Outcomes, "outcome", "only these `outcomes`: ok, denied, failed, pending, unknown")
	flags := cmd.Flags()
	flags.Int32SliceVar(&r.filter.PIDs, "pid", nil, "only events of the processes with these `ids`")
	flags.Lookup("pid").DefValue = "" // or the help says "(default [])"
	flags.StringArrayVar(&r.filter.Paths, "path", nil, "only paths that match this `glob`, or lie in this folder; relative to the workspace")
	flags.Func("from", "only events from this `time` on: 1.5s into the run, or RFC 3339", func(s string) error { return r.filter.From.UnmarshalText([]byte(s)) })
	flags.Func("until", "only events up to this `time`", func(s string) error { return r.filter.Until.UnmarshalText([]byte(s)) })
	flags.BoolVar(&r.tree, "tree", false, "draw the process tree; with a filter, put its events under their processes")
	r.follow.bind(cmd, "show the events of live and new runs as they are stored")
	r.runs = a.choice(cmd, selection.Last)
	cmd.MarkFlagsMutuallyExclusive("tree", "follow")
	complete(cmd, "kind", "fork", "exec", "exit", "file", "net", "privilege", "claim", "check", "step", "gap", "note")
	complete(cmd, "outcome", "ok", "denied", "failed", "pending", "unknown")
	return cmd
}

func (r *replay) run(args []string) error {
	if err := r.filter.Check(); err != nil {
		return fmt.Errorf("--path: %w", err)
	}
	if err := r.follow.check(); err != nil {
		return err
	}
	if err := r.checkTable(); err != nil {
		return err
	}
	if r.follow.on {
		return r.followRuns(args)
	}
	chosen, err := r.runs.load(args)
	if err == nil && len(chosen.Runs) > 0 {
		if tableWriters[r.out.format()] != nil {
			err = r.writeTable(chosen.Runs)
		} else {
			err = r.out.write(func(w io.Writer) error { return r.write(w, chosen.Runs) })
		}
	}
	if err != nil {
		return err
	}
	return shown(chosen)
}

func (r *replay) write(w io.Writer, runs []event.Run) error {
	switch {
	case r.tree:
		return r.writeTrees(w, runs)
	case len(runs) == 1:
		return r.writeEvents(w, timeline.Merge(runs), timeline.OneRun)
	default:
		return r.writeEvents(w, timeline.Merge(flows.Align(runs)), timeline.ManyRuns)
	}
}

func (r *replay) writeEvents(w io.Writer, events timeline.Events, layout timeline.Layout) error {
	return r.writeSteps(w, r.filter.Select(events), layout)
}

func (r *replay) writeSteps(w io.Writer, steps timeline.Steps, layout timeline.Layout) error {
	if r.out.format() == "json" {
		return timeline.WriteJSON(w, steps)
	}
	return timeline.WriteLines(w, steps, layout)
}

func (r *replay) writeTrees(w io.Writer, runs []event.Run) error {
	for _, run := range runs {
		var err error
		if tree := timeline.NewTree(&run, &r.filter); r.out.format() == "json" {
			err = render.JSONLine(w, tree)
		} else {
			err = tree.WriteTable(w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
