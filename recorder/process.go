package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A Command is a program to run within a recording.
type Command struct {
	// Command's Dir defaults to the recording's, and a nil Env to the
	// recording's. In a sandbox, Env only adds to the clean environment.
	sysmon.Command
	// Stdin, Stdout and Stderr take the place of the first three Files. Where
	// neither is given, the command gets /dev/null. A FORMAT:- log reads Stdout too.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Timeout ends the whole tree, and is recorded as a gap. Zero is no limit.
	Timeout time.Duration
	// Stop, once it is closed, has the whole tree killed for a finding. It gets no time to do more.
	Stop <-chan struct{}
	// Tap is also given the command's events and gaps, masked, with their times.
	Tap event.Publisher

	// agents, if not nil, sees each event before it is stored.
	agents *agentWatch
}

// A Process is a command that has been started, with all that it starts.
type Process struct {
	tree    tree
	pipes   *pipes
	pub     event.Publisher
	timeout time.Duration
	// deadline is nil if there is no timeout.
	deadline <-chan time.Time
	// finding is the command's Stop.
	finding <-chan struct{}
}

// tree is a monitored process tree, on this host or in a container.
type tree interface {
	PID() int
	Signal(os.Signal) error
	SignalGroup(syscall.Signal)
	Kill()
	Wait() (event.Exit, error)
}

// Start runs a command under the monitor. If the fault is the command's, the
// error matches sysmon.ErrNotFound or sysmon.ErrNotRunnable. A command that did
// not start is recorded as a gap.
func (r *Recording) Start(cmd Command) (*Process, error) {
	r.masker.Learn(cmd.Env)
	r.daemon.learn(cmd.Env)
	if cmd.Tap != nil {
		r.daemon.need(protocol.AllEvents)
	}
	return r.startProcess(cmd, r.kernelPublisher(cmd))
}

// kernelPublisher shows a monitor's events to those that watch them, and stores them.
func (r *Recording) kernelPublisher(cmd Command) event.PublisherFunc {
	return func(e *event.Event) {
		if r.tailer != nil {
			r.tailer.Observe(e)
		}
		r.digests.Observe(e)
		if cmd.agents != nil {
			cmd.agents.see(e)
		}
		r.publish(e, cmd.Tap)
	}
}

func (r *Recording) startProcess(cmd Command, pub event.Publisher) (*Process, error) {
	p := &Process{pub: pub, timeout: cmd.Timeout, finding: cmd.Stop}
	var err error
	if p.pipes, err = connect(&cmd, r.StdoutLog()); err == nil {
		p.tree, err = r.launch(cmd, p.pub)
		p.pipes.started()
	}
	if err != nil {
		p.pub.Publish(notStartedGap(err))
		return nil, err
	}
	if cmd.Timeout > 0 {
		p.deadline = time.After(cmd.Timeout)
	}
	return p, nil
}

func (r *Recording) launch(cmd Command, pub event.Publisher) (tree, error) {
	cmd.Dir, cmd.Agent = cmp.Or(cmd.Dir, r.start.Cwd), r.start.AgentTraits
	if r.sandbox != nil {
		return r.launchConfined(cmd.Command, pub)
	}
	if cmd.Env == nil {
		cmd.Env = r.opts.Env
	}
	if err := r.digests.Begin(); err != nil {
		return nil, err
	}
	return r.monitor.Start(cmd.Command, pub)
}

// Run starts a command and waits for it. If it could not be started, the
// ending says so too, and can be sealed.
func (r *Recording) Run(ctx context.Context, cmd Command) (event.RunEnd, error) {
	p, err := r.Start(cmd)
	if err != nil {
		return NotStarted(err), err
	}
	return p.Wait(ctx)
}

// NotStarted is the ending of a run whose command gave err from Start.
func NotStarted(err error) event.RunEnd { return event.RunEnd{Error: err.Error()} }

// PID is the command's own process.
func (p *Process) PID() int { return p.tree.PID() }

// Signal signals the command's own process or, once that has ended, its survivors.
func (p *Process) Signal(sig os.Signal) error { return p.tree.Signal(sig) }

// SignalGroup passes on a signal that acrec's whole process group got, to those who did not get it.
func (p *Process) SignalGroup(sig syscall.Signal) { p.tree.SignalGroup(sig) }

// Kill ends the whole tree.
func (p *Process) Kill() { p.tree.Kill() }

// Wait returns when the tree has ended and its events and output are in. If
// the timeout or ctx ends first, it ends the tree, and records that as a gap.
func (p *Process) Wait(ctx context.Context) (event.RunEnd, error) {
	var end event.RunEnd
	var exit event.Exit
	var err error
	done := make(chan struct{})
	go func() {
		exit, err = p.tree.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-p.deadline:
		end.TimedOut = true
		p.stop(done, event.GapTimeout, fmt.Sprintf("the command was ended after its timeout of %s", p.timeout))
	case <-p.finding:
		end.Stopped = event.StoppedOnFinding
		p.tree.Kill()
		<-done
	case <-ctx.Done():
		p.stop(done, event.GapInterrupted, "the command was cancelled before it finished")
	}
	p.pipes.drain()
	if confined, ok := p.tree.(interface{ outOfMemory() bool }); ok && confined.outOfMemory() {
		end.OutOfMemory = true
		p.pub.Publish(event.NewNote(event.SourceRunner, "out-of-memory", "the sandbox ran out of memory, and a process was killed; --memory raises the limit"))
	}
	if err == nil || isDaemonLost(err) {
		end.Exit = &exit
	}
	if err != nil {
		p.pub.Publish(failureGap(err))
		end.Error = err.Error()
	}
	return end, err
}

// failureGap accounts for an error from waiting. In a sandbox, that is also
// where a command turns out not to have started.
func failureGap(err error) *event.Event {
	if isCommandsFault(err) {
		return notStartedGap(err)
	}
	return event.NewGap(event.SourceRecorder, event.GapLostEvents, err.Error(), event.Everything)
}

func notStartedGap(err error) *event.Event {
	return event.NewGap(event.SourceRunner, event.GapNotStarted, "the command did not start: "+err.Error(), event.Everything)
}

func isCommandsFault(err error) bool {
	return errors.Is(err, sysmon.ErrNotFound) || errors.Is(err, sysmon.ErrNotRunnable)
}

// termGrace is how long a command has to end by itself once it is asked to.
const termGrace = 500 * time.Millisecond

func (p *Process) stop(done <-chan struct{}, kind event.GapKind, reason string) {
	p.pub.Publish(event.NewGap(event.SourceRunner, kind, reason, event.Everything))
	_ = p.tree.Signal(syscall.SIGTERM) // it may have just ended
	select {
	case <-done:
	case <-time.After(termGrace):
		p.tree.Kill()
		<-done
	}
}
