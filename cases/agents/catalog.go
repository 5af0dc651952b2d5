package agents

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents/profiles"
	"github.com/acrec/acrec/guard/yamlfile"
)

// Settings is the agents section of acrec.yaml, by profile name.
type Settings map[string]Setting

// A Setting adds a profile, or says where a CLI is.
type Setting struct {
	// Profile is a file that defines the agent, in place of any shipped profile.
	Profile string `yaml:"profile"`
	// Command replaces the profile's command.
	Command string `yaml:"command"`
}

// A Catalog finds the shipped profiles and the user's own.
type Catalog struct {
	Settings Settings
	// Dir is the folder that paths in the settings are relative to.
	Dir string
}

// Names lists the profiles.
func (c Catalog) Names() []string {
	names := slices.AppendSeq(profiles.Names(), maps.Keys(c.Settings))
	slices.Sort(names)
	return slices.Compact(names)
}

// Known returns the names as the catalog spells them, each once.
func (c Catalog) Known(names []string) (known []string, err error) {
	for _, name := range names {
		if name, err = oneOf("agent", name, c.Names()); err != nil {
			return nil, err
		}
		if !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	return known, nil
}

// Profile reads the named profile.
func (c Catalog) Profile(name string) (*Profile, error) {
	name, err := oneOf("agent", name, c.Names())
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(name, ",=[] ") {
		return nil, fmt.Errorf("the agent %q needs a name of letters, digits, dots and dashes", name)
	}
	profile, err := c.read(name)
	if err != nil {
		return nil, err
	}
	if command := c.Settings[name].Command; command != "" {
		profile.Command = commandIn(c.Dir, command)
	}
	return profile, nil
}

func (c Catalog) read(name string) (*Profile, error) {
	if c.Settings[name].Profile == "" {
		if i := slices.Index(profiles.Names(), name); i >= 0 {
			return new(*shippedProfiles()[i]), nil
		}
	}
	file, data, err := c.Source(name)
	if err != nil {
		return nil, err
	}
	profile, err := parse(name, file, data)
	if err != nil {
		return nil, err
	}
	profile.File, profile.Command = file, commandIn(filepath.Dir(file), profile.Command)
	return profile, nil
}

// shippedProfiles are in the order of profiles.Names. Every recording waits for
// them, so they are decoded side by side, and it is left to a test to validate them.
var shippedProfiles = sync.OnceValue(func() []*Profile {
	names := profiles.Names()
	all := make([]*Profile, len(names))
	var decoding sync.WaitGroup
	for i, name := range names {
		all[i] = &Profile{AgentTraits: event.AgentTraits{Name: name}}
		decoding.Go(func() {
			file, data, _ := Catalog{}.Source(name)
			if err := yamlfile.Decode(file, data, all[i]); err != nil {
				panic(err) // the file is compiled in, and every test reads it
			}
		})
	}
	decoding.Wait()
	return all
})

// Baselines returns every profile's baseline, by its name.
func (c Catalog) Baselines() map[string]Baseline {
	baselines := map[string]Baseline{}
	for _, name := range c.Names() {
		if profile, err := c.Profile(name); err != nil {
			baselines[name] = Baseline{Broken: err}
		} else {
			baselines[name] = profile.Baseline
		}
	}
	return baselines
}

// standIn is as much of a broken profile as it takes to recognise its agent, which
// must not be recorded as if it were any other command.
func (c Catalog) standIn(name string, broken error) *Profile {
	p := &Profile{AgentTraits: event.AgentTraits{Name: name, Programs: []string{name}}, Broken: broken}
	if i := slices.Index(profiles.Names(), name); i >= 0 {
		p.Programs = append(p.Programs, shippedProfiles()[i].Programs...)
	}
	// The key is read alone, so that a fault elsewhere in the file does not hide it.
	file, data, _ := c.Source(name)
	var key struct{ Programs []string }
	if yamlfile.Decode(file, programsKey.Find(data), &key) == nil {
		p.Programs = append(p.Programs, key.Programs...)
	}
	return p
}

var programsKey = regexp.MustCompile(`(?m)^programs:.*(?:\n[ -].*)*`)

// Source returns the name and the text of a profile's file.
func (c Catalog) Source(name string) (file string, data []byte, err error) {
	if file = c.Settings[name].Profile; file != "" {
		file = within(c.Dir, file)
		data, err = yamlfile.ReadBytes(file)
		return file, data, err
	}
	data, ok := profiles.Read(name)
	if !ok {
		return "", nil, fmt.Errorf("no profile %q is shipped (%s); one of your own needs agents.%s.profile in acrec.yaml",
			name, yamlfile.Suggest(name, profiles.Names()), name)
	}
	return "profiles/" + name + ".yaml", data, nil
}

// commandIn resolves a path against dir, and leaves a bare name for PATH.
func commandIn(dir, command string) string {
	if strings.Contains(command, "/") {
		return within(dir, command)
	}
	return command
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
