package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

// A Proof is today's verdicts together with the fix coverage.
type Proof struct {
	Status   status.Status   `json:"status"`
	Reason   string          `json:"reason,omitempty"`
	Cases    []verdicts.Case `json:"cases"`
	Coverage float64         `json:"coverage"`
	Fixes    []fixes.Fix     `json:"fixes"`
	// Unclaimed and Unlisted are as in fixes.Result.
	Unclaimed []fixes.Run `json:"unclaimed"`
	Unlisted  []string    `json:"unlisted"`

	today    verdicts.Result
	coverage fixes.Result
}

func newProof(today verdicts.Result, coverage fixes.Result) *Proof {
	return &Proof{
		Status: status.Worst(today.Status, coverage.Status), Reason: cmp.Or(today.Reason, coverage.Reason), Cases: today.Cases,
		Coverage: coverage.Coverage, Fixes: coverage.Fixes, Unclaimed: coverage.Unclaimed, Unlisted: coverage.Unlisted,
		today: today, coverage: coverage,
	}
}

// Summary is the proof in one line.
func (p *Proof) Summary() string {
	return fmt.Sprintf("%s: today %s; %s", strings.ToUpper(string(p.Status)), p.today.Counts(), p.coverage.Counts())
}

// WriteTable writes the proof for a terminal.
func (p *Proof) WriteTable(w io.Writer) error {
	return errors.Join(p.today.WriteTable(w), render.Lines(w, []string{""}), p.coverage.WriteTable(w), render.Lines(w, []string{"", p.Summary()}))
}

// Sections are the proof as Markdown shows it.
func (p *Proof) Sections() []render.Section {
	return slices.Concat(p.today.Sections(), p.coverage.Sections())
}

// Tests are the proof as JUnit lists it.
func (p *Proof) Tests() []render.Test { return slices.Concat(p.today.Tests(), p.coverage.Tests()) }

// Analysis is the proof as SARIF shows it.
func (p *Proof) Analysis(version string) render.Analysis {
	all, more := p.today.Analysis(version), p.coverage.Analysis(version)
	all.Status, all.Rules, all.Alerts = p.Status, slices.Concat(all.Rules, more.Rules), slices.Concat(all.Alerts, more.Alerts)
	return all
}
