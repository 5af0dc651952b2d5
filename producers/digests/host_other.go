//go:build !linux

package digests

import (
	"errors"
	"os"
	"syscall"
	"time"
)

func stat(string) (*fileState, error)          { return nil, errors.ErrUnsupported }
func statOpen(*os.File) (*fileState, error)    { return nil, errors.ErrUnsupported }
func awaitClockTick(time.Time)                 {}
func umask() uint32                            { return 0 }
func asUser(*syscall.Credential, func()) error { return errors.ErrUnsupported }
