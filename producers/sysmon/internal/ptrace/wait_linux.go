package ptrace

import (
	"errors"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Only this thread's tasks: other trees, and os/exec, wait in the same process.
const waitFlags = unix.WALL | unix.WNOTHREAD

type report struct {
	tid    int
	status unix.WaitStatus
}

// A waiter collects the reports of tasks.
type waiter struct {
	reports []report
	// skips is how many waits are to go without spinning, and penalty how many the next miss will cost.
	skips, penalty int
	turns          int
	yielded        time.Time
}

// yieldIfDue keeps Go's runtime from preempting the tracer, as it does to a goroutine that has run
// for 10 ms. After each preemption the runtime polls every 20 µs for a while, on the tasks' processors.
func (w *waiter) yieldIfDue() {
	const interval = 8 * time.Millisecond
	if time.Since(w.yielded) >= interval {
		runtime.Gosched()
		w.yielded = time.Now()
	}
}

// next returns at least one report. It takes all that are ready, because the
// kernel offers them in a fixed order, in which busy tasks would starve the rest.
func (w *waiter) next(tasks int) ([]report, error) {
	w.reports = w.reports[:0]
	if !w.spin() {
		if err := w.block(); err != nil {
			return nil, err
		}
	}
	w.gather(tasks)
	return w.reports, nil
}

// nextWhilePinned replaces next while a task is pinned. Spinning would keep that
// task off the shared processor, and other tasks seldom stop then.
func (w *waiter) nextWhilePinned(tasks int) ([]report, error) {
	const gatherEvery = 8
	w.reports = w.reports[:0]
	err := w.block()
	w.turns++
	if err == nil && w.turns%gatherEvery == 0 {
		w.gather(tasks)
	}
	return w.reports, err
}

func (w *waiter) gather(tasks int) {
	for more := true; more && len(w.reports) < tasks; {
		more = w.poll()
	}
}

// spin looks for a report for a moment without sleeping. A busy task is back
// sooner than a sleeping processor wakes. Where that fails, as when the
// processors are all taken, it is tried less and less often.
func (w *waiter) spin() bool {
	const moment, mostSkips = 60 * time.Microsecond, 256
	if w.skips > 0 {
		w.skips--
		return false
	}
	if w.poll() {
		return true
	}
	for start := time.Now(); time.Since(start) < moment; {
		if w.poll() {
			w.penalty /= 2
			return true
		}
	}
	w.skips, w.penalty = w.penalty, min(2*w.penalty+1, mostSkips)
	return false
}

func (w *waiter) poll() bool {
	var r report
	tid, _, errno := unix.RawSyscall6(unix.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(&r.status)), waitFlags|unix.WNOHANG, 0, 0, 0)
	r.tid = int(tid)
	if errno != 0 || tid == 0 {
		return false
	}
	w.reports = append(w.reports, r)
	return true
}

func (w *waiter) block() error {
	for {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-1, &status, waitFlags, nil)
		if err == nil {
			w.reports = append(w.reports, report{tid, status})
		}
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
