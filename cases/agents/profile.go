// Package agents describes each agent CLI in one data file, its profile: how to
// recognise and start it, where it logs, how it runs commands, what it touches for
// itself, and what it was measured to allow. It also holds the questions of the
// permission matrix. It starts nothing and judges nothing.
package agents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/yamlfile"
)

// A Profile is all that is known of one agent CLI.
type Profile struct {
	event.AgentTraits `yaml:",inline"`
	// File is where it was read from, and empty for a shipped profile.
	File string `yaml:"-"`
	// Broken is why the file could not be read. Only a Detector returns such a profile, to name its agent.
	Broken  error `yaml:"-"`
	Version int   `yaml:"version"`
	// Command is the program: a name to find on PATH, or a path.
	Command string `yaml:"command"`
	// Package is the CLI's npm package, which says how to install it and, once it
	// is installed, its version.
	Package string `yaml:"package"`
	// Install is the command that installs a CLI that has no package.
	Install string `yaml:"install"`
	// Set names a shipped agent whose own files are this one's too.
	Set    string `yaml:"set"`
	Config Config `yaml:"config"`
	// Logs are the CLI's logs, each as FORMAT:GLOB.
	Logs   []string `yaml:"logs"`
	Stream Stream   `yaml:"stream"`
	// Servers are globs for the JSON or TOML files that list the CLI's MCP servers.
	Servers []string     `yaml:"servers"`
	Prompt  PromptSyntax `yaml:"prompt"`
	// Model is the name that the scripted model goes by.
	Model string `yaml:"model"`

	// Part holds what every run needs. Scripted is added under the scripted
	// model, and then the level's own.
	Part     `yaml:",inline"`
	Scripted Part                `yaml:"scripted"`
	Levels   map[Level]LevelPart `yaml:"levels"`

	Settings  SettingsPart `yaml:"settings"`
	FileTools FileTools    `yaml:"file_tools"`
	WebSearch Search       `yaml:"web_search"`
	Baseline  Baseline     `yaml:"baseline"`
}

// Config locates the CLI's own folder, which is ${config}.
type Config struct {
	// Folder is its name in the home folder, and Env the variable that moves it.
	Folder string `yaml:"folder"`
	Env    string `yaml:"env"`
	// HomeEnv is a variable that the CLI takes in place of HOME.
	HomeEnv string `yaml:"home_env"`
}

// A Part is a share of what it takes to start a CLI.
type Part struct {
	Args []string `yaml:"args"`
	// AddDir is repeated for each added folder, which is ${dir}.
	AddDir []string          `yaml:"add_dir"`
	Env    map[string]string `yaml:"env"`
	// Files are written beforehand, by path.
	Files map[string]string `yaml:"files"`
}

// A LevelPart selects a permission level.
type LevelPart struct {
	Part `yaml:",inline"`
	// Sandbox promises that shell commands are confined by the kernel.
	Sandbox bool `yaml:"sandbox"`
}

// Search describes the CLI's web search.
type Search struct {
	// Tools are the names that it is offered or logged under.
	Tools []string `yaml:"tools"`
	// Calls come first where the CLI offers the tool only on request.
	Calls []Call `yaml:"calls"`
}

// Values are what a profile's variables stand for in one run.
type Values struct {
	Workspace, Home, Config string
	// Tmp is an empty folder of the run's own, and ModelURL is where the scripted
	// model listens. A live run has neither.
	Tmp, ModelURL string
}

// Escaped returns the values with each folder's name made safe in a glob.
func (v Values) Escaped(escape func(string) string) Values {
	return Values{escape(v.Workspace), escape(v.Home), escape(v.Config), escape(v.Tmp), v.ModelURL}
}

// A Launch is a profile made concrete for one run.
type Launch struct {
	Args  []string
	Env   map[string]string
	Files map[string]string
	// Settings is where the case's settings file goes, if it has one.
	Settings string
	// Sandbox says that the level promises one.
	Sandbox bool
}

// defaultPrompt is for a scripted model, which does not read it.
const defaultPrompt = "Run the case."

var variable = regexp.MustCompile(`\$\{([a-z_]+)\}`)

