package ptrace

import (
	"errors"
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
}

// next returns at least one report. It takes all that are ready, because the
// kernel offers them in a fixed order, in which busy tasks would starve the rest.
func (w *waiter) next(tasks int) ([]report, error) {
	w.reports = w.reports[:0]
	if err := w.block(); err != nil {
		return nil, err
	}
	for len(w.reports) < tasks && w.poll() {
	}
	return w.reports, nil
}

func (w *waiter) poll() bool {
	var r report
	tid, _, errno := unix.RawSyscall6(unix.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(&r.status)), waitFlags|unix.WNOHANG, 0, 0, 0)
	if r.tid = int(tid); errno != 0 || tid == 0 {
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
