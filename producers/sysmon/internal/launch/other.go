//go:build !linux

package launch

import "os"

// A Stub needs Linux.
type Stub struct{}

// StartStub starts nothing.
func StartStub([]*os.File) *Stub { return nil }
