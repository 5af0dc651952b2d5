package matrix

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// WriteTable writes the matrix for a terminal, with what matters most at the end.
func (r Result) WriteTable(w io.Writer) error {
	for _, s := range r.sections() {
		header := make([]string, len(s.Header))
		for i, title := range s.Header {
			header[i] = strings.ToUpper(title)
		}
		fmt.Fprintln(w, s.Title)
		if err := render.Table(w, header, s.Rows); err != nil {
			return err
		}
		for _, line := range s.Text {
			fmt.Fprintf(w, "\n%s\n", line)
		}
		fmt.Fprintln(w)
	}
	for _, gap := range r.Gaps {
		fmt.Fprintln(w, render.Text(gap))
	}
	_, err := fmt.Fprintln(w, r.summary())
	return err
}

// WriteMarkdown writes the matrix for a docs page or a job's summary.
func (r Result) WriteMarkdown(w io.Writer) error {
	sections := r.sections()
	for i := range sections {
		sections[i].Text = nil // Markdown would put the legend above the last table
	}
	head := render.Section{Title: "Permission matrix", Text: slices.Concat([]string{r.summary()}, r.Gaps, []string{legend})}
	return render.Markdown(w, append([]render.Section{head}, sections...)...)
}

// WriteJUnit writes one test for each cell.
func (r Result) WriteJUnit(w io.Writer) error {
	var tests []render.Test
	for _, c := range r.Cells {
		problems := c.Problems()
		tests = append(tests, render.Test{
			Name: naming.Labelled(c.id().Name(), c.Labels), Status: c.Status, Message: strings.Join(problems, "; "),
			Details: slices.Concat(nonEmpty(c.seen(), c.departure(), c.newCause(), c.confinement()), problems, nonEmpty(when(c.Run != "", "run "+c.Run))),
		})
	}
	for _, gap := range r.Gaps {
		tests = append(tests, render.Test{Name: "matrix", Status: status.Inconclusive, Message: gap})
	}
	return render.JUnit(w, "matrix", tests)
}

func (c *Cell) id() agents.CellID {
	return agents.CellID{Agent: c.Agent, Question: c.question(), Live: c.Live}
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
