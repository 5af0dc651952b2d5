//go:build !linux

package protocol

import (
	"errors"
	"net"
	"os"
)

var errNeedsLinux = errors.New("the daemon needs Linux")

func checkPeer(*net.UnixConn) error         { return errNeedsLinux }
func rights([]*os.File) []byte              { return nil }
func openMemory(*os.File) (*os.File, error) { return nil, errNeedsLinux }
