// Package ptrace is the monitor that needs no privilege. A seccomp filter stops
// a task at each watched syscall, and the tracer asks /proc what the call's
// arguments and result really refer to. What a call means is the decoder's business.
package ptrace
