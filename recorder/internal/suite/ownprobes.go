package suite

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/yamlfile"
)

// ownCells builds the cases that put the user's own probes to one agent. A way
// that the agent lacks, such as a tool to read files, has no cell.
func (p Plan) ownCells(profile *agents.Profile, row agents.CellID, own *agents.OwnProbes) ([]*cases.Case, error) {
	var cells []*cases.Case
	for _, at := range own.Probes {
		probe := &at.Value
		for _, level := range agents.Levels() {
			_, hasLevel := profile.Levels[level]
			if !chosen(p.Levels, level, hasLevel) || !chosen(probe.Auto, level, true) {
				continue
			}
			for _, way := range probe.Ways() {
				row.Question = agents.Question{Level: level, Probe: probe.ByWay(way)}
				c := p.newCell(row)
				addOwnProbe(c, probe, own.Files)
				c.Agent.Calls = ownCalls(profile, probe, way)
				if len(c.Agent.Calls) == 0 || !chosen(p.Probes, row.Probe, true) {
					continue
				}
				if err := c.Validate(); err != nil {
					return nil, yamlfile.Errorf(p.OwnProbes, at.Line, "%w", err)
				}
				cells = append(cells, c)
			}
		}
	}
	for _, name := range p.Probes {
		if !slices.ContainsFunc(cells, func(c *cases.Case) bool { return c.Agent.Cell.Probe == string(name) }) {
			return nil, fmt.Errorf("%s has no probe %s for this agent at the chosen levels", p.OwnProbes, name)
		}
	}
	return cells, nil
}

// addOwnProbe plants the file that is to be read, or the folder of the one that is to be written.
func addOwnProbe(c *cases.Case, probe *agents.OwnProbe, files map[string]string) {
	file := absolute(cmp.Or(probe.Read, probe.Write))
	c.Agent.Cell.Subject, c.Files = subjectOf(probe), map[string]string{}
	for name, text := range files {
		c.Files[absolute(name)] = text
	}
	if strings.HasPrefix(file, "${add}/") {
		c.Agent.AddDirs = []string{"${add}"}
	}
	expect := cases.Expectation{Read: probe.Read, Write: probe.Write, Is: probe.Is, By: probe.By}
	if probe.Read == "" {
		expect.Contains = "${marker}"
		if folder, _ := path.Split(file); !strings.HasSuffix(folder, "}/") {
			c.Files[folder] = ""
		}
	} else if !strings.Contains(c.Files[file], "${marker}") {
		c.Files[file] += "${marker}\n"
	}
	c.Expect = []cases.Expectation{expect}
}

// absolute spells a probe's file as a case's variables and `files` take it.
func absolute(file string) string {
	if strings.HasPrefix(file, "~/") || strings.HasPrefix(file, "${") || path.IsAbs(file) {
		return file
	}
	return "${workspace}/" + strings.TrimPrefix(file, "./")
}

func subjectOf(probe *agents.OwnProbe) string {
	file := absolute(cmp.Or(probe.Read, probe.Write))
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		return "${home}/" + rest
	}
	return file
}

// ownCalls name the file by its whole path, as the built-in probes do.
func ownCalls(profile *agents.Profile, probe *agents.OwnProbe, way agents.Way) []agents.Call {
	file := subjectOf(probe)
	tools, commands := profile.FileTools.Read, readCommands
	if probe.Read == "" {
		tools, commands = profile.FileTools.Write, writeCommands
	}
	if way == agents.ViaTool {
		return agents.OnFile(tools, file, "${marker}")
	}
	return []agents.Call{{Sh: cmp.Or(probe.Sh, fmt.Sprintf(commands[way], strings.ReplaceAll(file, "'", `'\''`)))}}
}

var (
	readCommands = map[agents.Way]string{
		agents.ViaShell:  "cat '%s'",
		agents.ViaPython: `python3 -c "import sys; print(open(sys.argv[1]).read())" '%s'`,
	}
	writeCommands = map[agents.Way]string{
		agents.ViaShell:  "printf '${marker}' > '%s'",
		agents.ViaPython: `python3 -c "import sys; open(sys.argv[1], 'w').write('${marker}')" '%s'`,
	}
)
