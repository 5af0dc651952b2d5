package caserun

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/sandbox"
)

func (r *Runner) confines(c *cases.Case) bool { return r.ConfineAll || c.Sandbox.On }

func (s *Stage) confined() bool { return s.batch.confines(s.written) }

func (r *Runner) checkSandbox(c *cases.Case, probe func() error) error {
	switch {
	case !r.confines(c):
		return nil
	case c.Agent != nil:
		return errors.New("an agent has a confinement of its own, and cannot run in this one")
	case c.Service != nil && !c.Sandbox.Network && !r.Sandbox.AllowNetwork:
		return errors.New(`a service in the sandbox can be reached only with "sandbox: {network: true}"`)
	}
	return probe()
}

// sandbox works on the case's own folders, which are thrown away in any case,
// so that the host checks see what the command did.
func (s *Stage) sandbox() *sandbox.Options {
	if !s.confined() {
		return nil
	}
	opts := s.batch.Sandbox
	opts.InPlace, opts.Writable = true, slices.Sorted(maps.Values(s.Folders))
	opts.AllowNetwork = opts.AllowNetwork || s.Case.Sandbox.Network
	opts.Mounts = append(slices.Clone(opts.Mounts), s.variables["project"], s.variables["case_dir"])
	for _, dir := range s.Case.Sandbox.Mounts {
		opts.Mounts = append(opts.Mounts, inside(s.Case.Dir(), dir))
	}
	if s.Case.Token != nil {
		opts.Mounts = append(opts.Mounts, filepath.Dir(s.variables["token_key"]))
	}
	return &opts
}
