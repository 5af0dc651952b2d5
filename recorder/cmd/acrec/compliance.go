package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/recorder/internal/selection"
)

type complianceCommand struct {
	runs   *choice
	by     policyFlags
	out    output
	follow followFlags
	to     notifying
}

func newCompliance(a *app) *cobra.Command {
	var c complianceCommand
	cmd := &cobra.Command{
		Use:   "compliance [RUNS]",
		Short: "Judge runs against a policy",
		Long: `Judge runs against a policy: what was done that it forbids, what was tried and blocked,
and what cannot be known. With no run named, the runs of the checked-out code are judged.

Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive.`,
		Example: `  acrec project compliance last
  acrec project compliance --policy strict.yaml --output results.sarif
  acrec project compliance --follow --format json`,
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	c.by.bind(cmd)
	c.out.bind(cmd, "table", "json", "markdown", "sarif", "junit", "csv")
	c.follow.bind(cmd, "print each finding and gap of live and new runs as it happens")
	c.to.bind(cmd)
	c.runs = a.choice(cmd, selection.JudgeRuns)
	return cmd
}

func (c *complianceCommand) run(names []string) error {
	if c.follow.on {
		return c.followRuns(names)
	}
	if c.to.named() {
		return errors.New("--notify and --otlp need --follow")
	}
	if err := c.follow.check(); err != nil {
		return err
	}
	chosen, err := c.runs.load(names)
	if err != nil {
		return err
	}
	opts, err := c.by.options(c.runs.app)
	if err != nil {
		return err
	}
	return c.out.answer(chosen.Compliance(opts).Document())
}

// policyFlags are the flags of every command that holds runs against a policy.
type policyFlags struct {
	file string
	asOf time.Time
}

func (j *policyFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&j.file, "policy", "", "judge by this policy `file`, or by \"builtin\" (default: the case's own, then "+policy.FileName+", then builtin)")
	cmd.Flags().Func("as-of", "judge waivers on this `date` (default today, in UTC)", func(text string) (err error) {
		j.asOf, err = policy.ParseDay(text)
		return err
	})
}

// options reads the policy. Call it before recording, so that a broken policy
// stops the command from starting, and the command cannot change what judges it.
func (j *policyFlags) options(a *app) (compliance.Options, error) {
	site, err := a.site()
	if err != nil {
		return compliance.Options{}, err
	}
	policies, err := site.Policies(j.file)
	return compliance.Options{Policies: policies, AsOf: j.day()}, err
}

func (j *policyFlags) day() time.Time { return cmp.Or(j.asOf, time.Now().UTC()) }
