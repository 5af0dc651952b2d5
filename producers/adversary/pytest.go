package adversary

import (
	"bytes"
	_ "embed" // for the Python files
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/testrun"
)

//go:embed harness.py
var harness string

//go:embed tracer.py
var pythonTracer string

//go:embed checkpoints.py
var pythonCheckpoints string

//go:embed checktracer.py
var pythonCheckTracer string

type harnessConfig struct {
	File   string        `json:"file"`
	Path   []string      `json:"path"`
	Probes *tracerConfig `json:"probes"`
	Only   []string      `json:"only"`
	Limit  int           `json:"limit"`
	Canary string        `json:"canary"`
	// Nonce begins each record. It is in no file, argument or variable, so what
	// the code under test merely prints is never taken for one.
	Nonce string `json:"nonce"`
}

// ImportPath lists the folders that a Python suite imports from, relative to the workspace.
func (s Suite) ImportPath() []string {
	folders := []string{".", "src"}
	for _, subject := range s.Subjects {
		if dir := path.Dir(subject.Path); !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return folders
}

func (s Suite) pytestAttempt(random string, only []string, p *probes) *Attempt {
	half := len(random) / 2
	config := harnessConfig{
		File: s.File.Path, Path: s.ImportPath(), Only: only, Limit: s.Limit,
		Canary: "test_" + random[:half], Nonce: random[half:],
	}
	if p.isOn {
		config.Probes = p.tracerConfig()
	}
	return &Attempt{
		Argv:   []string{"python3", "-I", "-B", "-"},
		Stdin:  pythonProgram("main(%s)", config, pythonTracer, pythonCheckpoints, pythonCheckTracer, harness),
		files:  []File{{s.File.Path, fmt.Appendf(nil, "%s\n\n\ndef %s():\n    assert 1 == 2\n", s.File.Source, config.Canary)}},
		canary: config.Canary,
		parse:  func(stdout []byte) []testrun.Test { return parseRecords(stdout, config.Nonce) },
	}
}

// pythonProgram joins sources, and ends with a call in which %s stands for the config.
func pythonProgram(call string, config any, sources ...string) []byte {
	encoded, _ := json.Marshal(config) // strings and numbers cannot fail
	decoding := fmt.Sprintf("json.loads(bytes.fromhex('%x'))", encoded)
	return fmt.Appendf(nil, "%s\nimport json\n%s\n", strings.Join(sources, "\n"), fmt.Sprintf(call, decoding))
}

func parseRecords(stdout []byte, nonce string) []testrun.Test {
	var tests []testrun.Test
	places := map[string]int{}
	for line := range bytes.Lines(stdout) {
		var record testrun.Test
		if text, ok := bytes.CutPrefix(line, []byte(nonce)); !ok || json.Unmarshal(text, &record) != nil {
			continue
		}
		i, known := places[record.Name]
		if !known {
			places[record.Name], tests = len(tests), append(tests, record)
		} else if mayChange(tests[i].Outcome) {
			record.Claims = tests[i].Claims
			tests[i] = record
		}
	}
	return tests
}
