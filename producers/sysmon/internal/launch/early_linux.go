package launch

import (
	"os"
	"slices"
)

// A Stub is a child that was started ahead of its command, as it takes several milliseconds to get ready.
type Stub struct {
	files   []*os.File
	started chan struct{}
	child   *Child
	err     error
}

// StartStub starts a child with these descriptors, in the background. One that
// is never used ends with this process.
func StartStub(files []*os.File) *Stub {
	s := &Stub{files: slices.Clone(files), started: make(chan struct{})}
	go func() {
		defer close(s.started)
		s.child, s.err = spawn(&Command{Files: s.files})
	}()
	return s
}

// take returns the stub's child if it suits the command, and otherwise a new one.
func (s *Stub) take(cmd *Command) (*Child, error) {
	if s == nil {
		return spawn(cmd)
	}
	if <-s.started; s.err != nil {
		return nil, s.err
	}
	suits := slices.Equal(s.files, cmd.Files) && cmd.Launch == nil && !cmd.NewGroup
	if !suits {
		s.child.Abandon()
		return spawn(cmd)
	}
	s.child.cmd = cmd
	return s.child, nil
}
