//go:build !linux

package service

import (
	"errors"
	"os"
)

func openProcess(int) (*os.File, error) { return nil, errors.New("attaching needs Linux") }
