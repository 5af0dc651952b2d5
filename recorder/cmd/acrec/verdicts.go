package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newVerdicts(a *app) *cobra.Command {
	var chosen choice
	var out output
	opts := verdicts.Options{AsOf: time.Now().UTC()}
	cmd := &cobra.Command{
		Use:   "verdicts [RUNS]",
		Short: "Say whether each recorded case holds",
		Long: `Say whether each recorded case holds, from its run alone. With no run named, take each
case's latest run on each host, and for each set of labels, at the newest run's commit.
A case that a batch planned and never recorded is then inconclusive.`,
		RunE: func(_ *cobra.Command, args []string) error {
			runs, err := chosen.load(args)
			if err != nil {
				return err
			}
			opts.Latest = len(args) == 0
			result := verdicts.Project(runs, opts)
			if err := writeReport(&out, "verdicts", &result); err != nil {
				return err
			}
			return exitWith(result.Status)
		},
	}
	cmd.Flags().Func("as-of", "judge waivers on this `date` (default today, in UTC)", func(text string) (err error) {
		opts.AsOf, err = policy.ParseDay(text)
		return err
	})
	chosen.bindCases(cmd, a, selection.Current)
	out.bind(cmd, reportFormats...)
	return cmd
}

// A report is a result that can be written in each of reportFormats.
type report interface {
	WriteTable(io.Writer) error
	Sections() []render.Section
	Tests() []render.Test
	Analysis(version string) render.Analysis
}

var reportFormats = []string{"table", "json", "markdown", "junit", "sarif"}

func writeReport(out *output, name string, r report) error {
	return out.write(func(w io.Writer) error {
		switch out.format() {
		case "json":
			return render.JSON(w, r)
		case "markdown":
			return render.Markdown(w, r.Sections()...)
		case "junit":
			return render.JUnit(w, name, r.Tests())
		case "sarif":
			return render.SARIF(w, r.Analysis(recorder.Version()))
		default:
			return r.WriteTable(w)
		}
	})
}
