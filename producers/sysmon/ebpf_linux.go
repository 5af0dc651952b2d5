package sysmon

import (
	"errors"

	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

func openEBPF() (backend.Backend, error) {
	return nil, errors.New("this build has no eBPF monitor")
}
