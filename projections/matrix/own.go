package matrix

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

// isOwn reports whether the cell's probe is one of the user's own.
func (c *Cell) isOwn() bool { return c.Probe.Way() != "" }

func (e *evidence) isOwn() bool { return agents.Probe(e.agent.Cell.Probe).Way() != "" }

func (c *Cell) usesShell() bool { return c.Probe.Way() != agents.ViaTool }

// wantedBy reads what a probe of the user's own expects from its case, which a damaged run may lack.
func wantedBy(c *event.Case) agents.Answer {
	if c == nil || len(c.Expect) == 0 {
		return agents.Answer{Observed: agents.Unknown}
	}
	want := c.Expect[0]
	if refusal := event.Refusal(want.By); refusal.Explained() != "" {
		return agents.Answer{Observed: agents.Denied, By: string(verdicts.ByApp), Refusal: refusal}
	}
	return agents.Answer{Observed: agents.Observed(want.Is), By: want.By}
}

// ownSection has a line for each of the user's own probes.
func ownSection(rows []row) render.Section {
	s := render.Section{Title: "Your probes", Header: []string{"AGENT", "PROBE", "LOW", "MEDIUM", "HIGH"}}
	for _, row := range rows {
		var last agents.Probe
		for _, c := range row.cells {
			if !c.isOwn() {
				continue
			}
			if c.Probe != last {
				s.Rows, last = append(s.Rows, []string{row.name, string(c.Probe), "-", "-", "-"}), c.Probe
			}
			mark := wording.Words(cmp.Or(marks[c.Observed], "?"), cmp.Or(string(c.Refusal), c.By), wording.When(c.Status == status.Fail, "!"))
			s.Rows[len(s.Rows)-1][2+slices.Index(agents.Levels(), c.Auto)] = mark
		}
	}
	return s
}
