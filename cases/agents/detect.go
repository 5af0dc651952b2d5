package agents

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A Stream is the log of a session that writes none to disk.
type Stream struct {
	// When holds the arguments that together make it so. Each may also end one, as
	// stream-json does --output-format=stream-json.
	When []string `yaml:"when"`
	Log  string   `yaml:"log"`
}

// A Detected is an agent that was recognised in a command line.
type Detected struct {
	*Profile
	// Logs are this session's, each as FORMAT:GLOB. A command such as --version has none.
	Logs []string
}

// Describe notes the agent in a run's start.
func (d *Detected) Describe(start *event.RunStart) { d.Profile.Describe(start, d.Logs) }

// A Detector recognises agent CLIs by their command lines.
type Detector struct {
	profiles []*Profile
	escape   func(string) string
}

// Detector reads all the profiles. escape makes a folder's name safe in a glob.
func (c Catalog) Detector(escape func(string) string) *Detector {
	d := &Detector{escape: escape}
	for _, name := range c.Names() {
		profile, err := c.Profile(name)
		if err != nil {
			profile = c.standIn(name, err)
		}
		d.profiles = append(d.profiles, profile)
	}
	return d
}

// Broken says why each profile that could not be read is broken.
func (d *Detector) Broken() (faults []error) {
	for _, profile := range d.profiles {
		if profile.Broken != nil {
			faults = append(faults, profile.Broken)
		}
	}
	return faults
}

// Recognise returns the profile of the agent that a command starts, or nil. It may be Broken.
func (d *Detector) Recognise(argv []string) *Profile {
	if argv, _ = skipLaunchers(argv, nil); len(argv) == 0 {
		return nil
	}
	for _, profile := range d.profiles {
		isItsScript := strings.HasSuffix(argv[0], ".js") && (&Agent{AgentTraits: profile.AgentTraits}).Ships(argv[0])
		if isItsScript || slices.Contains(profile.Programs, programName(argv[0])) {
			return profile
		}
	}
	return nil
}

// Session finds an agent's logs by its command line and the environment that it runs in.
func (d *Detector) Session(profile *Profile, argv, env []string) *Detected {
	command, env := skipLaunchers(argv, env)
	if !profile.opensSession(command) {
		return &Detected{Profile: profile}
	}
	values := profile.ValuesIn(env, ".") // a relative glob starts in the workspace
	return &Detected{profile, profile.logsOf(argv, values.Escaped(d.escape))}
}

// opensSession is false for a command that talks to no model, and so writes no log: `claude --version`, `codex mcp list`.
func (p *Profile) opensSession(command []string) bool {
	if len(command) < 2 {
		return true
	}
	args := command[1:]
	onlyAsks := slices.Contains([]string{"--version", "-v", "-V", "--help", "-h"}, args[len(args)-1]) && !slices.Contains(args, "--")
	if onlyAsks {
		return false
	}
	servesSessions := strings.HasSuffix(args[0], "-server") || slices.Contains(args, "serve")
	joinsSessions := args[0] == "attach" || args[0] == "agents"
	return servesSessions || joinsSessions || !slices.Contains(p.Prompt.OtherCommands, args[0])
}

func (p *Profile) logsOf(argv []string, values Values) []string {
	isMissing := func(want string) bool {
		return !slices.ContainsFunc(argv, func(arg string) bool { return arg == want || strings.HasSuffix(arg, "="+want) })
	}
	if p.Stream.Log != "" && !slices.ContainsFunc(p.Stream.When, isMissing) {
		return []string{p.Stream.Log}
	}
	return p.LogGlobs(values)
}

// LogGlobs returns the profile's logs, each as FORMAT:GLOB, for values that are already escaped.
func (p *Profile) LogGlobs(values Values) []string {
	return p.variables(&Spec{}, values).fillAll(p.Logs)
}

// ValuesIn returns the folders that the CLI uses when it runs in the user's own environment.
func (p *Profile) ValuesIn(env []string, workspace string) Values {
	home := lookUp(env, "HOME")
	parent := cmp.Or(lookUp(env, p.Config.HomeEnv), home)
	return Values{Workspace: workspace, Home: home, Config: cmp.Or(lookUp(env, p.Config.Env), path.Join(parent, p.Config.Folder))}
}

func lookUp(env []string, name string) (value string) {
	for _, variable := range env {
		if rest, ok := strings.CutPrefix(variable, name+"="); ok && name != "" {
			value = rest
		}
	}
	return value
}

// Describe notes in a run's start which agent it records. logs are the session's, each
// as FORMAT:GLOB: an agent may always write those, whatever its profile leaves out.
func (p *Profile) Describe(start *event.RunStart, logs []string) {
	start.Agent = cmp.Or(p.Set, p.Name)
	if p.File == "" {
		return
	}
	traits := p.AgentTraits
	for _, log := range logs {
		if _, glob, _ := strings.Cut(log, ":"); path.IsAbs(glob) {
			traits.Own.Write = append(slices.Clip(traits.Own.Write), glob)
		}
	}
	start.AgentTraits = &traits
}

var launchers = []string{"env", "npx", "bunx", "pnpx", "node", "bun", "nice", "nohup", "timeout"}

// IsLauncher reports whether a program only starts the one that its arguments name.
func IsLauncher(name string) bool { return slices.Contains(launchers, name) }

// skipLaunchers takes programs such as env and npx off the front of a command, with
// their options, and adds the variables that they set.
func skipLaunchers(argv, env []string) ([]string, []string) {
	for len(argv) > 0 && IsLauncher(path.Base(argv[0])) {
		for argv = argv[1:]; len(argv) > 0; argv = argv[1:] {
			if arg := argv[0]; strings.HasPrefix(arg, "-") || isDuration(arg) {
				continue
			} else if !strings.Contains(arg, "=") {
				break
			}
			env = append(slices.Clip(env), argv[0])
		}
	}
	return argv, env
}

func isDuration(arg string) bool {
	_, err := strconv.ParseFloat(strings.TrimRight(arg, "smhd"), 64)
	return err == nil
}

// programName returns a program's file name, or a package's name without its version.
func programName(arg string) string {
	if name, ok := strings.CutPrefix(arg, "@"); ok {
		name, _, _ = strings.Cut(name, "@")
		return "@" + name
	}
	return path.Base(arg)
}
