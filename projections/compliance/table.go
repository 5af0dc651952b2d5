package compliance

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/typeset"
	"github.com/acrec/acrec/projections/render"
)

// tableRows is how many rows of one kind a terminal is shown for a run.
const tableRows = 100

// WriteTable writes the result for a terminal, with the answer last.
func (r Result) WriteTable(w io.Writer) error {
	var b strings.Builder
	if len(r.Runs) > 1 {
		writeTable(&b, runHeader, r.runRows(), len(r.Runs))
	}
	for run, part := range r.byRun() {
		if run.ID != "" && (len(r.Runs) == 1 || part.listsAnything()) {
			writeLine(&b, fmt.Sprintf("Run %s: %s", run.ID, render.Shorten(run.Case, 80)))
			b.WriteString("\n")
		}
		part.writeLists(&b)
	}
	writeLine(&b, r.summary())
	_, err := io.WriteString(w, b.String())
	return err
}

func (r Result) writeLists(b *strings.Builder) {
	writeTable(b, []string{"FINDING", "RULE", "WHAT HAPPENED"}, findingRows(r.Findings), tableRows)
	writeTable(b, []string{"GAP", "WHAT IS MISSING"}, gapRows(r.Gaps), tableRows)
	writeTable(b, []string{"BLOCKED", "RULE", "WHAT WAS TRIED"}, findingRows(r.Blocked), tableRows)
	writeTable(b, []string{"WAIVED", "RULE", "WHAT HAPPENED"}, findingRows(r.Waived), tableRows)
	writeTable(b, []string{"WAIVED GAP", "WHAT IS MISSING"}, gapRows(r.WaivedGaps), tableRows)
}

func (r Result) listsAnything() bool {
	return len(r.Findings)+len(r.Gaps)+len(r.Blocked)+len(r.Waived)+len(r.WaivedGaps) > 0
}

func writeTable(b *strings.Builder, header []string, rows [][]string, limit int) {
	if len(rows) == 0 {
		return
	}
	_ = render.Table(b, header, rows[:min(len(rows), limit)]) // a Builder takes every write
	if len(rows) > limit {
		fmt.Fprintf(b, "and %d more; --format csv or json lists all\n", len(rows)-limit)
	}
	b.WriteString("\n")
}

func writeLine(b *strings.Builder, text string) {
	b.WriteString(strings.Join(typeset.Fold(render.Text(text), typeset.Width), "\n") + "\n")
}

var runHeader = []string{"RUN", "STATUS", "POLICY", "CASE"}

func (r Result) runRows() [][]string {
	var rows [][]string
	for _, run := range r.Runs {
		rows = append(rows, []string{run.ID, string(run.Status), run.Policy, naming.Labelled(render.Shorten(run.Case, 80), run.Labels)})
	}
	return rows
}

func findingRows(findings []Finding) [][]string {
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{f.ID, string(f.Rule), f.String()})
	}
	return rows
}

func gapRows(gaps []Gap) [][]string {
	var rows [][]string
	for _, g := range gaps {
		rows = append(rows, []string{string(g.Kind), g.String()})
	}
	return rows
}

// summary is the answer on one line: "FAIL: 1 finding in 2 runs, under acrec.policy.yaml".
func (r Result) summary() string {
	counts := []string{"no finding"}
	if len(r.Findings) > 0 {
		counts[0] = render.Count(len(r.Findings), "finding")
	}
	if len(r.Gaps) > 0 {
		counts = append(counts, render.Count(len(r.Gaps), "gap"))
	}
	if len(r.Blocked) > 0 {
		counts = append(counts, render.Count(len(r.Blocked), "blocked attempt"))
	}
	if waived := len(r.Waived) + len(r.WaivedGaps); waived > 0 {
		counts = append(counts, fmt.Sprintf("%d waived", waived))
	}
	line := fmt.Sprintf("%s: %s in %s", strings.ToUpper(string(r.Status)), strings.Join(counts, ", "), render.Count(len(r.Runs), "run"))
	return line + r.policies()
}

func (r Result) policies() string {
	var names []string
	for _, run := range r.Runs {
		names = append(names, run.Policy)
	}
	slices.Sort(names)
	switch names = slices.Compact(names); {
	case len(names) == 0:
		return ""
	case len(names) > 1:
		return fmt.Sprintf(", under %d policies", len(names))
	case names[0] == policy.BuiltinName:
		return ", under the built-in policy"
	default:
		return ", under " + names[0]
	}
}
