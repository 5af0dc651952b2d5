// Package suite records a set of case files and judges the runs: in the project as
// it is, at an older revision, or at both, to prove fixes. It also measures
// the permission matrix, whose cells are cases. It prints nothing itself.
package suite

import (
	"context"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/producers/caserun"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

// A Suite is cases that are known to be recordable here.
type Suite struct {
	Runner Runner
	Cases  []*cases.Case
	// Judging holds the policies, which are read before any case runs.
	Judging verdicts.Options
	// Repeat is how often each case is run.
	Repeat int
	// Say is told what the user should know as the work goes on.
	Say func(format string, args ...any)
}

// maxProtected bounds how many other case files each run lists as protected.
const maxProtected = 200

// Load reads the cases, and checks all that can be checked before any of them runs.
func (s *Suite) Load(paths []string) (err error) {
	opts := &s.Runner.Options
	if s.Cases, err = cases.Load(opts.Site.Project, paths); err != nil {
		return err
	}
	for _, c := range s.Cases {
		if len(opts.Protect) < maxProtected && !slices.Contains(opts.Protect, c.File) {
			opts.Protect = append(opts.Protect, c.File)
		}
	}
	s.Runner.TestFiles = caserun.FindTestFiles(opts.Site.Project, s.Cases)
	return s.Runner.Check(s.Cases...)
}

// Judge records and judges the cases at a git revision or, if that is empty, in
// the project as it is. If ctx ends first, the result says so and cannot pass.
func (s Suite) Judge(ctx context.Context, revision string) (verdicts.Result, error) {
	if revision == "" {
		return s.judgeIn(ctx, nil)
	}
	commit, err := caserun.Resolve(s.Runner.Options.Site.Project, revision)
	if err == nil {
		err = s.runControls(ctx, func(c *cases.Case) bool { return len(c.Fixes) > 0 })
	}
	if err != nil {
		return verdicts.Result{}, err
	}
	return s.judgeAt(ctx, commit)
}

func (s Suite) judgeAt(ctx context.Context, commit string) (verdicts.Result, error) {
	worktree, err := caserun.CheckOut(s.Runner.Options.Site.Project, commit)
	if err != nil {
		return verdicts.Result{}, err
	}
	return s.judgeIn(ctx, worktree)
}

// runControls runs the chosen cases once on today's code, in the kind of worktree that an older revision gets.
// A case that does not pass there would fail at any revision, with or without the bug.
func (s Suite) runControls(ctx context.Context, chosen func(*cases.Case) bool) error {
	s.Cases = slices.DeleteFunc(slices.Clone(s.Cases), func(c *cases.Case) bool { return !chosen(c) })
	if len(s.Cases) == 0 {
		return nil
	}
	worktree, err := caserun.CheckOutControl(s.Runner.Options.Site.Project)
	if err != nil {
		return err
	}
	s.Repeat = 1
	result, err := s.judgeIn(ctx, worktree)
	if err == nil && result.Status != status.Pass {
		s.Say("today's code in a worktree, where cases should pass: %s", result.Counts())
	}
	return err
}

// judgeIn runs the cases in a worktree, which it then releases, or with nil in the project.
func (s Suite) judgeIn(ctx context.Context, worktree *caserun.Worktree) (result verdicts.Result, err error) {
	if s.Runner.Worktree = worktree; worktree != nil {
		defer s.release()
		if err := s.Runner.Worktree.Carry(s.Cases, s.Runner.TestFiles); err != nil {
			return result, err
		}
	}
	all := slices.Repeat(s.Cases, s.Repeat)
	// Each run is judged as it ends, so that a large batch holds only verdicts, and a
	// case that deletes the store cannot take the earlier ones' evidence with it.
	judged := make([]verdicts.Case, 0, len(all))
	err = s.Runner.each(ctx, all, func(_ int, run event.Run) {
		if verdict, ok := verdicts.Judge(run, s.Judging); ok {
			judged = append(judged, verdict)
		}
	})
	if err != nil && ctx.Err() == nil {
		return result, err
	}
	result = verdicts.Collect(judged, s.Judging)
	if len(judged) < len(all) {
		result.Status = status.Worst(result.Status, status.Inconclusive)
		result.Reason = fmt.Sprintf("interrupted after %d of %s", len(judged), render.Count(len(all), "run"))
	}
	return result, nil
}

func (s Suite) release() {
	if worktree := s.Runner.Worktree; s.Runner.Keep {
		s.Say("kept the worktree %s; remove it with `git worktree remove`", worktree.Dir)
	} else if err := worktree.Close(); err != nil {
		s.Say("the worktree %s could not be removed: %v", worktree.Dir, err)
	}
}
