package main

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/alert"
	"github.com/acrec/acrec/recorder/internal/deliver"
)

const (
	printOnFinding = "print"
	stopOnFinding  = "stop"
)

// onFinding is the part of `record` that judges while it records. Without --on-finding it does nothing.
type onFinding struct {
	action string
	to     notifying

	judging compliance.Options
	watcher *alert.Watcher
	printer *alert.Printer
	sender  *deliver.Sender
	// stop is closed at the first finding, which sets found.
	stop  chan struct{}
	found atomic.Bool
	// findings counts those that stand, and printed holds their ids.
	findings atomic.Int64
	printed  sync.Map
	failed   atomic.Bool
}

func (o *onFinding) bind(cmd *cobra.Command) {
	wordFlag(cmd, &o.action, "on-finding", "judge while recording, and take this `action` at a finding: print, or stop (kill the tree and exit 1)",
		[]string{printOnFinding, stopOnFinding})
	o.to.bind(cmd)
}

func (o *onFinding) wanted() bool { return o.action != "" }

func (o *onFinding) check() error {
	if o.to.named() && !o.wanted() {
		return errors.New("--notify and --otlp need --on-finding print or --on-finding stop")
	}
	return nil
}

// begin makes the recording feed the judge. Call it last before recording, and end after that.
func (o *onFinding) begin(opts *recorder.Options, command *recorder.Command, judging compliance.Options) (err error) {
	if !o.wanted() {
		return nil
	}
	o.printer = alert.NewPrinter(os.Stderr)
	if o.sender, err = o.to.open(o.printer.Say); err != nil {
		return err
	}
	o.stop = make(chan struct{})
	if o.action == stopOnFinding {
		command.Stop = o.stop
	}
	o.judging = judging
	o.watcher = alert.Watch(alert.Options{Judging: judging, Dir: opts.Site.Store.Dir(), Tell: o.tell, Failed: o.fail})
	toHub := opts.Frames
	opts.Frames = func(run string, frame []byte) {
		o.watcher.Frame(run, frame)
		if toHub != nil {
			toHub(run, frame)
		}
	}
	opts.Remarks = &remarks{say: o.printer.Say, notesOnly: true}
	return nil
}

func (o *onFinding) tell(n compliance.Notice) {
	switch {
	case n.Finding == nil:
	case n.Type == compliance.NoticeWithdrawn:
		o.findings.Add(-1)
	default:
		if !o.found.Swap(true) {
			close(o.stop)
		}
		o.findings.Add(1)
		o.printed.Store(n.Finding.ID, true)
	}
	o.printer.Notice(n)
	o.sender.Send(n, nil)
}

func (o *onFinding) fail(err error) {
	o.failed.Store(true)
	o.printer.Say("--on-finding judges no further, and the recording goes on: %v", err)
}

// commandEnded takes what is sealed when a command has left survivors, and tells what it can while
// somebody is there to hear. It reports whether `record` may return, which it must not while they are being killed.
func (o *onFinding) commandEnded(sealed event.Run) (mayReturn bool) {
	if !o.wanted() {
		return true
	}
	o.watcher.CatchUp()
	if o.action == stopOnFinding && o.found.Load() {
		return false
	}
	if event.AllIdle(sealed.End.Survivors) {
		o.printSettled(sealed)
	}
	o.printer.Flush(false)
	if pending := o.sender.Wait(); pending > 0 {
		o.printer.Say("not yet delivered: %s; trying on in the background", render.Count(pending, "notice"))
	}
	o.printer.Flush(false)
	return true
}

// printSettled prints the findings for which the live judge still awaits a record, although the logs are closed.
func (o *onFinding) printSettled(sealed event.Run) {
	for _, f := range compliance.Project([]event.Run{sealed}, o.judging).Findings {
		if _, again := o.printed.LoadOrStore(f.ID, true); !again {
			o.findings.Add(1)
			o.printer.Notice(compliance.Notice{Type: compliance.NoticeFinding, Finding: &f})
		}
	}
}

// end takes the sealed run, and returns when all has been told.
func (o *onFinding) end(run event.Run) {
	if !o.wanted() {
		return
	}
	o.watcher.Finish(run)
	o.printer.Flush(wasStopped(run))
	o.sender.Close()
	o.printer.Close()
}

// status returns record's exit status, given the command's.
func (o *onFinding) status(run event.Run, command int) int {
	switch findings := o.findings.Load(); {
	case o.action != stopOnFinding:
		return command
	case wasStopped(run):
		return status.Fail.ExitCode()
	case findings > 0:
		say("the command had already ended, so its %s stopped nothing", render.Count(findings, "finding"))
		return status.Fail.ExitCode()
	case o.failed.Load():
		return exitRecordFailed
	default:
		return command
	}
}

func wasStopped(run event.Run) bool {
	return run.End != nil && run.End.Stopped == event.StoppedOnFinding
}
