package recorder

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/internal/forward"
)

// backgroundSegment is how often a segment is sealed while survivors are at work, unless Options.Segment says.
const backgroundSegment = time.Hour

// A follower waits for a command in the foreground, and for its survivors in the background.
type follower struct {
	*Recording
	process  *Process
	tree     *sysmon.Tree
	signals  *forward.Forwarder
	returned func(event.Run)
	// deadline is the command's timeout. It is passed on to expire, unless only idle helpers are left.
	deadline <-chan time.Time
	expire   chan time.Time
	expired  bool

	// These are nil until acrec has returned.
	stopOrders chan os.Signal
	nextSeam   <-chan time.Time
}

// await returns the ending of the last segment, once the whole tree has ended.
func (r *Recording) await(p *Process, signals *forward.Forwarder, returned func(event.Run)) (end event.RunEnd, err error) {
	tree, onHost := p.tree.(*sysmon.Tree)
	if !onHost || returned == nil {
		end, err = p.Wait(context.Background())
		r.noteSignals(&end, signals)
		return end, err
	}
	f := &follower{Recording: r, process: p, tree: tree, signals: signals, returned: returned, expire: make(chan time.Time, 1)}
	f.deadline, p.deadline = p.deadline, f.expire
	done := make(chan struct{})
	go func() {
		defer close(done)
		end, err = p.Wait(context.Background())
	}()
	if f.followUntil(done); f.inBackground() {
		end.Exit = nil // it is in the segment in which the command ended
	} else {
		r.noteSignals(&end, signals)
	}
	return end, err
}

func (f *follower) inBackground() bool { return f.stopOrders != nil }

func (f *follower) followUntil(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case exit := <-f.tree.Outlived():
			f.outlived(exit)
		case <-f.nextSeam:
			_, _ = f.Cut(event.RunEnd{}) // either the segment goes on, or Seal returns the error
		case <-f.stopOrders:
			f.tree.EndSurvivors()
		case now := <-f.deadline:
			if f.inBackground() && event.AllIdle(f.tree.Survivors()) {
				f.tree.EndSurvivors()
			} else {
				f.expired = true
				f.expire <- now
			}
		}
	}
}

// outlived seals a segment, when the command has ended and again when only idle helpers are left.
func (f *follower) outlived(exit event.Exit) {
	end := event.RunEnd{Survivors: f.tree.Survivors()}
	if len(end.Survivors) == 0 || f.expired {
		return // the whole tree is about to end
	}
	f.process.pipes.flush()
	if event.AllIdle(end.Survivors) {
		if !slices.ContainsFunc(end.Survivors, sysmon.IsAgentsDaemon) {
			f.closeLogs()
		}
		f.nextSeam = nil
	} else if f.opts.Segment == 0 {
		f.nextSeam = time.Tick(backgroundSegment)
	}
	if !f.inBackground() {
		end.Exit = &exit
		f.noteSignals(&end, f.signals)
	}
	f.ListSurvivors(f.tree.Survivors)
	sealed, err := f.Cut(end)
	switch {
	case f.inBackground():
	case err == nil:
		f.enterBackground(sealed)
	default:
		f.Publish(event.NewNote(event.SourceRecorder, "survivors", fmt.Sprintf("waiting for %s: %v", event.NameSurvivors(end.Survivors), err)))
	}
}

// closeLogs reads the logs to their end. What is added to them later is not the work of an idle helper.
func (f *follower) closeLogs() {
	f.sealing.Lock()
	defer f.sealing.Unlock()
	if f.tailer != nil {
		f.tailer.Close()
	}
	f.agents.Load().close()
}

func (f *follower) enterBackground(first event.Run) {
	f.stopOrders = make(chan os.Signal, 1)
	f.returned(first)
	signal.Notify(f.stopOrders, syscall.SIGINT, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE) // caught, and so harmless
	f.signals.Stop()
}
