//go:build !linux

package daemon

import (
	"context"
	"errors"
)

// Run needs Linux.
func Run(context.Context, Options) error { return errors.New("the daemon needs Linux") }
