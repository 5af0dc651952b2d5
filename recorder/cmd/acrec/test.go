package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder/internal/caserun"
	"github.com/acrec/acrec/recorder/internal/selection"
)

type test struct {
	caseRecorder
	repeat   int
	pattern  string
	shard    selection.Shard
	at       string
	prove    bool
	coverage coverage
	out      output
}

func newTest(a *app) *cobra.Command {
	t := test{caseRecorder: caseRecorder{app: a, remote: new(remote)}}
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Record case files, and say whether each case holds",
		Long: `Record case files, or the *.case.yaml beneath folders (by default the current one), each
in a fresh workspace. Then print the verdicts, and exit by them.`,
		Example: `  acrec test cases/
  acrec test --jobs 4 --repeat 10 --case 'export*' cases/
  acrec test --prove cases/`,
		RunE: t.run,
	}
	flags := cmd.Flags()
	flags.IntVarP(&t.jobs, "jobs", "j", 1, "run this `many` cases at once")
	flags.IntVar(&t.repeat, "repeat", 1, "run each case this `many` times, and report those that vary as flaky")
	flags.StringVar(&t.pattern, "case", "", "only the cases whose names match this `glob`")
	flags.Func("shard", "only part `I/N` of the cases", t.shard.Set)
	flags.StringVar(&t.at, "at", "", "run today's cases against this git `revision`, which becomes ${project}")
	flags.BoolVar(&t.prove, "prove", false, "first run each fix's cases at its \"before\" revision, and also judge fix coverage")
	flags.BoolVar(&t.keep, "keep", false, "leave the workspaces in place")
	labelsFlag(cmd, &t.opts.Labels, "label the runs with `K=V`")
	monitorFlag(cmd, &t.opts.Monitor)
	flags.BoolVar(&t.confined, "sandbox", false, "confine every case, as its own sandbox key would")
	sandboxFlags(cmd, &t.limits)
	t.coverage.bind(cmd)
	t.remote.bind(cmd)
	t.out.bind(cmd, reportFormats...)
	cmd.MarkFlagsMutuallyExclusive("prove", "at")
	cmd.MarkFlagsMutuallyExclusive("prove", "shard")
	return cmd
}

const maxRepeats = 10_000

func (t *test) checkFlags(cmd *cobra.Command) error {
	switch flags := cmd.Flags(); {
	case t.jobs < 1:
		return errors.New("--jobs must be at least 1")
	case t.repeat < 1 || t.repeat > maxRepeats:
		return errors.New("--repeat must be from 1 to 10,000")
	case !t.prove && (flags.Changed("min") || flags.Changed("fixes")):
		return errors.New("--min and --fixes go with --prove")
	}
	return nil
}

func (t *test) run(cmd *cobra.Command, paths []string) error {
	if err := t.checkFlags(cmd); err != nil {
		return err
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	all, err := t.load(paths)
	if err == nil {
		all, err = selection.Cases(all, t.pattern, t.shard)
	}
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	if t.prove {
		return t.proveFixes(ctx, all)
	}
	result, err := t.judgeAt(ctx, t.at, all)
	if err != nil {
		return err
	}
	return t.finish(&result, result.Status, result.Summary())
}

func (t *test) finish(r report, s status.Status, summary string) error {
	if err := writeReport(&t.out, "verdicts", r); err != nil {
		return err
	}
	if t.out.path != "" && t.out.path != "-" {
		say("%s", summary)
	}
	return exitWith(s)
}

// judgeAt records and judges cases at a revision, or else in the project as it is.
func (t *test) judgeAt(ctx context.Context, revision string, all []*cases.Case) (result verdicts.Result, err error) {
	runner := t.runner()
	if revision != "" {
		if runner.Checkout, err = caserun.CheckOut(t.opts.Site.Project, revision); err != nil {
			return result, err
		}
		defer t.release(runner.Checkout)
	}
	all = slices.Repeat(all, t.repeat)
	runs, err := t.record(ctx, runner, all)
	if err != nil && ctx.Err() == nil {
		return result, err
	}
	result = verdicts.Project(runs, verdicts.Options{})
	if len(runs) < len(all) {
		result.Status = status.Worst(result.Status, status.Inconclusive)
		result.Reason = fmt.Sprintf("interrupted after %d of %s", len(runs), render.Count(len(all), "run"))
	}
	return result, nil
}

func (t *test) release(checkout *caserun.Checkout) {
	if t.keep {
		say("kept the worktree %s; remove it with `git worktree remove`", checkout.Dir)
	} else if err := checkout.Close(); err != nil {
		say("the worktree %s could not be removed: %v", checkout.Dir, err)
	}
}
