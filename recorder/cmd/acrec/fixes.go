package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func newFixes(a *app) *cobra.Command {
	var flags coverage
	var out output
	cmd := &cobra.Command{
		Use:   "fixes [RUNS]",
		Short: "Say whether each fix is backed by a case that caught its bug",
		Long: `Say of each fix in acrec.fixes.yaml whether it is regressed, open, uncovered, proven or unproven.
A fix is proven if a case that is linked to it failed on the old code and passes now.
"acrec test --prove" makes those runs.

Exits 1 if one is regressed or open, else 0 if all are proven or --min is met, else 3.`,
	}
	flags.bind(cmd)
	out.bind(cmd, reportFormats...)
	return a.onRuns(cmd, selection.JudgeHistory, func(chosen selection.Chosen) error {
		opts, err := flags.options(a)
		if err != nil {
			return err
		}
		result := chosen.Fixes(opts)
		return out.answer(result.Document())
	})
}

// coverage is the flags that say how fixes are judged.
type coverage struct {
	file string
	min  *float64
}

func (c *coverage) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.file, "fixes", "", "the `file` that lists the fixes (default "+cases.FixesFile+")")
	cmd.Flags().Func("min", "pass if this `share` of the fixes is proven, like 0.8 or 80%", func(text string) error {
		number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
		share, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
		if isPercent || share > 1 {
			share /= 100
		}
		if inRange := share >= 0 && share <= 1; err != nil || !inRange {
			return errors.New("use a share from 0 to 1, or from 0% to 100%")
		}
		c.min = &share
		return nil
	})
}

func (c *coverage) options(a *app) (fixes.Options, error) {
	site, err := a.site()
	if err != nil {
		return fixes.Options{}, err
	}
	opts, err := site.Fixes(c.file)
	opts.Min = c.min
	return opts, err
}
