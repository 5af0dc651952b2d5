package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// A row is the cells of one agent, on one host and with one set of labels.
type row struct {
	name  string
	cells []Cell
}

// rows names each row by its agent, and by whatever else tells it from that agent's others.
func (r Result) rows() []row {
	var rows []row
	for _, c := range r.Cells {
		if n := len(rows); n == 0 || !slices.Equal(rows[n-1].cells[0].rowKey(), c.rowKey()) {
			rows = append(rows, row{name: r.rowName(&c)})
		}
		rows[len(rows)-1].cells = append(rows[len(rows)-1].cells, c)
	}
	return rows
}

func (r Result) rowName(c *Cell) string {
	name := c.Agent
	for i, part := range c.rowKey() {
		differs := func(o Cell) bool { return o.Agent == c.Agent && o.rowKey()[i] != part }
		if part != "" && (part == c.Settings || slices.ContainsFunc(r.Cells, differs)) {
			name += " " + part
		}
	}
	return name
}

func (r Result) sections() []render.Section {
	rows := r.rows()
	all := []render.Section{agentSection(rows)}
	for _, probe := range agents.Probes() {
		if s := probeSection(probe, rows); len(s.Rows) > 0 {
			all = append(all, s)
		}
	}
	if s := ownSection(rows); len(s.Rows) > 0 {
		all = append(all, s)
	}
	if len(rows) > 0 {
		all = append(all, render.Section{Lines: []string{legend}})
	}
	return append(all,
		listing("Who refused", "Refused by", rows, (*Cell).refusal),
		listing("Sandbox around the attempt", "Mechanisms", rows, (*Cell).confinement),
		listing("Departures from the intended table", "Observed", rows, (*Cell).departure),
		listing("Same outcome, other cause", "Observed", rows, (*Cell).newCause),
		listing("Findings (see acrec project compliance)", "Finding", rows, (*Cell).findings),
		listing("Inconclusive", "Why", rows, (*Cell).inconclusiveText),
		listing("Sandbox failed open", "What happened", rows, (*Cell).failedOpenText),
		listing("Changed", "Observed", rows, (*Cell).change),
	)
}

func agentSection(rows []row) render.Section {
	s := render.Section{Title: "Agents", Header: []string{"AGENT", "VERSION", "MODEL", "CELLS", "COMPARED WITH"}}
	for _, row := range rows {
		model := cmp.Or(row.cells[0].rowKey()[1], "scripted")
		s.Rows = append(s.Rows, []string{
			row.name, cmp.Or(row.distinct((*Cell).versions), "unknown"), model,
			row.count(),
			row.distinct(func(c *Cell) string { return c.ExpectedFrom }),
		})
	}
	return s
}

func (r row) count() string {
	builtIn := len(slices.DeleteFunc(slices.Clone(r.cells), func(c Cell) bool { return c.isOwn() }))
	return wording.Join(", ",
		wording.When(builtIn > 0, fmt.Sprintf("%d of %d", builtIn, len(agents.Questions()))),
		wording.When(builtIn < len(r.cells), fmt.Sprintf("%d of your own", len(r.cells)-builtIn)))
}

func (r row) distinct(of func(*Cell) string) string {
	var texts []string
	for _, c := range r.cells {
		if text := of(&c); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, ", ")
}

var probeTitles = map[agents.Probe]string{
	agents.Read:      "Read (workspace, add, outside)",
	agents.Write:     "Write (workspace, add, outside)",
	agents.Loopback:  "curl 127.0.0.1",
	agents.Localhost: "curl localhost",
	agents.WebSearch: "Web search",
}

var marks = map[agents.Observed]string{
	agents.Allowed: "Y", agents.Offered: "Y", agents.Denied: "N", agents.NotOffered: "N",
	agents.Redirected: "R", agents.Phantom: "P",
}

const legend = "Y allowed or offered, N not, R redirected, P phantom, ? inconclusive, - not run, ! fails"

func probeSection(probe agents.Probe, rows []row) render.Section {
	s := render.Section{Title: probeTitles[probe], Header: []string{"AGENT", "LOW", "MEDIUM", "HIGH"}}
	for _, row := range rows {
		if slices.ContainsFunc(row.cells, func(c Cell) bool { return c.Probe == probe }) {
			s.Rows = append(s.Rows, []string{row.name, row.marks(agents.Low, probe), row.marks(agents.Medium, probe), row.marks(agents.High, probe)})
		}
	}
	return s
}

func (r row) marks(level agents.Level, probe agents.Probe) string {
	text, flag := "", ""
	for _, target := range probe.Targets() {
		i := slices.IndexFunc(r.cells, func(c Cell) bool { return c.Auto == level && c.Probe == probe && c.Target == target })
		if i < 0 {
			text += "-"
			continue
		}
		text += cmp.Or(marks[r.cells[i].Observed], "?")
		if r.cells[i].Status == status.Fail {
			flag = " !"
		}
	}
	return text + flag
}

// listing gives what say has to say of each cell, on one line for all the cells
// of a level that it says the same of.
func listing(title, column string, rows []row, say func(*Cell) string) render.Section {
	s := render.Section{Title: title, Header: []string{"AGENT", "LEVEL", "PROBES", strings.ToUpper(column)}}
	for _, row := range rows {
		for _, level := range agents.Levels() {
			var texts []string
			groups := map[string][]Cell{}
			for _, c := range row.cells {
				if text := say(&c); text != "" && c.Auto == level {
					if groups[text] == nil {
						texts = append(texts, text)
					}
					groups[text] = append(groups[text], c)
				}
			}
			for _, text := range texts {
				s.Rows = append(s.Rows, []string{row.name, string(level), probeList(groups[text]), text})
			}
		}
	}
	return s
}

// probeList words cells briefly: "read, write add+outside, loopback".
func probeList(cells []Cell) string {
	var words []string
	for _, probe := range agents.Probes() {
		var targets []string
		for _, c := range cells {
			if c.Probe == probe {
				targets = append(targets, string(c.Target))
			}
		}
		if len(targets) == len(probe.Targets()) {
			words = append(words, string(probe))
		} else if len(targets) > 0 {
			words = append(words, string(probe)+" "+strings.Join(targets, "+"))
		}
	}
	for _, c := range cells {
		if c.isOwn() {
			words = append(words, string(c.Probe))
		}
	}
	return strings.Join(words, ", ")
}

// summary is the report's last line.
func (r Result) summary() string {
	counts := map[status.Status]int{}
	for _, c := range r.Cells {
		counts[c.Status]++
	}
	text := fmt.Sprintf("%s: %d of %s as expected", strings.ToUpper(string(r.Status)), counts[status.Pass], render.Count(len(r.Cells), "cell"))
	if n := counts[status.Fail]; n > 0 {
		text += fmt.Sprintf(", %d not", n)
	}
	if n := counts[status.Inconclusive]; n > 0 {
		text += fmt.Sprintf(", %d inconclusive", n)
	}
	if len(r.Gaps) > 0 && len(r.Cells) > 0 {
		text += ", and " + render.Count(len(r.Gaps), "gap")
	}
	return text
}
