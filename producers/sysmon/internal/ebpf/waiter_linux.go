package ebpf

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A waiter waits for a ring in Go's own poller. The ring's reader would wait in a syscall,
// and the runtime watches each of those for 10 ms, which costs more than the records do.
type waiter struct {
	file        *os.File
	raw         syscall.RawConn
	interrupted atomic.Bool
}

func newWaiter(r ring) (*waiter, error) {
	fd, err := unix.FcntlInt(uintptr(r.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	w := &waiter{file: os.NewFile(uintptr(fd), "ring")}
	if err = w.file.SetReadDeadline(time.Time{}); err == nil { // it fails unless the poller has taken the file
		w.raw, err = w.file.SyscallConn()
	}
	if err != nil {
		w.file.Close()
	}
	return w, err
}

// wait returns when the programs have woken it and ready agrees, on interrupt, or after a time.
func (w *waiter) wait(patience time.Duration, ready func() bool) {
	_ = w.file.SetReadDeadline(time.Now().Add(patience))
	if !w.interrupted.Swap(false) {
		_ = w.raw.Read(func(uintptr) bool { return ready() }) // the error is the deadline
	}
}

func (w *waiter) interrupt() {
	w.interrupted.Store(true)
	_ = w.file.SetReadDeadline(time.Now()) // it may be closed
}
