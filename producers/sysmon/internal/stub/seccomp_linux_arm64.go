package stub

import "syscall"

const seccompCall = syscall.SYS_SECCOMP