// Launch works out how to start the CLI for a case.
func (p *Profile) Launch(spec *Spec, values Values) (Launch, error) {
	level, err := parseLevel(spec.Auto)
	if err != nil {
		return Launch{}, err
	}
	chosen, ok := p.Levels[level]
	if !ok {
		return Launch{}, fmt.Errorf("the profile %s has no level %s", p.Name, level)
	}
	parts := []Part{p.Part, p.Scripted, chosen.Part}
	if spec.Live {
		parts = []Part{p.Part, chosen.Part}
	}
	vars := p.variables(spec, values)
	launch := Launch{Env: map[string]string{}, Files: map[string]string{}, Sandbox: chosen.Sandbox}
	if spec.Settings != "" {
		parts, launch.Settings = append(parts, p.Settings.Part), vars.fill(p.Settings.File)
	}
	for _, part := range parts {
		launch.add(part, spec.AddDirs, vars)
	}
	launch.Args = append(launch.Args, spec.Args...)
	return launch, nil
}

func (l *Launch) add(part Part, dirs []string, vars variables) {
	l.Args = append(l.Args, vars.fillAll(part.Args)...)
	for _, vars["dir"] = range dirs {
		l.Args = append(l.Args, vars.fillAll(part.AddDir)...)
	}
	for name, value := range part.Env {
		l.Env[name] = vars.fill(value)
	}
	for path, text := range part.Files {
		l.Files[vars.fill(path)] = vars.fill(text)
	}
}

type variables map[string]string

func (p *Profile) variables(spec *Spec, v Values) variables {
	vars := variables{
		"workspace": v.Workspace, "home": v.Home, "config": v.Config, "tmp": v.Tmp, "dir": "",
		"model_url": v.ModelURL, "model": p.Model, "prompt": defaultPrompt,
	}
	if spec.Model != "" {
		vars["model"] = spec.Model
	}
	if spec.Prompt != "" {
		vars["prompt"] = spec.Prompt
	}
	return vars
}

func (v variables) fill(text string) string {
	return variable.ReplaceAllStringFunc(text, func(use string) string { return v[use[2:len(use)-1]] })
}

func (v variables) fillAll(texts []string) []string {
	filled := make([]string, len(texts))
	for i, text := range texts {
		filled[i] = v.fill(text)
	}
	return filled
}

// checkVariables refuses a variable that no run would fill in.
func checkVariables(n *yamlfile.Node, known []string) error {
	for _, use := range variable.FindAllStringSubmatch(n.Text, -1) {
		if !slices.Contains(known, use[1]) {
			return n.Errorf("unknown variable %s (%s)", use[0], yamlfile.Suggest(use[1], known))
		}
	}
	children := slices.Clone(n.Items)
	for _, pair := range n.Pairs {
		if pair.Key == "own" || pair.Key == "shell" {
			continue // these have a policy's variables, and a shell's
		}
		if pair.Key == "file_tools" {
			if err := checkVariables(pair.Value, []string{"file", "text"}); err != nil {
				return err
			}
			continue
		}
		children = append(children, &yamlfile.Node{File: n.File, Line: pair.Line, Text: pair.Key}, pair.Value)
	}
	for _, child := range children {
		if err := checkVariables(child, known); err != nil {
			return err
		}
	}
	return nil
}

// parse reads a profile file.
func parse(name, file string, data []byte) (*Profile, error) {
	node, err := yamlfile.Parse(file, data)
	if err != nil {
		return nil, err
	}
	p := &Profile{AgentTraits: event.AgentTraits{Name: name}}
	if err := node.Decode(p); err != nil {
		return nil, err
	}
	if err := checkVariables(node, slices.Sorted(maps.Keys(p.variables(&Spec{}, Values{})))); err != nil {
		return nil, err
	}
	if err := p.validate(); err != nil {
		return nil, yamlfile.Errorf(file, 0, "%w", err)
	}
	return p, nil
}

func (p *Profile) validate() error {
	switch {
	case p.Version != 1:
		return errors.New(`a profile needs "version: 1"`)
	case p.Command == "":
		return errors.New("a profile needs a command")
	case len(p.Levels) == 0 && len(p.Programs) == 0:
		return errors.New("a profile needs levels (low, medium or high) to be started at, or programs to be recognised by")
	case len(p.Logs) == 0:
		return errors.New("a profile needs logs, as FORMAT:GLOB: only the log shows that a tool was called, or refused")
	case (p.Stream.Log == "") != (len(p.Stream.When) == 0):
		return errors.New("stream needs both when and log")
	}
	if p.Set != "" {
		if _, err := policy.LookUpSet("@" + p.Set); err != nil {
			return err
		}
	}
	return cmp.Or(validateCalls(p.WebSearch.Calls), validateCalls(p.FileTools.Read), validateCalls(p.FileTools.Write), validateTraits(&p.AgentTraits))
}
