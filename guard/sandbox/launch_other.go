//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

func (launch) wrap(*exec.Cmd) error { return errors.New("the sandbox needs Linux") }
