package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/suite"
	"github.com/acrec/acrec/recorder/internal/transfer"
)

// caseFlags adds the flags of each command that records a batch of cases.
func caseFlags(cmd *cobra.Command, r *suite.Runner, jobs int) {
	cmd.Flags().IntVarP(&r.Jobs, "jobs", "j", jobs, "record this `number` of runs at once")
	cmd.Flags().BoolVar(&r.Keep, "keep", false, "leave each run's workspace and other folders in place, and say where")
	labelsFlag(cmd, &r.Options.Labels, "label each run with `K=V`")
	monitorFlag(cmd, &r.Options.Monitor)
}

// equip completes a runner that the flags have filled in.
func (a *app) equip(r *suite.Runner, hub *transfer.Hub) error {
	if r.Jobs < 1 {
		return errors.New("--jobs must be at least 1")
	}
	site, err := a.recordingSite()
	if err != nil {
		return err
	}
	r.Options.Site = site
	once := &remarks{say: say}
	r.Options.Remarks = event.PublisherFunc(func(e *event.Event) {
		if e.Note != nil && e.Note.Topic == recorder.TopicNoDaemon { // the verdicts tell of the rest
			once.Publish(e)
		}
	})
	r.Stream = func() (func(string, []byte), func(string), error) { return hub.Stream(site) }
	r.Watch = func(runs int) suite.Watcher { return newBatchBar(runs, r) }
	return nil
}

// recordingSite is the site for a command that records. It fails at once if this process is recorded, and cannot do so.
func (a *app) recordingSite() (*recorder.Site, error) {
	site, err := a.site()
	if err != nil {
		return nil, err
	}
	return site, site.Nesting().Obstacle
}

// interruptible ends at the first Ctrl-C, so that what is running can be stopped in good order.
func interruptible() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// recordCases is `record -- FILE.case.yaml...`.
func (r *record) recordCases(cmd *cobra.Command, paths []string) error {
	for _, flag := range []string{"case", "workspace", "timeout", "survivors", "user", "segment", "artifact"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s does not go with case files, which say for themselves how they run", flag)
		}
	}
	if r.live.wanted() || r.live.to.named() {
		return errors.New("--on-finding, --notify and --otlp do not go with case files, which may expect what a policy forbids; use --check")
	}
	if err := r.readPolicy(); err != nil {
		return err
	}
	s := suite.Suite{Runner: suite.Runner{Options: r.opts, Sandbox: r.sandbox, ConfineAll: r.confined, Jobs: 1}}
	if err := r.app.equip(&s.Runner, &r.hub); err != nil {
		return err
	}
	if err := s.Load(paths); err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	runs, err := s.Runner.Run(ctx, s.Cases)
	for _, run := range runs {
		say("recorded run %s: %s", run.Start.ID, run.Start.Case)
	}
	if err != nil || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return r.finishCases(runs)
}

func (r *record) finishCases(runs []event.Run) error {
	if !r.check {
		say("next: `acrec project verdicts%s`", r.app.storeArgument())
		return nil
	}
	result := verdicts.Project(runs, verdicts.Options{Policies: r.judged.Policies, AsOf: r.judged.AsOf})
	return cmp.Or(r.tell(result.Document()), exitWith(result.Status))
}
