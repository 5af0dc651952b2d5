package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder/internal/caserun"
	"github.com/acrec/acrec/recorder/internal/selection"
)

func (t *test) proveFixes(ctx context.Context, all []*cases.Case) error {
	opts, err := t.coverage.options(t.opts.Site)
	if err != nil {
		return err
	}
	if err := t.runBefores(ctx, opts, all); err != nil {
		return err
	}
	today, err := t.judgeAt(ctx, "", all)
	if err != nil {
		return err
	}
	history := choice{app: t.app, query: selection.Query{Default: selection.All}}
	runs, err := history.load(nil)
	if err != nil {
		return err
	}
	opts.Now = new(t.opts.Site.Revision().Commit) // the store may know a newer commit, of another branch
	p := newProof(today, fixes.Project(runs, opts))
	return t.finish(p, p.Status, p.summary())
}

func (t *test) runBefores(ctx context.Context, opts fixes.Options, all []*cases.Case) error {
	befores, err := caserun.Befores(t.opts.Site.Project, opts.File, opts.Fixes, all)
	if err != nil {
		return err
	}
	for _, before := range befores {
		if ctx.Err() != nil {
			break
		}
		result, err := t.judgeAt(ctx, before.Commit, before.Cases)
		if err != nil {
			return err
		}
		say("at %s, where cases should fail: %s", before.Name, result.Counts())
	}
	return nil
}

// A proof is today's verdicts together with the fix coverage.
type proof struct {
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

func newProof(today verdicts.Result, coverage fixes.Result) *proof {
	return &proof{
		Status: status.Worst(today.Status, coverage.Status), Reason: cmp.Or(today.Reason, coverage.Reason), Cases: today.Cases,
		Coverage: coverage.Coverage, Fixes: coverage.Fixes, Unclaimed: coverage.Unclaimed, Unlisted: coverage.Unlisted,
		today: today, coverage: coverage,
	}
}

func (p *proof) summary() string {
	return fmt.Sprintf("%s: today %s; %s", strings.ToUpper(string(p.Status)), p.today.Counts(), p.coverage.Counts())
}

func (p *proof) WriteTable(w io.Writer) error {
	return errors.Join(p.today.WriteTable(w), render.Lines(w, []string{""}), p.coverage.WriteTable(w), render.Lines(w, []string{"", p.summary()}))
}

func (p *proof) Sections() []render.Section {
	return slices.Concat(p.today.Sections(), p.coverage.Sections())
}

func (p *proof) Tests() []render.Test { return slices.Concat(p.today.Tests(), p.coverage.Tests()) }

func (p *proof) Analysis(version string) render.Analysis {
	all, more := p.today.Analysis(version), p.coverage.Analysis(version)
	all.Status, all.Rules, all.Alerts = p.Status, slices.Concat(all.Rules, more.Rules), slices.Concat(all.Alerts, more.Alerts)
	return all
}
