package sysmon

import (
	"fmt"

	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/ebpf"
	"github.com/acrec/acrec/producers/sysmon/internal/ptrace"
)

// CanAttach says what keeps this process from attaching, if that can be told without trying.
func CanAttach() error { return ebpf.CanAttach() }

func openShared() (backend.Shared, error) { return ebpf.OpenShared() }

func open(name Backend) (backend.Backend, error) {
	switch name {
	case EBPF:
		return ebpf.Open()
	case Ptrace:
		return ptrace.Open()
	case None:
		return unwatched{}, nil
	default:
		return nil, fmt.Errorf("unknown monitor %q (use auto, ebpf, ptrace or none)", name)
	}
}

// AsOwner runs read with an owner's rights, or with this process's if there is none. They hold on this goroutine alone.
func AsOwner(owner *Owner, read func() error) error { return ebpf.AsOwner(owner, read) }
