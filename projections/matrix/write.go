package matrix

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// Document is the matrix, ready to be written in any format.
func (r Result) Document() render.Document {
	return render.Document{
		Name: "matrix", Title: "Permission matrix", Status: r.Status, Answer: r.summary(), Data: r, Tests: r.tests(),
		Sections: append(r.sections(), render.Section{Lines: r.Gaps}),
	}
}

// tests has one test for each cell.
func (r Result) tests() (tests []render.Test) {
	for _, c := range r.Cells {
		problems := c.Problems()
		observed := wording.NonEmpty(c.outcomeText(), c.departure(), c.newCause(), c.confinement())
		tests = append(tests, render.Test{
			Name: naming.Labelled(c.id().Name(), c.Labels), Status: c.Status, Message: strings.Join(problems, "; "),
			Details: slices.Concat(observed, problems, wording.NonEmpty(wording.When(c.Run != "", "run "+c.Run))),
		})
	}
	for _, gap := range r.Gaps {
		tests = append(tests, render.Test{Name: "matrix", Status: status.Inconclusive, Message: gap})
	}
	return tests
}

func (c *Cell) id() agents.CellID {
	return agents.CellID{Agent: c.Agent, Question: c.question(), Live: c.Live, Settings: c.Settings}
}
