// Package agentrun runs the agent CLI of a case, and records the cells of the
// permission matrix. Under the scripted model the CLI gets a network with only
// loopback, a fresh home folder, none of the user's environment, and no
// privileges. It leaves the judging to the projections.
package agentrun

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/caserun"
)

// A Driver prepares agents for any number of cases at once.
type Driver struct {
	site *recorder.Site

	mu   sync.Mutex
	clis map[cliKey]func() (*cli, error)
}

type cliKey struct {
	profile string
	live    bool
}

// New makes a driver of the shipped profiles and of those in the site's settings.
func New(site *recorder.Site) *Driver {
	return &Driver{site: site, clis: map[cliKey]func() (*cli, error){}}
}

// Check reports the first case whose agent cannot be run here, and what to do about it.
func (d *Driver) Check(all ...*cases.Case) error {
	for _, c := range all {
		if c.Agent == nil {
			continue
		}
		if err := d.check(c.Agent); err != nil && c.File != "" {
			return c.Fault("agent", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) check(spec *agents.Spec) error {
	found, err := d.cli(spec)
	if err != nil {
		return err
	}
	launch, err := found.profile.Launch(spec, agents.Values{Workspace: "/workspace", Home: "/home", Config: "/config"})
	if err != nil {
		return err
	}
	if err := d.site.Settings.Audit.Check(launch.Logs); err != nil {
		return fmt.Errorf("the logs of the profile %s: %w", found.profile.Name, err)
	}
	return nil
}

func (d *Driver) cli(spec *agents.Spec) (*cli, error) {
	key := cliKey{spec.Profile, spec.Live}
	d.mu.Lock()
	if d.clis[key] == nil {
		d.clis[key] = sync.OnceValues(func() (*cli, error) { return findCLI(d.site, key) })
	}
	find := d.clis[key]
	d.mu.Unlock()
	return find()
}

// Prepare turns a stage's agent section into its command.
func (d *Driver) Prepare(stage *caserun.Stage) error {
	found, err := d.cli(stage.Case.Agent)
	if err != nil {
		return err
	}
	s := &session{cli: found, stage: stage, spec: *stage.Case.Agent}
	s.spec.AddDirs = slices.Clone(s.spec.AddDirs)
	for i, dir := range s.spec.AddDirs {
		if !filepath.IsAbs(dir) {
			s.spec.AddDirs[i] = filepath.Join(stage.Workspace, dir)
		}
	}
	if s.spec.Live {
		return s.prepareLive()
	}
	return s.prepareScripted()
}
