package caserun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/recorder"
)

// setUp runs the case's setup, before the recording begins: neither its
// syscalls nor what it adds to an audit log are the command's.
func (s *Stage) setUp(ctx context.Context) error {
	for _, c := range s.Case.Setup {
		if err := s.setUpWith(ctx, c); err != nil {
			return fmt.Errorf("setup failed: %w%s", err, s.lastLine(setupOutput))
		}
	}
	return nil
}

func (s *Stage) setUpWith(ctx context.Context, c cases.Command) error {
	cmd := s.command(c, setupOutput, setupOutput)
	if len(c.Argv) == 0 {
		// Without -e, a script fails only if its last line does.
		cmd.Argv = slices.Insert(cmd.Argv, 1, "-e")
	}
	end, err := recorder.Unrecorded(ctx, *s.Options, cmd)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return errors.New("it was cancelled")
	case end.TimedOut:
		return fmt.Errorf("it was ended after %s", cmd.Timeout)
	case end.Exit.Status() != 0:
		return errors.New(end.Exit.String())
	}
	return nil
}
