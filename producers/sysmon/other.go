//go:build !linux

package sysmon

import (
	"errors"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
)

func open(Backend) (backend.Backend, error) {
	return nil, errors.New("recording a command needs Linux")
}

func (remoteBackend) Start(*launch.Command, event.Publisher) (backend.Tree, error) {
	return nil, errors.New("recording a command needs Linux")
}

// CanAttach says what keeps this process from attaching.
func CanAttach() error { return errors.New("attaching needs Linux") }

// ClosedAtStart is known only on Linux.
func ClosedAtStart(int) bool { return false }

// DieOf does nothing where no command can be recorded.
func DieOf(syscall.Signal) {}

func isRootsSince(string, time.Time) bool { return false }

type job struct{}

func newJob(bool) *job               { return nil }
func (*job) stopped(syscall.Signal)  {}
func (*job) standInFor(backend.Tree) {}
func (*job) end()                    {}
