//go:build !linux

package daemon

import (
	"context"
	"errors"
)

// Run needs Linux.
func Run(context.Context, string, Config) error { return errors.New("the daemon needs Linux") }
