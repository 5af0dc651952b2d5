package compliance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// tableRows is how many rows of one kind a terminal is shown for a run.
const tableRows = 100

// sections lists the runs, if there are several, and then what each has.
func (r Result) sections() []render.Section {
	runs := render.Section{Header: []string{"RUN", "STATUS", "POLICY", "CASE"}, Verdicts: "STATUS"}
	var lists []render.Section
	saidMissing := map[string]bool{}
	for run, part := range r.byRun() {
		// Every run has the gap for a required run that is missing. A reader needs it once.
		part.Gaps = slices.DeleteFunc(slices.Clone(part.Gaps), func(g Gap) bool {
			isRepeat := saidMissing[g.String()]
			saidMissing[g.String()] = g.Kind == event.GapMissingRun
			return isRepeat
		})
		if run.ID != "" && len(r.Runs) > 1 {
			runs.Rows = append(runs.Rows, []string{run.name(), string(run.Status), run.Policy, naming.Labelled(render.Shorten(run.Case, 80), run.Labels)})
		}
		if run.ID != "" && (len(r.Runs) == 1 || part.listsAnything() || run.Unsettled > 0 || run.Job != nil) {
			lists = append(lists, render.Section{Title: run.title(), Lines: slices.Concat(run.segmentLines(), run.unsettledLines(), run.Job.Lines())})
		}
		lists = append(lists,
			findingTable("FINDING", "WHAT HAPPENED", part.Findings), gapTable("GAP", part.Gaps),
			findingTable("BLOCKED", "WHAT WAS TRIED", part.Blocked),
			findingTable("WAIVED", "WHAT HAPPENED", part.Waived), gapTable("WAIVED GAP", part.WaivedGaps))
	}
	return append([]render.Section{runs}, lists...)
}

func (r Run) name() string { return r.ID + wording.When(r.Nested, " (nested)") }

func (r Run) title() string {
	if len(r.Segments) > 0 {
		return fmt.Sprintf("Run %s, in %d segments: %s", r.name(), len(r.Segments), render.Shorten(r.Case, 60))
	}
	return fmt.Sprintf("Run %s: %s", r.name(), render.Shorten(r.Case, 76))
}

func (r Run) unsettledLines() []string {
	if r.Unsettled == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Left to the next segment, where the record or the effect may yet come: %s.", render.Count(r.Unsettled, "act"))}
}

func findingTable(kind, what string, findings []Finding) render.Section {
	table := render.Section{Header: []string{kind, "RULE", what}, Limit: tableRows}
	for _, f := range findings {
		table.Rows = append(table.Rows, []string{f.ID, string(f.Rule), f.String()})
	}
	return table
}

func gapTable(kind string, gaps []Gap) render.Section {
	table := render.Section{Header: []string{kind, "WHAT IS MISSING"}, Limit: tableRows}
	for _, g := range gaps {
		table.Rows = append(table.Rows, []string{string(g.Kind), g.String()})
	}
	return table
}

func (r Result) listsAnything() bool {
	return len(r.Findings)+len(r.Gaps)+len(r.Blocked)+len(r.Waived)+len(r.WaivedGaps) > 0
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
