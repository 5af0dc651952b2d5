package ptrace

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

// A task and its tracer take turns, yet the scheduler wakes each on a processor
// of its own, and waking a processor costs more than all the rest of a stop. So a
// task that is alone in making calls is held on the tracer's processor for a while.
//
// The program must not find out: it would size its thread pools by one processor,
// and its children would inherit the restriction. So there is one guest at most,
// and it is let go at any other task's stop and before any call that could tell.

const (
	leaseTerm = 50 * time.Millisecond
	// A lease takes a run of calls, made faster than one in slowCall on average.
	longestRun = 256
	slowCall   = time.Millisecond
)

// affinityCalls read or set the processors that the task in their first argument may
// use: sched_getaffinity, sched_setaffinity and sched_setattr. forkCalls pass them on.
var (
	affinityCalls = [][3]int16{{204, 242, 123}, {203, 241, 122}, {314, 351, 274}}
	forkCalls     = [][3]int16{{57, 2, -1}, {58, 190, -1}, {56, 120, 220}}
)

func among(set [][3]int16, abi calls.ABI, number uint64) bool {
	return slices.ContainsFunc(set, func(numbers [3]int16) bool { return uint64(numbers[abi]) == number })
}

// updateLease counts the call that a task is entering towards a lease, or ends the lease for it.
func (t *tracer) updateLease(k *task, info *syscallInfo, spec *calls.Spec) {
	abi, known := abiOf(info.arch)
	number := uint64(uint32(info.number))
	switch {
	case !known || number > calls.Newest || among(forkCalls, abi, number) || spec != nil && t.mayLoseHold(k, spec):
		t.lease.end()
	case !among(affinityCalls, abi, number):
		t.lease.called()
	case int32(info.args[0]) == 0 || int(int32(info.args[0])) == k.tid:
		t.lease.end()
	default:
		t.lease.pause()
	}
}

// mayLoseHold reports whether, after a call, the task might not be ours to let go.
// An exec gives a thread another id, and can raise a program above us if we left it that right.
func (t *tracer) mayLoseHold(k *task, spec *calls.Spec) bool {
	if spec.Class == calls.Exec {
		return len(k.process.threads) > 1 || t.has(unix.CAP_SYS_ADMIN) && !t.has(unix.CAP_SYS_NICE)
	}
	return spec.Class >= calls.SetUID && spec.Class < calls.Read
}

// A lease keeps a guest task and the tracer on one processor.
type lease struct {
	// caller has made run calls since began, with no word from any other task.
	caller, run, wanted int
	began               time.Time
	// paused is how many calls are yet to go by without counting.
	paused int

	// mu guards the rest against the timer.
	mu                    sync.Mutex
	timer                 *time.Timer
	guest, tracer         int
	shared                unix.CPUSet
	guestsOwn, tracersOwn unix.CPUSet
}

// held reports whether there is a guest.
func (l *lease) held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.guest != 0
}

// heard takes every report. One from another task may have waited for the
// tracer to get its turn, so leases are rare in a tree that works in parallel.
func (l *lease) heard(tid int) {
	if tid == l.caller {
		return
	}
	if l.release() {
		l.wanted = min(2*l.wanted, longestRun)
	}
	l.caller, l.run = tid, 0
}

// called counts one of the caller's calls, while it is still stopped.
func (l *lease) called() {
	if l.paused > 0 {
		l.paused--
		return
	}
	if l.run++; l.run == 1 {
		l.began = time.Now()
	}
	if l.wanted = max(l.wanted, 1); l.run < l.wanted {
		return
	}
	if time.Since(l.began) < time.Duration(l.run)*slowCall {
		l.take(l.caller)
	}
	l.run = 0
}

// end lets the guest go for a reason of its own.
func (l *lease) end() {
	if l.run = 0; l.release() {
		l.wanted /= 2
	}
}

// pause is end for a look at the processors that may come later, or from another task.
func (l *lease) pause() {
	l.end()
	l.paused = longestRun
}

func (l *lease) take(tid int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.guest != 0 || unix.SchedGetaffinity(tid, &l.guestsOwn) != nil || unix.SchedGetaffinity(0, &l.tracersOwn) != nil {
		return
	}
	cpu := currentProcessor()
	l.shared.Zero()
	l.shared.Set(cpu)
	if !l.guestsOwn.IsSet(cpu) || unix.SchedSetaffinity(tid, &l.shared) != nil {
		return
	}
	l.guest, l.tracer = tid, unix.Gettid()
	_ = unix.SchedSetaffinity(0, &l.shared) // a refusal only costs time
	l.timer = time.AfterFunc(leaseTerm, func() { l.release() })
}

// release reports whether there was a guest. What anyone else has set since is left alone.
func (l *lease) release() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.guest == 0 {
		return false
	}
	l.timer.Stop()
	l.restore(l.guest, &l.guestsOwn)
	l.restore(l.tracer, &l.tracersOwn)
	l.guest = 0
	return true
}

func (l *lease) restore(tid int, own *unix.CPUSet) {
	var now unix.CPUSet
	if unix.SchedGetaffinity(tid, &now) == nil && now == l.shared {
		_ = unix.SchedSetaffinity(tid, own) // it was allowed before, so the task is gone
	}
}

func currentProcessor() int {
	var cpu uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0) // the arguments are valid
	return int(cpu)
}
