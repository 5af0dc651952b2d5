package sysmon

import (
	"github.com/acrec/acrec/bus/event"
)

// A Remote watches processes on behalf of this one, as the daemon does.
type Remote interface {
	// Watch records a child of this process from its next exec on.
	Watch(target Target, pub event.Publisher) (Attachment, error)
	// Attach and Sync are as a Monitor's.
	Attach(target Target, pub event.Publisher) (Attachment, error)
	Sync()
	// Pausing reports whether back-pressure has stopped some process.
	Pausing() bool
	// Lost is closed when the remote has gone. Its processes run on.
	Lost() <-chan struct{}
}

// Through returns a monitor whose commands are this process's children, and are watched by a remote.
func Through(remote Remote, reason string) *Monitor {
	return &Monitor{name: EBPF, reason: reason, backend: remoteBackend{remote}}
}

type remoteBackend struct{ Remote }

func (remoteBackend) Close() error { return nil }
