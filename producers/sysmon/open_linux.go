package sysmon

import (
	"fmt"

	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

func open(name Backend) (backend.Backend, error) {
	switch name {
	case EBPF:
		return openEBPF()
	case Ptrace, None:
		return unwatched{}, nil
	default:
		return nil, fmt.Errorf("unknown monitor %q (use auto, ebpf, ptrace or none)", name)
	}
}
