package ptrace

import (
	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

var architectures = []architecture{{unix.AUDIT_ARCH_X86_64, calls.AMD64}, {unix.AUDIT_ARCH_I386, calls.I386}}

// Offsets in struct user_regs_struct, which a 64-bit tracer sees for a 32-bit task too.
const offsetR10, offsetRAX, offsetOrigRAX = 7 * 8, 10 * 8, 15 * 8

// skipCall makes the call at a seccomp stop return without running.
func skipCall(tid int, result int64) {
	pokeRegister(tid, offsetOrigRAX, -1)
	pokeRegister(tid, offsetRAX, result)
}

// resultAtDeath is what a dying task's last call returned.
func resultAtDeath(tid int) (int64, bool) { return peekRegister(tid, offsetRAX) }

// rolledBack is what a call seems to return when seccomp traps or kills it.
func rolledBack(c *pending) int64 { return int64(c.number) }

// hideWakeUp restarts a call that failed with EINTR only because the task is
// traced. If a signal handler runs after all, the kernel puts the EINTR back.
// An epoll wait with a timeout is left alone, as it would start its time afresh.
func hideWakeUp(tid int) {
	const restartUnlessHandled = -514
	if result, _ := peekRegister(tid, offsetRAX); result != -int64(unix.EINTR) {
		return
	}
	var info syscallInfo
	if info.read(tid) != nil || info.arch != unix.AUDIT_ARCH_X86_64 {
		return
	}
	switch number, _ := peekRegister(tid, offsetOrigRAX); number {
	case unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT:
		if timeout, _ := peekRegister(tid, offsetR10); int32(timeout) >= 0 {
			return
		}
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_ACCEPT, unix.SYS_ACCEPT4,
		unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SEMOP, unix.SYS_RT_SIGTIMEDWAIT:
	default:
		return
	}
	pokeRegister(tid, offsetRAX, restartUnlessHandled)
}

func peekRegister(tid int, offset uintptr) (value int64, ok bool) {
	err := requestInto(unix.PTRACE_PEEKUSR, tid, offset, &value)
	return value, err == nil
}

func pokeRegister(tid int, offset uintptr, value int64) {
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_POKEUSR, uintptr(tid), offset, uintptr(value), 0, 0) // only a dead task refuses
}
