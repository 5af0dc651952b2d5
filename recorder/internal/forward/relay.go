package forward

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Relayed lists the signals that a stand-in must pass on to Relay.
func Relayed() (signals []os.Signal) {
	for _, sig := range forwarded {
		if !signal.Ignored(sig) {
			signals = append(signals, sig)
		}
	}
	return signals
}

// catching is the Forwarder that has this process's signals, if any has.
var catching atomic.Pointer[Forwarder]

// Relay takes a signal that was sent to this process's stand-in as if it had been sent here.
func Relay(sig os.Signal) {
	f := catching.Load()
	switch {
	case arrivals.isCopy(sig, byRelay):
	case f == nil:
		_ = syscall.Kill(os.Getpid(), sig.(syscall.Signal)) // a process may signal itself
	default:
		if slices.Contains(cancelling, sig.(syscall.Signal)) {
			offer(f.cancels, sig)
		}
		offer(f.relayed, sig)
	}
}

// offer drops a signal that there is no room for, as package signal does.
func offer(to chan<- os.Signal, sig os.Signal) {
	select {
	case to <- sig:
	default:
	}
}

// A route is a way by which a signal arrives. One that is sent to the process group, or
// by `pkill acrec`, takes both, and must count once.
type route int

const (
	directly route = 1
	byRelay  route = -1
)

// A tally holds, for each signal, how many more came directly than by relay.
type tally struct {
	mu      sync.Mutex
	surplus map[os.Signal]route
	last    time.Time
}

var arrivals = tally{surplus: map[os.Signal]route{}}

// isCopy counts a signal, and reports whether it has just come by the other route.
func (t *tally) isCopy(sig os.Signal, by route) bool {
	const longestDelay = 2 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last) > longestDelay {
		clear(t.surplus)
	}
	awaited := t.surplus[sig]*by < 0
	t.surplus[sig] += by
	t.last = time.Now()
	return awaited
}
