// Package forward passes the signals that acrec gets on to the command that it
// records, unless the command got them too.
//
// The two share a process group, so Ctrl-C or `kill -TERM -PGID` reaches both,
// while `kill PID` reaches only acrec. Many programs take a second signal as an
// order to stop at once. The kernel does not say how a signal was addressed, so a
// third process stays in the group, and tells which signals it got.
package forward

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

var forwarded = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1,
	syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGTERM, syscall.SIGWINCH,
}

var cancelling = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}

// A Command is where signals go.
type Command interface {
	Signal(os.Signal) error
	// SignalGroup passes on a signal that this process's whole group got.
	SignalGroup(syscall.Signal)
}

// A Forwarder catches this process's signals until Stop.
type Forwarder struct {
	// caught gets this process's own signals, and relayed those of its stand-in.
	caught, relayed chan os.Signal
	// cancels gets the signals that are orders to stop, until noted is closed. lastCancel says when each last came.
	cancels    chan os.Signal
	noted      chan struct{}
	lastCancel map[os.Signal]time.Time
	bystander  *bystander
	stopped    chan struct{}
}

// Prepare gets ready in the background. Call the result just before the command is started: it starts
// to catch signals. A signal that was ignored from the start, as under nohup, stays ignored.
func Prepare() func() *Forwarder {
	started := make(chan *bystander, 1)
	go func() { started <- startBystander() }()
	return func() *Forwarder { return catch(<-started) }
}

func catch(b *bystander) *Forwarder {
	f := &Forwarder{
		caught: make(chan os.Signal, 16), relayed: make(chan os.Signal, 16), bystander: b, stopped: make(chan struct{}),
		cancels: make(chan os.Signal, 16), noted: make(chan struct{}), lastCancel: map[os.Signal]time.Time{},
	}
	go f.noteCancels()
	for _, sig := range forwarded {
		if signal.Ignored(sig) {
			continue
		}
		signal.Notify(f.caught, sig)
		if slices.Contains(cancelling, sig) {
			signal.Notify(f.cancels, sig)
		}
	}
	// A closed stderr must not end acrec before it has sealed the run.
	signal.Notify(f.caught, syscall.SIGPIPE)
	catching.Store(f)
	return f
}

// To forwards signals in the background.
func (f *Forwarder) To(cmd Command) {
	go func() {
		for {
			select {
			case <-f.stopped:
				return
			case sig := <-f.caught:
				if !arrivals.isCopy(sig, directly) {
					f.pass(sig.(syscall.Signal), cmd)
				}
			case sig := <-f.relayed:
				f.pass(sig.(syscall.Signal), cmd)
			}
		}
	}()
}

func (f *Forwarder) pass(sig syscall.Signal, cmd Command) {
	switch {
	case sig == syscall.SIGPIPE: // from a write of acrec's own
	case f.sentToGroup(sig):
		cmd.SignalGroup(sig)
	default:
		_ = cmd.Signal(sig) // it may have just ended
	}
}

func (f *Forwarder) sentToGroup(sig syscall.Signal) bool {
	if f.bystander.got(sig) {
		return true
	}
	// systemd signals the processes of a unit one after another, starting with acrec.
	time.Sleep(20 * time.Millisecond)
	return f.bystander.got(sig)
}

// Cancelled reports whether this process was told to stop. Call it once the
// command has ended: one that handles Ctrl-C may well exit with 0.
func (f *Forwarder) Cancelled() bool {
	f.endCancels()
	return len(f.lastCancel) > 0
}

// GotSince reports whether one of some orders to stop came after a time. Call Cancelled first.
func (f *Forwarder) GotSince(since time.Time, signals ...os.Signal) bool {
	return slices.ContainsFunc(signals, func(sig os.Signal) bool { return f.lastCancel[sig].After(since) })
}

func (f *Forwarder) noteCancels() {
	defer close(f.noted)
	for sig := <-f.cancels; sig != nil; sig = <-f.cancels {
		f.lastCancel[sig] = time.Now()
	}
}

func (f *Forwarder) endCancels() {
	signal.Stop(f.cancels) // this waits for a signal that is on its way
	select {
	case f.cancels <- nil:
	case <-f.noted:
	}
	<-f.noted
}

// Stop gives the signals their default handling again.
func (f *Forwarder) Stop() {
	if !catching.CompareAndSwap(f, nil) {
		return // it has stopped already
	}
	signal.Stop(f.caught)
	f.endCancels()
	close(f.stopped)
	f.bystander.end()
}
