package daemon

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// withoutLingering closes something that a client has had a hand in. It may have sent a socket with
// SO_LINGER, whose last close holds a thread for as long as it likes, and Go ends a program that has
// 10,000 threads. A signal ends that wait, and Go takes a spare SIGURG for nothing.
func withoutLingering(closeIt func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread, closed := unix.Gettid(), make(chan struct{})
	defer close(closed)
	go func() {
		for {
			select {
			case <-closed:
				return
			case <-time.After(10 * time.Millisecond):
				_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG) // the thread may have ended
			}
		}
	}()
	closeIt()
}
