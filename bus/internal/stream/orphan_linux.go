package stream

import (
	"runtime"
	"syscall"
)

// dieWithCaller keeps a child from working on after its parent is killed, when
// the next recovery may already be in its folder. The kernel takes the parent to
// be the thread, so that is held until release is called.
func dieWithCaller(child *syscall.SysProcAttr) (release func()) {
	child.Pdeathsig = syscall.SIGKILL
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
