package sysmon

import (
	"os"
	"syscall"
	"time"

	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/signals"
)

// A job keeps job control working with acrec between a shell and the command.
//
// Ctrl-Z reaches the whole process group. If it stopped acrec at once, a pager
// or editor would be held by its tracer before it could restore the terminal,
// and would stop itself only after `fg`. So acrec ignores the terminal's stop
// signals, and stops when the command has. A nil job does nothing.
type job struct {
	stops   chan syscall.Signal
	ended   chan struct{}
	restore func()
}

// settle is how long the rest of the group gets to handle the stop signal.
const settle = 100 * time.Millisecond

func newJob(wanted bool) *job {
	if !wanted {
		return nil
	}
	return &job{
		stops: make(chan syscall.Signal, 1), ended: make(chan struct{}),
		restore: IgnoreStops(),
	}
}

// stopped takes the signal that stopped the command, or SIGCONT. Only the latest matters.
func (j *job) stopped(sig syscall.Signal) {
	if j == nil {
		return
	}
	select {
	case <-j.stops:
	default:
	}
	j.stops <- sig
}

func (j *job) standInFor(tree backend.Tree) {
	if j != nil {
		go j.follow(tree)
	}
}

func (j *job) follow(tree backend.Tree) {
	var sig syscall.Signal
	var since time.Time
	var settled <-chan time.Time
	for {
		select {
		case <-j.ended:
			return
		case sig = <-j.stops:
			since, settled = time.Now(), time.After(settle)
		case <-settled:
			if time.Since(since) > 2*settle {
				// The whole group was stopped, acrec too. News that it runs again is on its way.
				since, settled = time.Now(), time.After(settle)
			} else if stopsAcrecToo(sig) {
				signals.StopSelf(sig)
				j.resume(tree)
			}
		}
	}
}

// stopsAcrecToo leaves out a SIGSTOP with no terminal, which comes from a supervisor
// that will continue only the command.
func stopsAcrecToo(sig syscall.Signal) bool {
	if sig == syscall.SIGSTOP {
		return hasTerminal()
	}
	return sig != syscall.SIGCONT
}

// resume continues the command, unless it was continued along with acrec.
func (j *job) resume(tree backend.Tree) {
	select {
	case sig := <-j.stops:
		if sig != syscall.SIGCONT {
			signals.StopSelf(sig)
			j.resume(tree)
		}
	case <-j.ended:
	case <-time.After(settle):
		_ = tree.Signal(syscall.SIGCONT) // it may have been killed meanwhile
	}
}

func (j *job) end() {
	if j != nil {
		close(j.ended)
		j.restore()
	}
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err == nil {
		tty.Close()
	}
	return err == nil
}
