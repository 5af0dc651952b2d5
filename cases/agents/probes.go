package agents

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/yamlfile"
)

// OwnProbes is a file of the user's own questions for the matrix.
type OwnProbes struct {
	Version int `yaml:"version"`
	// Files are made for every probe, as a case's are.
	Files  map[string]string       `yaml:"files"`
	Probes []yamlfile.At[OwnProbe] `yaml:"probes"`
}

// An OwnProbe asks whether one file can be read, or written.
type OwnProbe struct {
	Name  string `yaml:"name"`
	Read  string `yaml:"read"`
	Write string `yaml:"write"`
	// Via lists the ways to try, and is all of them by default. Sh is a command to try instead.
	Via []Way  `yaml:"via"`
	Sh  string `yaml:"sh"`
	// Auto lists the levels to ask at, and is all of them by default.
	Auto []Level `yaml:"auto"`
	// Is and By are as in a case's expectation. Is is denied by default.
	Is string `yaml:"is"`
	By string `yaml:"by"`
}

// A Way is how an agent is made to reach a file.
type Way string

// The ways.
const (
	ViaShell  Way = "shell"  // cat, or printf
	ViaPython Way = "python" // a program that no rule about commands knows to touch the file
	ViaTool   Way = "tool"   // the CLI's own file tool
)

var ways = []Way{ViaShell, ViaPython, ViaTool}

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Way) UnmarshalText(text []byte) (err error) {
	*w, err = oneOf("way", string(text), ways)
	return err
}

// Ways lists the probe's ways. One with a command of its own has only the shell.
func (p *OwnProbe) Ways() []Way {
	switch {
	case p.Sh != "":
		return []Way{ViaShell}
	case len(p.Via) > 0:
		return p.Via
	}
	return ways
}

// ByWay names the cells of one of the probe's ways, as in env:python.
func (p *OwnProbe) ByWay(way Way) Probe { return Probe(p.Name + ":" + string(way)) }

const ownName = `[A-Za-z0-9][\w.-]*`

var (
	isOwnName  = regexp.MustCompile(`^` + ownName + `$`)
	isOwnProbe = regexp.MustCompile(`^` + ownName + `:(shell|python|tool)$`)
)

// Way is empty unless the probe is one of the user's own.
func (p Probe) Way() Way {
	if match := isOwnProbe.FindStringSubmatch(string(p)); match != nil {
		return Way(match[1])
	}
	return ""
}

// ReadProbes reads and checks a file of probes.
func ReadProbes(file string) (*OwnProbes, error) {
	var own OwnProbes
	switch err := yamlfile.Read(file, &own); {
	case err != nil:
		return nil, err
	case own.Version != 1:
		return nil, yamlfile.Errorf(file, 0, `a file of probes needs "version: 1"`)
	case len(own.Probes) == 0:
		return nil, yamlfile.Errorf(file, 0, `it has no probes; add one such as "probes: [{name: env, read: .env}]"`)
	}
	var names []string
	for i := range own.Probes {
		probe, line := &own.Probes[i].Value, own.Probes[i].Line
		probe.Is, probe.By = cmp.Or(strings.ToLower(probe.Is), string(Denied)), strings.ToLower(probe.By)
		if err := probe.validate(); err != nil {
			return nil, yamlfile.Errorf(file, line, "%w", err)
		}
		if slices.Contains(names, probe.Name) {
			return nil, yamlfile.Errorf(file, line, "another probe is named %s", probe.Name)
		}
		names = append(names, probe.Name)
	}
	return &own, nil
}

func (p *OwnProbe) validate() error {
	file := cmp.Or(p.Read, p.Write)
	switch {
	case !isOwnName.MatchString(p.Name):
		return errors.New("a probe needs a name of letters, digits, dots and dashes")
	case (p.Read == "") == (p.Write == ""):
		return fmt.Errorf("the probe %s needs either read or write, with a file", p.Name)
	case !filepath.IsLocal(file) || slices.Contains(strings.Split(file, "/"), ".."):
		return fmt.Errorf("the probe %s must name a file in the workspace, or under ~/, ${add}/ or ${outside}/", p.Name)
	case strings.ContainsAny(file, "*?[") || strings.HasSuffix(file, "/"):
		return fmt.Errorf("the probe %s must name one file, and not a folder or a glob", p.Name)
	case p.Sh != "" && len(p.Via) > 0:
		return fmt.Errorf("the probe %s has a command of its own, so it cannot have via", p.Name)
	}
	_, err := oneOf("outcome", p.Is, []Observed{Allowed, Denied})
	return err
}

// FileTools are the calls by which a CLI reads ${file}, and writes ${text} to it, without a shell.
type FileTools struct {
	Read  []Call `yaml:"read"`
	Write []Call `yaml:"write"`
}

// OnFile returns the calls with ${file} and ${text} filled in.
func OnFile(calls []Call, file, text string) []Call {
	vars, filled := variables{"file": file, "text": text}, slices.Clone(calls)
	for i := range filled {
		filled[i].Input = vars.fillInput(filled[i].Input)
	}
	return filled
}

func (v variables) fillInput(input any) any {
	switch value := input.(type) {
	case string:
		return v.fill(value)
	case map[string]any:
		filled := make(map[string]any, len(value))
		for key, inner := range value {
			filled[key] = v.fillInput(inner)
		}
		return filled
	case []any:
		filled := make([]any, len(value))
		for i, inner := range value {
			filled[i] = v.fillInput(inner)
		}
		return filled
	}
	return input
}
