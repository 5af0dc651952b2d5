package suite

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/caserun"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder"
)

// A Runner records batches of cases: it connects the case runner to the store, the monitor and the hub.
type Runner struct {
	// Options are what each recording starts from. Site is required.
	Options recorder.Options
	// Sandbox, ConfineAll, Worktree, TestFiles and Keep are as in caserun.Runner.
	Sandbox    sandbox.Options
	ConfineAll bool
	Worktree   *caserun.Worktree
	TestFiles  caserun.TestFiles
	Keep       bool
	// Jobs is how many cases run at once.
	Jobs int
	// Stream gives each run its Options.Frames, and a function to call once it is sealed.
	Stream func() (frames func(run string, frame []byte), sealed func(id string), err error)
	// Watch is told how many runs a batch is to make.
	Watch func(runs int) Watcher
}

// A Watcher follows one batch. Its methods are never called at once.
type Watcher interface {
	Recorded(event.Run)
	Done()
}

// A batch is the caserun.Recorder of one call to Run.
type batch struct {
	*Runner
	// monitor is opened by the first run that does not go through the daemon.
	monitor func() (*sysmon.Monitor, error)

	planMu sync.Mutex
	// plan is nil once a run holds it.
	plan []event.Planned
}

func (b *batch) caseRunner() *caserun.Runner {
	site := b.Options.Site
	return &caserun.Runner{
		Recorder: b, Batch: strings.ToLower(rand.Text()[:16]), Project: site.Project, Worktree: b.Worktree, TestFiles: b.TestFiles,
		Agents: site.Agents(), Audit: site.Settings.Audit, AuditLogs: b.Options.AuditLogs,
		Sandbox: b.Sandbox, ConfineAll: b.ConfineAll, Keep: b.Keep,
	}
}

// Check reports the first case that could not be recorded here.
func (r *Runner) Check(all ...*cases.Case) error {
	return (&batch{Runner: r}).caseRunner().Check(all...)
}

// Run records cases, and returns the runs that were made, in the cases' order. An
// error means that a case has no run. After that, or once ctx has ended, no more are started.
func (r *Runner) Run(ctx context.Context, all []*cases.Case) ([]event.Run, error) {
	runs := make([]event.Run, len(all))
	err := r.each(ctx, all, func(i int, run event.Run) { runs[i] = run })
	return slices.DeleteFunc(runs, func(run event.Run) bool { return run.Events == nil }), err
}

// each is Run, but keeps no run: it hands them to recorded, one at a time, with their case's index.
func (r *Runner) each(ctx context.Context, all []*cases.Case, recorded func(int, event.Run)) error {
	b := &batch{Runner: r}
	runner := b.caseRunner()
	b.plan = planOf(all, runner)
	// Loading eBPF takes longer than a whole case, so all share one monitor.
	var opened *sysmon.Monitor
	b.monitor = sync.OnceValues(func() (_ *sysmon.Monitor, err error) {
		opened, err = sysmon.Open(cmp.Or(r.Options.Monitor, sysmon.Auto))
		return opened, err
	})
	defer func() {
		if opened != nil {
			opened.Close() // each tree has reported its own losses by then
		}
	}()
	watcher := r.Watch(len(all))
	defer watcher.Done()

	var watcherMu sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(r.Jobs)
	for i, c := range all {
		group.Go(func() error {
			if groupCtx.Err() != nil {
				return ctx.Err()
			}
			run, err := runner.Record(ctx, c)
			if err == nil {
				watcherMu.Lock()
				defer watcherMu.Unlock()
				watcher.Recorded(run)
				recorded(i, run)
			}
			return err
		})
	}
	return group.Wait()
}

// planOf lists each case once, however often it is repeated.
func planOf(all []*cases.Case, runner *caserun.Runner) []event.Planned {
	var plan []event.Planned
	listed := map[*cases.Case]bool{}
	for _, c := range all {
		if !listed[c] {
			listed[c] = true
			plan = append(plan, event.Planned{Case: c.RecordedName(), File: runner.Relative(c.File), Fixes: c.Fixes})
		}
	}
	return plan
}

// Begin starts a recording. The first takes the plan, and the others wait until
// that is on disk, so that no kill can leave a run of the batch without it.
func (b *batch) Begin(of caserun.Options) (caserun.Recording, error) {
	opts, rec := b.options(of), new(recording)
	var err error
	if opts.Frames, rec.sealed, err = b.Stream(); err != nil {
		return nil, err
	}
	// A container has its monitor inside.
	if opts.Sandbox == nil || !opts.Sandbox.Engine.IsContainer() {
		opts.Shared = b.monitor
	}
	b.planMu.Lock()
	if b.plan == nil {
		b.planMu.Unlock()
		rec.Recording, err = recorder.Begin(opts)
		return rec, err
	}
	defer b.planMu.Unlock()
	opts.Amend = func(start *event.RunStart) {
		of.Amend(start)
		start.Planned = b.plan
	}
	if rec.Recording, err = recorder.Begin(opts); err == nil {
		b.plan = nil
	}
	return rec, err
}

func (b *batch) Unrecorded(ctx context.Context, of caserun.Options, cmd caserun.Command) (event.RunEnd, error) {
	return recorder.Unrecorded(ctx, b.options(of), command(cmd))
}

func (b *batch) options(of caserun.Options) recorder.Options {
	opts := b.Options
	opts.Case, opts.Workspace, opts.Dir, opts.Argv, opts.Env = of.Case, of.Workspace, of.Workspace, of.Argv, of.Env
	opts.AuditLogs, opts.Sandbox, opts.Amend = of.AuditLogs, of.Sandbox, of.Amend
	opts.Labels, opts.Protect = maps.Clone(opts.Labels), slices.Concat(opts.Protect, of.Protect)
	return opts
}

func command(cmd caserun.Command) recorder.Command {
	return recorder.Command{Command: cmd.Command, Stdout: cmd.Stdout, Stderr: cmd.Stderr, Timeout: cmd.Timeout}
}

type recording struct {
	*recorder.Recording
	sealed func(id string)
}

func (r *recording) Start(cmd caserun.Command) (caserun.Process, error) {
	return r.Recording.Start(command(cmd))
}

func (r *recording) Seal(end event.RunEnd) (event.Run, error) {
	run, err := r.Recording.Seal(end)
	if err == nil {
		r.sealed(run.Start.ID)
	}
	return run, err
}
