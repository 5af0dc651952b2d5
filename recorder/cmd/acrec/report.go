package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/projections/fixes"
	page "github.com/acrec/acrec/projections/report"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// reporter is the flags of `report`.
type reporter struct {
	runs   *choice
	by     policyFlags
	fixes  coverage
	matrix matrixReport
	out    output
}

func newReport(a *app) *cobra.Command {
	var r reporter
	cmd := &cobra.Command{
		Use:   "report [RUNS] --output FILE.html",
		Short: "Write one web page with the answer, the findings and a timeline",
		Long: `Write one web page that works offline: the answer, the findings, a timeline, the processes and
the events, and the verdicts, permission matrix and fix coverage where the runs have them. With no
run named, it shows the runs of the checked-out code.

Exits 0 once the page is written, whatever its answer.`,
		Example: `  acrec report --output report.html
  acrec report last --policy strict.yaml --output report.html`,
		RunE: func(_ *cobra.Command, args []string) error { return r.run(a, args) },
	}
	r.runs = a.choice(cmd, selection.JudgeRuns)
	r.by.bind(cmd)
	r.fixes.bind(cmd)
	cmd.Flags().StringVar(&r.matrix.expect, "expect", "baseline", "compare a permission matrix with baseline, intended, or an earlier JSON result's `file`")
	r.out.chosen, r.out.formats = "html", []string{"html"}
	cmd.Flags().StringVarP(&r.out.path, "output", "o", "", "write the page to this `file`, or with - to stdout")
	return cmd
}

func (r *reporter) run(a *app, args []string) (err error) {
	if r.out.path == "" {
		return errors.New("name the page to write, as in `acrec report --output report.html`")
	}
	if format := r.out.implied(); format != "" && format != "html" {
		return fmt.Errorf("%s: the report is a web page, not %s; name a .html file", r.out.path, format)
	}
	opts := page.Options{Latest: len(args) == 0}
	if opts.Compliance, err = r.by.options(a); err != nil {
		return err
	}
	if opts.Expected, err = r.matrix.expected(a); err != nil {
		return err
	}
	chosen, err := r.runs.load(args)
	if err != nil {
		return err
	}
	opts.MissingRuns, opts.Unrecorded, opts.StaleCases = chosen.MissingRuns(), chosen.Unrecorded, chosen.StaleCases()
	if opts.Fixes, err = r.coverage(args, chosen.LinksToFix()); err != nil {
		return err
	}
	result := page.Project(chosen.Runs, opts)
	if err := r.out.print(result.Document()); err != nil || r.out.path == "-" {
		return err
	}
	say("wrote %s, whose answer is %s", r.out.path, strings.ToUpper(string(result.Status)))
	return nil
}

// coverage is what `project fixes` would say, if it was asked for or a case links to a fix.
func (r *reporter) coverage(args []string, linked bool) (*fixes.Result, error) {
	asked := r.fixes.file != "" || r.fixes.min != nil
	if !asked && !linked {
		return nil, nil
	}
	opts, err := r.fixes.options(r.runs.app)
	if !asked && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	r.runs.Mode = selection.JudgeHistory
	history, err := r.runs.load(args)
	if err != nil {
		return nil, err
	}
	return new(history.Fixes(opts)), nil
}
