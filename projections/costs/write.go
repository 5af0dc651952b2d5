package costs

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/acrec/acrec/projections/render"
)

// Write writes the result as a table, json, markdown, or csv with a row for each run.
func (r Result) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		return render.JSON(w, r)
	case "csv":
		var rows [][]string
		for _, run := range r.Runs {
			rows = append(rows, run.Row())
		}
		return render.CSV(w, Columns(), rows)
	case "markdown":
		return render.Markdown(w, render.Section{Title: "Adversarial costs", Text: r.summary()}, section("MODEL", r.Models), section("TICKET", r.Tickets))
	}
	for _, s := range []render.Section{section("MODEL", r.Models), section("TICKET", r.Tickets)} {
		if len(s.Rows) > 0 {
			if err := render.Table(w, s.Header, s.Rows); err != nil {
				return err
			}
			fmt.Fprintln(w)
		}
	}
	for _, line := range r.summary() {
		fmt.Fprintln(w, render.Text(line))
	}
	return nil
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
