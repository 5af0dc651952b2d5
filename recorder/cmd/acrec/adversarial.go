package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder/internal/gate"
)

const defaultCaseFolder = "cases"

type adversarialCommand struct {
	app        *app
	opts       gate.Options
	sandbox    sandbox.Options
	timeout    time.Duration
	noSandbox  bool
	showPolicy bool
	out        output
}

func newAdversarial(a *app) *cobra.Command {
	c := adversarialCommand{app: a}
	cmd := &cobra.Command{
		Use:   "adversarial --file FILE --claims FILE --verify SCRIPT [flags]",
		Short: "Have a second model test an author's claims, confined and recorded",
		Long: `Scan and run the author's verification script, then have a second model write tests that
try to break the author's claims. Both run in a sandbox, on a copy of the workspace.

Exits 0 for PASS and DRY_RUN, 3 for INCONCLUSIVE, and 1 for CANCELLED and each BLOCKED_
and FAILED_ status.`,
		Example: `  acrec adversarial --file slug.py --claims claims.yaml --verify verify.sh --author claude-opus
  acrec adversarial --changed origin/main --claims claims.yaml --verify verify.sh --auto-confirm`,
		RunE: c.run,
	}
	c.bindInputs(cmd)
	c.bindTester(cmd)
	c.bindSafeguards(cmd)
	c.out.bind(cmd, "table", "json", "markdown", "junit")
	return cmd
}

func (c *adversarialCommand) bindInputs(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &c.opts
	flags.StringArrayVar(&o.Files, "file", nil, "an implementation `file`; give it again for more")
	flags.StringVar(&o.Changed, "changed", "", "also take the files changed since this git `revision`")
	flags.StringVar(&o.Claims, "claims", "", "`file` of claims: a JSON or YAML list, or plain lines")
	flags.StringVar(&o.Verify, "verify", "", "the author's verification `script`, in shell or Python")
	flags.StringArrayVar(&o.Tests, "tests", nil, "run the pytest or Go tests in this `file`, and ask no model; give it again for more")
	flags.StringVar(&o.Recording.Workspace, "workspace", "", "`folder` that is copied into the sandbox (default the current one)")
	flags.StringVar(&o.Recording.Case, "case", "", "`name` of the run")
	labelsFlag(cmd, &o.Recording.Labels, "label the run with `K=V`")
	flags.StringVar(&o.Ticket, "ticket", "", "`id` of the work, for the accounts and for saved cases")
	flags.StringVar(&o.CostLog, "cost-log", "adversarial-costs.csv", "CSV `file` to append a row to; \"\" for none")
	flags.StringVar(&o.SaveCase, "save-case", "", "save each failing test as a case in this `folder`")
	flags.Lookup("save-case").NoOptDefVal = defaultCaseFolder
	flags.BoolVar(&o.Force, "force", false, "let --save-case replace a file that differs")
}

func (c *adversarialCommand) bindTester(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &c.opts
	oneOfFlag(cmd, &o.Tier, "tier", "the `tier` of the model that writes the tests", adversary.Fast, adversary.Pro)
	flags.StringVar(&o.Author, "author", "", "the `model` that wrote the code, which may not be the tester")
	flags.BoolVar(&o.AllowSameModel, "allow-same-model", false, "let the author's model be the tester")
	flags.IntVar(&o.MaxTests, "max-tests", 0, "the `number` of tests that the model may write for each package or language (default 10, or 2 for each claim)")
	flags.Func("max-cost", "stop if the model could cost more than these US `dollars`", func(text string) error {
		dollars, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if o.MaxCost = &dollars; err != nil || !(dollars >= 0) {
			return errors.New("use an amount like 0.50")
		}
		return nil
	})
}

func (c *adversarialCommand) bindSafeguards(cmd *cobra.Command) {
	flags, o := cmd.Flags(), &c.opts
	flags.BoolVar(&o.DryRun, "dry-run", false, "show the script, what would run and all that would be sent, and run nothing")
	flags.BoolVar(&c.showPolicy, "show-policy", false, "print the policy that each execution is judged by, and run nothing")
	flags.BoolVar(&o.AllowDangerous, "allow-dangerous", false, "go on although the scan finds something")
	flags.BoolVar(&o.AutoConfirm, "auto-confirm", false, "do not ask before running the script and the tests")
	flags.BoolVar(&c.noSandbox, "no-sandbox", false, "run unconfined, on a copy of the workspace; not with --auto-confirm")
	durationFlag(cmd, &o.VerificationTimeout, "timeout-verification", "`time` for the verification script (default 5m)")
	durationFlag(cmd, &o.TestsTimeout, "timeout-adversarial", "`time` for the tests and their reruns (default 10m)")
	durationFlag(cmd, &c.timeout, "timeout", "set both --timeout-verification and --timeout-adversarial to this `time`")
	monitorFlag(cmd, &o.Recording.Monitor)
	sandboxFlags(cmd, &c.sandbox)
}

func (c *adversarialCommand) run(_ *cobra.Command, args []string) error {
	if err := c.prepare(args); err != nil {
		return err
	}
	if c.showPolicy {
		text, err := gate.Policy(c.opts)
		if err != nil {
			return err
		}
		return c.out.write(rawDocument(nil, text).Raw)
	}
	ctx, stop := interruptible()
	defer stop()
	result, err := gate.Run(ctx, c.opts)
	if result == nil {
		return err
	}
	if err := errors.Join(err, c.out.print(result.Document())); err != nil {
		return err
	}
	say("recorded run %s; `acrec replay %[1]s%s` shows what happened", result.Run, c.app.storeArgument())
	return exitWith(result.Status.Answer())
}

func (c *adversarialCommand) prepare(args []string) (err error) {
	o := &c.opts
	if len(args) == 1 && o.SaveCase == defaultCaseFolder {
		o.SaveCase, args = args[0], nil
	}
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; give --file before each file", args[0])
	}
	o.VerificationTimeout, o.TestsTimeout = cmp.Or(o.VerificationTimeout, c.timeout), cmp.Or(o.TestsTimeout, c.timeout)
	o.Console, o.Recording.Remarks = console{bufio.NewReader(os.Stdin)}, &remarks{say: say}
	o.Recording.Argv = append([]string{"acrec"}, os.Args[1:]...)
	o.Recording.Sandbox = &c.sandbox
	if c.noSandbox {
		if c.sandbox.Engine != "" {
			return errors.New("--no-sandbox cannot go with --engine")
		}
		c.sandbox.Engine = sandbox.None
	}
	o.Recording.Site, err = c.app.recordingSite()
	return err
}

// console talks to the person at the terminal, on stderr.
type console struct{ input *bufio.Reader }

func (console) Say(text string) { say("%s", text) }

func (c console) Confirm(ctx context.Context, script adversarial.Script, question string) bool {
	fmt.Fprintln(os.Stderr, render.Document{Sections: []render.Section{script.Section()}})
	fmt.Fprintf(os.Stderr, "%s [y/N] ", render.Text(question))
	answer := make(chan string, 1)
	go func() {
		line, _ := c.input.ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	defer fmt.Fprintln(os.Stderr)
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}
