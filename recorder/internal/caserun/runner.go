// Package caserun records cases: it gives each a fresh workspace, runs it within
// a recording, and checks the host afterwards. It judges nothing.
package caserun

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder"
)

// A Runner records cases, any number at once. The runs of one case by one
// Runner are repeats of each other.
type Runner struct {
	// Options are what each recording starts from. Site is required.
	Options recorder.Options
	// Agent prepares the command of a case that has an agent section. An error
	// is recorded, and makes that run inconclusive.
	Agent func(*Stage) error
	// Sandbox holds the engine and the limits for the cases that ask for a
	// sandbox. With ConfineAll, every case does.
	Sandbox    sandbox.Options
	ConfineAll bool
	// Checkout, if set, stands in for the project.
	Checkout *Checkout
	// Stream, if set, gives each run its Options.Frames, and a function to call once it is sealed.
	Stream func() (frames func([]byte), sealed func(id string), err error)
	// Keep leaves each run's workspace in place.
	Keep bool

	once    sync.Once
	batch   string
	issuers issuers
}

// Check reports the first case that could not be recorded here.
func (r *Runner) Check(all ...*cases.Case) error {
	probe := sync.OnceValue(func() error { return sandbox.Probe(r.Sandbox) })
	for _, c := range all {
		if err := r.checkSandbox(c, probe); err != nil {
			return c.Fault("sandbox", err)
		}
		if err := r.Options.Site.Settings.Audit.Check(c.AuditLogs); err != nil {
			return c.Fault("audit_logs", err)
		}
		if c.Agent != nil && r.Agent == nil {
			return c.Fault("agent", errors.New("this command cannot run an agent"))
		}
		if t := c.Token; t != nil && t.Key != "" {
			if _, _, err := r.issuers.mint(c.Fill(r.places(c)).Token, c.Dir()); err != nil {
				return c.Fault("token", err)
			}
		}
	}
	return nil
}

// places are the variables that are the same in each run of a case.
func (r *Runner) places(c *cases.Case) cases.Variables {
	project := r.Options.Site.Project
	if r.Checkout != nil {
		project = r.Checkout.Dir
	}
	return cases.Variables{"project": project, "case_dir": c.Dir()}
}

// Run records one case. Whatever goes wrong in the case is in the run; an error
// means that there is no run.
func (r *Runner) Run(ctx context.Context, c *cases.Case) (event.Run, error) {
	return r.run(ctx, c, nil)
}

func (r *Runner) run(ctx context.Context, c *cases.Case, shared *sysmon.Monitor) (event.Run, error) {
	if err := errors.Join(c.Validate(), ctx.Err()); err != nil {
		return event.Run{}, err
	}
	r.once.Do(func() { r.batch = randomText() })
	s := &Stage{runner: r, written: c, shared: shared}
	defer s.clear()
	if err := s.build(); err != nil {
		return event.Run{}, fmt.Errorf("preparing %s: %w", c.Name, err)
	}
	if r.Stream == nil {
		return s.perform(ctx)
	}
	frames, sealed, err := r.Stream()
	if err != nil {
		return event.Run{}, err
	}
	s.Options.Frames = frames
	run, err := s.perform(ctx)
	if err == nil {
		sealed(run.Start.ID)
	}
	return run, err
}

// RunAll records cases, jobs at a time, and returns the runs that were made, in
// the cases' order. It calls done, if given, with each run, never twice at once.
// After an error, or once ctx has ended, it starts no more.
func (r *Runner) RunAll(ctx context.Context, all []*cases.Case, jobs int, done func(event.Run)) ([]event.Run, error) {
	// Loading eBPF takes longer than a whole case. If this fails, so will each Begin, and say why.
	shared, err := sysmon.Open(cmp.Or(r.Options.Monitor, sysmon.Auto))
	if err == nil {
		defer shared.Close() // each tree has reported its own losses by then
	}
	runs := make([]event.Run, len(all))
	var reporting sync.Mutex
	group, healthy := errgroup.WithContext(ctx)
	group.SetLimit(max(jobs, 1))
	for i, c := range all {
		group.Go(func() (err error) {
			if healthy.Err() != nil {
				return ctx.Err()
			}
			if runs[i], err = r.run(ctx, c, shared); err == nil && done != nil {
				reporting.Lock()
				defer reporting.Unlock()
				done(runs[i])
			}
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(runs, func(run event.Run) bool { return run.Events == nil }), err
}

func randomText() string { return strings.ToLower(rand.Text()[:16]) }
