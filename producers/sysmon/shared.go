package sysmon

import (
	"os"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

// An Owner is an ordinary user for whom root records.
type Owner = backend.Owner

// A Shared monitor keeps the eBPF programs loaded, and watches the trees of many users.
// It does not ask whether a user should see a target.
type Shared struct {
	shared backend.Shared
}

// OpenShared loads the programs. Its error names the cause and the remedy.
func OpenShared() (*Shared, error) {
	shared, err := openShared()
	if err != nil {
		return nil, err
	}
	return &Shared{shared}, nil
}

// Close unloads the programs. Close every UserMonitor first.
func (s *Shared) Close() error { return s.shared.Close() }

// Around returns the trees that the process behind a pidfd is in, the innermost first.
func (s *Shared) Around(pidfd *os.File) []Attachment { return s.shared.Around(pidfd) }

// A UserMonitor is one user's share of the monitor: a ring and a reader, so that a storm holds up nobody else.
type UserMonitor struct {
	share backend.Share
}

// For returns a share, for all the trees of one user.
func (s *Shared) For(_ uint32) (*UserMonitor, error) {
	share, err := s.shared.NewMonitor()
	if err != nil {
		return nil, err
	}
	return &UserMonitor{share}, nil
}

// Watch records another process's child from its next exec on.
func (u *UserMonitor) Watch(target Target, pub event.Publisher) (Attachment, error) {
	return u.share.Watch(target, pub)
}

// Attach is as Monitor.Attach.
func (u *UserMonitor) Attach(target Target, pub event.Publisher) (Attachment, error) {
	return u.share.Attach(target, pub)
}

// Sync is as Monitor.Sync. It does nothing after Close.
func (u *UserMonitor) Sync() { u.share.Sync() }

// Pausing reports whether back-pressure has stopped one of the user's processes.
func (u *UserMonitor) Pausing() bool { return u.share.Pausing() }

// Close gives the share back. Finish its trees first.
func (u *UserMonitor) Close() error { return u.share.Close() }
