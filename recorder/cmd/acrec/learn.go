package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/learn"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder/internal/outfile"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newLearn(a *app) *cobra.Command {
	var out output
	var force bool
	cmd := &cobra.Command{
		Use:   "learn [RUNS]",
		Short: "Write a policy that allows only what some runs did",
		Long: `Print a policy that allows each role what it did in the runs, and nothing else.
Read it before you use it.

Exits as the runs are judged by it: 1 if they did what no policy allows, 3 if evidence is missing.`,
		Example: "  acrec learn last --output acrec.policy.yaml",
	}
	cmd.Flags().StringVarP(&out.path, "output", "o", "", "write the policy to this `file`")
	cmd.Flags().BoolVar(&force, "force", false, "let --output replace a file that differs")
	return a.onRuns(cmd, selection.JudgeRuns, func(chosen selection.Chosen) error {
		if len(chosen.Runs) == 0 {
			return exitWith(status.Inconclusive)
		}
		result, err := learn.Project(chosen.Runs)
		if err != nil {
			return err
		}
		warnOfLearned(result)
		return cmp.Or(writeLearned(&out, result.Policy, force), exitWith(result.Judged.Status))
	})
}

func writeLearned(out *output, policy string, force bool) error {
	if force || out.isStdout() {
		return out.write(rawDocument(nil, policy).Raw)
	}
	err := outfile.Create(out.path, []byte(policy))
	if errors.Is(err, outfile.ErrDiffers) {
		return fmt.Errorf("%w; name another file, or add --force", err)
	}
	return err
}

func warnOfLearned(result learn.Result) {
	for _, warning := range result.Warnings {
		say("%s", warning)
	}
	for _, f := range result.Judged.Findings[:min(len(result.Judged.Findings), 10)] {
		say("the runs still fail it: %s", f.Message)
	}
	for _, gap := range result.Judged.Gaps[:min(len(result.Judged.Gaps), 10)] {
		say("the policy may be incomplete: in run %s, %s", gap.Run, gap.Reason)
	}
}
