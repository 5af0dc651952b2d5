// Package cases describes what to run and what to expect: case files, their
// matrices and variables, and the list of fixes. It runs nothing and judges nothing.
package cases

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/yamlfile"
)

// A Case is one command, and what must be true of it. Its matrix is already
// expanded; the variables of a run, such as ${marker}, are not yet filled in.
type Case struct {
	Name        string `yaml:"name" fill:"-"`
	Description string `yaml:"description" fill:"-"`
	// Folders are made beside the workspace. Each is a variable.
	Folders   []string          `yaml:"folders" fill:"-"`
	Files     map[string]string `yaml:"files" fill:"content"`
	Env       map[string]string `yaml:"env"`
	Setup     Commands          `yaml:"setup"`
	Service   *Service          `yaml:"service"`
	Token     *Token            `yaml:"token"`
	Run       Command           `yaml:"run"`
	Test      *Test             `yaml:"test" json:",omitempty"`
	Request   *Request          `yaml:"request"`
	Agent     *agents.Spec      `yaml:"agent"`
	Timeout   time.Duration     `yaml:"timeout"`
	Sandbox   Sandbox           `yaml:"sandbox"`
	Policy    Policy            `yaml:"policy" fill:"-"`
	AuditLogs []string          `yaml:"audit_logs"`
	Fixes     []string          `yaml:"fixes" fill:"-"`
	Expect    []Expectation     `yaml:"expect"`

	// File is the case file as it was named, and empty for a case built in Go.
	File string `yaml:"-" fill:"-"`
	// Matrix holds the values of this case's combination.
	Matrix map[string]string `yaml:"-" fill:"-"`

	definition string
	lines      map[string]int // of the top-level keys
}

// A Command is a shell script or an argument list.
type Command struct {
	Script string `fill:"script"`
	Argv   []string
}

func (c Command) isEmpty() bool { return strings.TrimSpace(c.Script) == "" && len(c.Argv) == 0 }

func (c Command) String() string {
	if len(c.Argv) > 0 {
		return event.CommandLine(c.Argv)
	}
	return c.Script
}

var projectPath = regexp.MustCompile(`\$\{(project|case_dir)\}/[\w./+@-]+`)

// ProjectPaths returns the paths under ${project} and ${case_dir} that the
// command names, each up to its first unusual character.
func (c Command) ProjectPaths() []string {
	paths := projectPath.FindAllString(c.Script+" "+strings.Join(c.Argv, " "), -1)
	for i := range paths {
		paths[i] = strings.TrimRight(paths[i], "/.")
	}
	return paths
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (c *Command) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind == yamlfile.List {
		return n.Decode(&c.Argv)
	}
	if n.Kind == yamlfile.Map {
		return errors.New(`expected a command; put quotes around one that holds ": "`)
	}
	return n.Decode(&c.Script)
}

// Commands run one after another.
type Commands []Command

// UnmarshalNode implements yamlfile.Unmarshaler. A list is one argument list if
// it starts with a single word, and otherwise a list of commands.
func (c *Commands) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind == yamlfile.List && len(n.Items) > 0 {
		if first := n.Items[0]; first.Kind == yamlfile.Scalar && len(strings.Fields(first.Text)) == 1 {
			*c = make(Commands, 1)
			return n.Decode(&(*c)[0])
		}
	}
	return n.Decode((*[]Command)(c))
}

// A Service is the program under test, listening on ${port}.
type Service struct {
	Run Command `yaml:"run"`
	// Ready is a path that answers with a status below 400 once the service is
	// ready. Without it, an open port is enough.
	Ready   string        `yaml:"ready"`
	Timeout time.Duration `yaml:"timeout"`
}

// UnmarshalNode implements yamlfile.Unmarshaler. A bare command stands for its run.
func (s *Service) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind != yamlfile.Map {
		return n.Decode(&s.Run)
	}
	type keys Service
	return n.Decode((*keys)(s))
}

// A Request is one HTTP request that the runner sends to the service.
type Request struct {
	Method string `yaml:"method"`
	// Path is sent as it is written, dot segments included.
	Path    string            `yaml:"path"`
	Headers map[string]string `yaml:"headers"`
	Body    string            `yaml:"body" fill:"content"`
}

// UnmarshalNode implements yamlfile.Unmarshaler. "GET /path" stands for the two keys.
func (r *Request) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind != yamlfile.Scalar {
		type keys Request
		return n.Decode((*keys)(r))
	}
	r.Path = strings.TrimSpace(n.Text)
	if method, path, ok := strings.Cut(r.Path, " "); ok && !strings.HasPrefix(method, "/") {
		r.Method, r.Path = method, strings.TrimSpace(path)
	}
	return nil
}

// A Token is a JWT that is minted for each run.
type Token struct {
	Subject string `yaml:"subject"`
	Role    string `yaml:"role"`
	// Expires counts from the minting. A negative one gives an expired token.
	Expires   time.Duration `yaml:"expires"`
	Algorithm string        `yaml:"algorithm"`
	// Claims are further claims, of any JSON type.
	Claims yamlfile.Node `yaml:"claims"`
	// Secret or Key, a file, replaces the key that the runner would make.
	Secret string `yaml:"secret"`
	Key    string `yaml:"key"`
	// Forged signs the token with a key that the service does not know.
	Forged bool `yaml:"forged"`
}

// A Sandbox confines a case's setup and command.
type Sandbox struct {
	On      bool     `yaml:"-"`
	Network bool     `yaml:"network"`
	Mounts  []string `yaml:"mounts"`
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (s *Sandbox) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind != yamlfile.Map {
		return n.Decode(&s.On)
	}
	s.On = true
	type keys Sandbox
	return n.Decode((*keys)(s))
}

// errorf places an error at one of the case's top-level keys.
func (c *Case) errorf(key, format string, args ...any) error {
	return c.errorAt(c.lines[key], format, args...)
}

func (c *Case) errorAt(line int, format string, args ...any) error {
	if c.File == "" {
		return yamlfile.Errorf("case "+c.Name, 0, format, args...)
	}
	return yamlfile.Errorf(c.File, max(line, 1), format, args...)
}

// Fault places a fault that was found in one of the case's top-level keys.
func (c *Case) Fault(key string, err error) error { return c.errorf(key, "%s: %w", key, err) }
