package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder/internal/selection"
	"github.com/acrec/acrec/recorder/internal/suite"
	"github.com/acrec/acrec/recorder/internal/transfer"
)

type test struct {
	app      *app
	suite    suite.Suite
	hub      transfer.Hub
	pattern  selection.CasePattern
	shard    selection.Shard
	at       string
	prove    bool
	coverage coverage
	out      output
}

func newTest(a *app) *cobra.Command {
	t := &test{app: a}
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Record case files, and say whether each case holds",
		Long: `Record case files, or the *.case.yaml beneath folders (by default the current one), each
in a fresh workspace. Then print the verdicts, and exit by them.

--fixes and --min go with --prove.`,
		Example: `  acrec test cases/
  acrec test --jobs 4 --repeat 10 --case 'export*' cases/
  acrec test --prove cases/`,
		RunE: t.run,
	}
	t.bind(cmd)
	return cmd
}

func (t *test) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	caseFlags(cmd, &t.suite.Runner, 1)
	flags.IntVar(&t.suite.Repeat, "repeat", 1, "run each case this `number` of times, and report those that vary as flaky")
	flags.Var(&t.pattern, "case", "only the cases whose names match this `glob`")
	flags.Func("shard", "record only part `I/N` of the cases: every Nth, starting with the Ith", t.shard.Set)
	flags.StringVar(&t.at, "at", "", "run today's cases against this git `revision`, which becomes ${project}")
	flags.BoolVar(&t.prove, "prove", false, "first run each fix's cases at its \"before\" revision, and also judge fix coverage")
	flags.BoolVar(&t.suite.Runner.ConfineAll, "sandbox", false, "confine every case, as its own sandbox key would")
	sandboxFlags(cmd, &t.suite.Runner.Sandbox)
	t.coverage.bind(cmd)
	hubFlags(cmd, &t.hub)
	t.out.bind(cmd, reportFormats...)
	cmd.MarkFlagsMutuallyExclusive("prove", "at")
	cmd.MarkFlagsMutuallyExclusive("prove", "shard")
}

const maxRepeats = 10_000

func (t *test) load(paths []string) error {
	switch {
	case t.suite.Repeat < 1 || t.suite.Repeat > maxRepeats:
		return errors.New("--repeat must be from 1 to 10,000")
	case !t.prove && t.coverage != (coverage{}):
		return errors.New("--min and --fixes go with --prove")
	case len(paths) == 0:
		paths = []string{"."}
	}
	if err := t.app.equip(&t.suite.Runner, &t.hub); err != nil {
		return err
	}
	judged, err := new(policyFlags).options(t.app)
	if err != nil {
		return err
	}
	t.suite.Say, t.suite.Judging = say, verdicts.Options{Policies: judged.Policies, AsOf: judged.AsOf}
	if err := t.suite.Load(paths); err != nil {
		return err
	}
	t.suite.Cases, err = selection.Cases(t.suite.Cases, t.pattern, t.shard)
	return err
}

func (t *test) run(_ *cobra.Command, paths []string) error {
	if err := t.load(paths); err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	if t.prove {
		return t.proveFixes(ctx)
	}
	result, err := t.suite.Judge(ctx, t.at)
	if err != nil {
		return err
	}
	return t.out.answer(result.Document())
}

func (t *test) proveFixes(ctx context.Context) error {
	opts, err := t.coverage.options(t.app)
	if err != nil {
		return err
	}
	proof, err := t.suite.Prove(ctx, opts)
	if err != nil {
		return err
	}
	return t.out.answer(proof.Document())
}
