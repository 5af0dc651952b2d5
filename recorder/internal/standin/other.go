//go:build !linux

package standin

import (
	"errors"
	"os"

	"github.com/acrec/acrec/bus/event"
)

// Possible is false where no command can be recorded.
func Possible() bool { return false }

// Become needs Linux.
func Become([]os.Signal) (event.Exit, error) { return event.Exit{}, errors.ErrUnsupported }

// A Link is never made without Linux.
type Link struct{}

// Connect finds no stand-in.
func Connect(func(os.Signal)) (*Link, error) { return nil, nil }

// Detach does nothing.
func (*Link) Detach(event.Exit) {}
