//go:build !linux

package stream

import "syscall"

// dieWithCaller can do nothing here, which leaves it to exitIfOrphaned.
func dieWithCaller(*syscall.SysProcAttr) (release func()) { return func() {} }
