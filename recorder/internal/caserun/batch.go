package caserun

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder"
)

// A batch is the runs of one call to Run. Its runs of one case are repeats of each other.
type batch struct {
	*Runner
	id      string
	issuers issuers
	// monitor is nil if it could not be opened. Each run then fails to begin, and says why.
	monitor *sysmon.Monitor

	planning sync.Mutex
	// plan is nil once a run holds it.
	plan []event.Planned
}

// Run records cases, and returns the runs that were made, in the cases' order.
// Whatever goes wrong in a case is in its run; an error means that a case has
// none. After that, or once ctx has ended, no more are started.
func (r *Runner) Run(ctx context.Context, all []*cases.Case) ([]event.Run, error) {
	b := &batch{Runner: r, id: randomText(), plan: r.planOf(all)}
	// Loading eBPF takes longer than a whole case, so all share one monitor.
	if monitor, err := sysmon.Open(cmp.Or(r.Options.Monitor, sysmon.Auto)); err == nil {
		b.monitor = monitor
		defer monitor.Close() // each tree has reported its own losses by then
	}
	if r.Watch == nil {
		return b.runAll(ctx, all, func(event.Run) {})
	}
	watcher := r.Watch(len(all))
	defer watcher.Done()
	return b.runAll(ctx, all, watcher.Recorded)
}

func (b *batch) runAll(ctx context.Context, all []*cases.Case, recorded func(event.Run)) ([]event.Run, error) {
	runs := make([]event.Run, len(all))
	var reporting sync.Mutex
	group, healthy := errgroup.WithContext(ctx)
	group.SetLimit(max(b.Jobs, 1))
	for i, c := range all {
		group.Go(func() (err error) {
			if healthy.Err() != nil {
				return ctx.Err()
			}
			if runs[i], err = b.run(ctx, c); err == nil {
				reporting.Lock()
				defer reporting.Unlock()
				recorded(runs[i])
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(runs, func(run event.Run) bool { return run.Events == nil }), err
}

func (b *batch) run(ctx context.Context, c *cases.Case) (event.Run, error) {
	if err := c.Validate(); err != nil {
		return event.Run{}, err
	}
	s := &Stage{batch: b, written: c}
	defer s.clear()
	if err := s.build(); err != nil {
		return event.Run{}, fmt.Errorf("preparing %s: %w", c.Name, err)
	}
	if b.Stream == nil {
		return s.perform(ctx)
	}
	frames, sealed, err := b.Stream()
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

// begin starts a recording. The first takes the plan, and the others wait until
// that is on disk, so that no kill can leave a run of the batch without it.
func (b *batch) begin(opts recorder.Options) (*recorder.Recording, error) {
	b.planning.Lock()
	if b.plan == nil {
		b.planning.Unlock()
		return recorder.Begin(opts)
	}
	defer b.planning.Unlock()
	amend := opts.Amend
	opts.Amend = func(start *event.RunStart) {
		amend(start)
		start.Planned = b.plan
	}
	rec, err := recorder.Begin(opts)
	if err == nil {
		b.plan = nil
	}
	return rec, err
}

// planOf lists each case once, however often it is repeated.
func (r *Runner) planOf(all []*cases.Case) []event.Planned {
	var plan []event.Planned
	listed := map[*cases.Case]bool{}
	for _, c := range all {
		if !listed[c] {
			listed[c] = true
			plan = append(plan, event.Planned{Case: c.RecordedName(), File: r.inProject(c.File), Fixes: c.Fixes})
		}
	}
	return plan
}

func randomText() string { return strings.ToLower(rand.Text()[:16]) }
