package suite

import (
	"context"
	"fmt"
	"slices"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/producers/caserun"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// Prove runs each fix's cases at its before revision, and then all of today's.
// It judges the coverage over all of the store's runs.
func (s Suite) Prove(ctx context.Context, opts fixes.Options) (*Proof, error) {
	if err := s.runBefores(ctx, opts); err != nil {
		return nil, err
	}
	today, err := s.Judge(ctx, "")
	if err != nil {
		return nil, err
	}
	site := s.Runner.Options.Site
	history, err := selection.Request{Query: selection.Query{Mode: selection.JudgeHistory}}.Choose(site)
	if err != nil {
		return nil, err
	}
	history.Now = new(site.Revision()) // the store may know a newer commit, of another branch
	return newProof(today, history.Fixes(opts)), nil
}

func (s Suite) runBefores(ctx context.Context, opts fixes.Options) error {
	befores, err := s.befores(opts)
	if err != nil {
		return err
	}
	hasBefore := func(c *cases.Case) bool {
		return slices.ContainsFunc(befores, func(b before) bool { return slices.Contains(b.cases, c) })
	}
	if err := s.runControls(ctx, hasBefore); err != nil {
		return err
	}
	for _, b := range befores {
		if ctx.Err() != nil {
			break
		}
		s.Cases = b.cases
		result, err := s.judgeAt(ctx, b.commit)
		if err != nil {
			return err
		}
		s.Say("at %s, where cases should fail: %s", shortened(b), result.Counts())
	}
	return nil
}

// A before is a revision that had bugs, with the cases that should catch them.
type before struct {
	// name is the revision as the list of fixes has it.
	name, commit string
	cases        []*cases.Case
}

// shortened cuts a name that is a whole commit id.
func shortened(b before) string {
	if b.name == b.commit {
		return b.name[:12]
	}
	return b.name
}

// befores works out what must be run to prove the fixes. It
// resolves every revision first, so that a bad one is known before anything runs.
func (s Suite) befores(opts fixes.Options) ([]before, error) {
	var befores []before
	for _, fix := range opts.Fixes {
		linked := slices.DeleteFunc(slices.Clone(s.Cases), func(c *cases.Case) bool { return !c.Backs(fix.ID) })
		if fix.Before == "" || len(linked) == 0 {
			continue
		}
		commit, err := caserun.Resolve(s.Runner.Options.Site.Project, fix.Before)
		if err != nil {
			return nil, &yamlfile.Error{File: opts.File, Line: fix.Line, Err: fmt.Errorf("%s: %w", fix.ID, err)}
		}
		i := slices.IndexFunc(befores, func(b before) bool { return b.commit == commit })
		if i < 0 {
			i, befores = len(befores), append(befores, before{name: fix.Before, commit: commit})
		}
		fresh := slices.DeleteFunc(linked, func(c *cases.Case) bool { return slices.Contains(befores[i].cases, c) })
		befores[i].cases = append(befores[i].cases, fresh...)
	}
	return befores, nil
}
