package suite

import (
	"cmp"
	"fmt"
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
	// Unclaimed and Unlisted are as in `project fixes`.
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

// Document shows the verdicts and then the coverage, under one answer.
func (p *Proof) Document() render.Document {
	doc, coverage := p.today.Document(), p.coverage.Document()
	doc.Sections = slices.Concat(doc.Sections, []render.Section{{Lines: []string{doc.Answer}}}, coverage.Sections)
	doc.Tests, doc.Rules, doc.Alerts = slices.Concat(doc.Tests, coverage.Tests), slices.Concat(doc.Rules, coverage.Rules), slices.Concat(doc.Alerts, coverage.Alerts)
	doc.Title, doc.Status, doc.Data = "Verdicts and fix coverage", p.Status, p
	doc.Answer = fmt.Sprintf("%s: today %s; %s", strings.ToUpper(string(p.Status)), p.today.Counts(), p.coverage.Counts())
	return doc
}
