package sysmon

import (
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/ebpf"
)

func openEBPF() (backend.Backend, error) { return ebpf.Open() }
