// Package runfile is the bytes of a run file: its records, the hash chain over
// its frames, and its seal. It never unpacks a frame. docs/reference/run-format.md
// describes the format.
package runfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/internal/frame"
)

const (
	// version is the latest that is read. A file has the version of its first frame.
	version = frame.Continuing
	// The line ending shows up a transfer that rewrote the file as text.
	name       = "acrec-run\r\n"
	headerSize = 1 + len(name)

	frameRecord    = 'F'
	sealRecord     = 'S'
	recordOverhead = 5 // the type and the length
	trailerSize    = 4 // the seal's length again, so that it can be found from the end
)

// ErrNewer matches the error for a file that a later acrec wrote.
var ErrNewer = errors.New("upgrade acrec")

func errNewer(format int) error {
	return fmt.Errorf("it is in format %d, and this acrec reads format %d: %w", format, version, ErrNewer)
}

// IDLength is the length of a run's id.
const IDLength = 12

// ValidID reports whether id has the form of a run id, which makes it safe in a
// file name or a subject.
func ValidID(id string) bool {
	return len(id) == IDLength && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}
