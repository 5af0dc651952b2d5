//go:build !linux

package sysmon

import (
	"errors"

	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

func openShared() (backend.Shared, error) { return nil, errors.New("the daemon needs Linux") }
