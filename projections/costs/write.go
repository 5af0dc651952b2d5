package costs

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/acrec/acrec/projections/render"
)

// WriteCSV writes one row for each run.
func (r Result) WriteCSV(w io.Writer) error {
	var rows [][]string
	for _, run := range r.Runs {
		rows = append(rows, run.Row())
	}
	return render.CSV(w, Columns(), rows)
}

// WriteMarkdown writes the sums for a job's summary.
func (r Result) WriteMarkdown(w io.Writer) error {
	return render.Markdown(w, render.Section{Title: "Adversarial costs", Text: r.summary()}, section("MODEL", r.Models), section("TICKET", r.Tickets))
}

// WriteTable writes the sums for a terminal.
func (r Result) WriteTable(w io.Writer) error {
	for _, s := range []render.Section{section("MODEL", r.Models), section("TICKET", r.Tickets)} {
		if len(s.Rows) > 0 {
			if err := render.Table(w, s.Header, s.Rows); err != nil {
				return err
			}
			fmt.Fprintln(w)
		}
	}
	return render.Lines(w, r.summary())
}

func section(by string, totals []Total) render.Section {
	s := render.Section{Header: []string{by, "RUNS", "TOKENS IN", "TOKENS OUT", "COST", "GENERATED", "CATCHES", "BROKEN"}}
	for _, t := range totals {
		numbers := strings.Fields(fmt.Sprint(t.Runs, t.InputTokens, t.OutputTokens, t.TestsGenerated, t.BugsFound, t.BrokenTests))
		s.Rows = append(s.Rows, []string{cmp.Or(t.Name, "(none)"), numbers[0], numbers[1], numbers[2], t.dollars(), numbers[3], numbers[4], numbers[5]})
	}
	return s
}

func (t Total) dollars() string {
	switch t.Unpriced {
	case 0:
		return fmt.Sprintf("$%.4f", t.Cost)
	case t.Runs:
		return "unknown"
	}
	return fmt.Sprintf("$%.4f + unknown", t.Cost)
}

func (r Result) summary() []string {
	lines := []string{"There is no adversarial run."}
	if t := r.Total; t.Runs > 0 {
		lines[0] = fmt.Sprintf("%s: cost %s, %s found, %s.",
			render.Count(t.Runs, "run"), t.dollars(), render.Count(t.BugsFound, "bug"), render.Count(t.BrokenTests, "broken test"))
	}
	if len(r.Doubtful) > 0 {
		lines = append(lines, "Inconclusive, for these runs are not whole or not trusted: "+strings.Join(r.Doubtful, ", "))
	}
	return lines
}
