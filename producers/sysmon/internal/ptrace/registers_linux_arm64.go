package ptrace

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

var architectures = []architecture{{unix.AUDIT_ARCH_AARCH64, calls.ARM64}}

const generalRegisters, syscallRegister = 1, 0x404 // NT_PRSTATUS, NT_ARM_SYSTEM_CALL

func registerSet[T any](op, tid int, set uintptr, value *T) error {
	return requestInto(op, tid, set, &unix.Iovec{Base: (*byte)(unsafe.Pointer(value)), Len: uint64(unsafe.Sizeof(*value))})
}

// skipCall makes the call at a seccomp stop return without running.
func skipCall(tid int, result int64) {
	var regs unix.PtraceRegs
	if registerSet(unix.PTRACE_GETREGSET, tid, generalRegisters, &regs) != nil {
		return
	}
	regs.Regs[0] = uint64(result)
	// Only a dead task refuses.
	_ = registerSet(unix.PTRACE_SETREGSET, tid, generalRegisters, &regs)
	_ = registerSet(unix.PTRACE_SETREGSET, tid, syscallRegister, new(int32(-1)))
}

// resultAtDeath is never known: a call that did not run leaves its first argument in the result's place.
func resultAtDeath(int) (int64, bool) { return 0, false }

// rolledBack is what a call seems to return when seccomp traps or kills it.
func rolledBack(c *pending) int64 { return int64(c.Args[0]) }

// hideWakeUp can do nothing here, as the kernel decides on a restart before it stops the task.
func hideWakeUp(int) {}
