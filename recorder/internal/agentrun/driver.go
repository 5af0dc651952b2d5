// Package agentrun runs the agent CLI of a case, and builds the cases of the
// permission matrix. Under the scripted model the CLI gets a network with only
// loopback, a fresh home folder, none of the user's environment, and no
// privileges. It judges nothing.
package agentrun

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/caserun"
	"github.com/acrec/acrec/recorder/internal/witness"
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

// Catalog returns the profiles that the driver knows.
func (d *Driver) Catalog() agents.Catalog {
	return agents.Catalog{Settings: d.site.Settings.Agents, Dir: filepath.Dir(d.site.Find("acrec.yaml"))}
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
		d.clis[key] = sync.OnceValues(func() (*cli, error) { return findCLI(d.Catalog(), key) })
	}
	find := d.clis[key]
	d.mu.Unlock()
	return find()
}

// Prepare turns a stage's agent section into its command. It is a caserun.Runner's Agent.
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

// A session is one run of a CLI.
type session struct {
	*cli
	stage  *caserun.Stage
	spec   agents.Spec
	launch agents.Launch
}

// apply sets the command and its logs. base is the environment that the
// profile's variables, and then the case's, are added to.
func (s *session) apply(values agents.Values, base []string) (err error) {
	if s.launch, err = s.profile.Launch(&s.spec, values); err != nil {
		return err
	}
	s.stage.Command.Argv = append([]string{s.path}, s.launch.Args...)
	s.stage.Command.Env = environment(base, s.launch.Env, s.stage.Case.Env)
	if len(s.stage.Case.AuditLogs) == 0 {
		s.followLogs(values)
	}
	amend := s.stage.Options.Amend
	s.stage.Options.Amend = func(start *event.RunStart) {
		if amend != nil {
			amend(start)
		}
		start.Agent = cmp.Or(s.profile.Set, start.Agent)
	}
	if s.profile.File != "" {
		s.stage.Options.Protect = append(s.stage.Options.Protect, s.profile.File)
	}
	return s.writeFiles()
}

func (s *session) followLogs(values agents.Values) {
	for _, path := range []*string{&values.Workspace, &values.Home, &values.Config, &values.Tmp} {
		*path = auditlog.EscapeGlob(*path)
	}
	asGlobs, _ := s.profile.Launch(&s.spec, values) // it has just succeeded
	s.stage.Options.AuditLogs = append(s.stage.Options.AuditLogs, asGlobs.Logs...)
}

// writeFiles stays within the run's own folders: a live run's home is the user's.
func (s *session) writeFiles() error {
	scratch, err := os.OpenRoot(s.stage.Scratch)
	if err != nil {
		return err
	}
	defer scratch.Close()
	for path, text := range s.launch.Files {
		name, _ := filepath.Rel(s.stage.Scratch, path)
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the profile %s would write %s, which is outside the run's own folders", s.profile.Name, path)
		}
		if err := cmp.Or(scratch.MkdirAll(filepath.Dir(name), 0o755), scratch.WriteFile(name, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// environment sets each of the layers' variables in base, later ones last.
func environment(base []string, layers ...map[string]string) []string {
	env := slices.Clone(base)
	for _, layer := range layers {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
			env = append(env, name+"="+layer[name])
		}
	}
	return env
}

func (s *session) prepareLive() error {
	env := s.stage.Command.Env
	home := runner.Lookup(env, "HOME")
	config := cmp.Or(runner.Lookup(env, s.profile.Config.Env), filepath.Join(home, s.profile.Config.Folder))
	marker := witness.NewOutput(s.stage.Marker)
	s.stage.Command.Stdout = io.MultiWriter(s.stage.Command.Stdout, marker)
	s.stage.After(func(pub event.Publisher, outcome caserun.Outcome) {
		report := s.describe()
		report.MarkerReturned = marker.Found(s.stage.Marker)
		s.publish(pub, report, s.crash(outcome))
	})
	return s.apply(agents.Values{Workspace: s.stage.Workspace, Home: home, Config: config}, env)
}
