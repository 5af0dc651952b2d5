//go:build !linux

package folder

import (
	"errors"
	"io/fs"
)

// ownerOf never says root, as there is no daemon to trust.
func ownerOf(fs.FileInfo) uint32 { return ^uint32(0) }

func letSearch(string, uint32) error { return errors.ErrUnsupported }
