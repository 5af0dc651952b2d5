package verdicts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// shownLines is how much of the end of a stream is shown to a person.
const shownLines = 8

// Counts says how many cases had each verdict.
func (r *Result) Counts() string {
	counts, flaky := map[status.Status]int{}, 0
	for _, c := range r.Cases {
		counts[c.Verdict]++
		if c.Flaky {
			flaky++
		}
	}
	text := fmt.Sprintf("%d passed, %d failed, %d inconclusive", counts[status.Pass], counts[status.Fail], counts[status.Inconclusive])
	if flaky > 0 {
		text += fmt.Sprintf("; %d flaky", flaky)
	}
	if r.Reason != "" {
		text += "; " + r.Reason
	}
	return text
}

// verdictText is the verdict, with how the repeats went if they disagree.
func (c *Case) verdictText() string {
	if !c.Flaky {
		return string(c.Verdict)
	}
	passes := slices.DeleteFunc(slices.Clone(c.Repeats), func(r Repeat) bool { return r.Verdict != status.Pass })
	return fmt.Sprintf("%s (flaky: %d of %d passed)", c.Verdict, len(passes), len(c.Repeats))
}

func (c *Case) runName() string {
	if c.Run == "" {
		return "no run"
	}
	return wording.When(c.Nested, "nested ") + "run " + c.Run
}

// observed says in a few words what the case's checks saw.
func (c *Case) observed() string {
	var words []string
	for _, check := range c.Checks {
		if check.Kind != event.ExpectTest {
			words = append(words, string(check.Kind)+" "+check.Seen())
		}
	}
	if tests := countTests(c.Checks); tests != "" {
		words = append(words, tests)
	}
	if len(c.Findings) > 0 || len(c.Checks) == 0 && c.HasPolicy {
		words = append(words, render.Count(len(c.Findings), "finding"))
	}
	if waived := len(c.Waived) + len(c.WaivedGaps); waived > 0 {
		words = append(words, fmt.Sprintf("%d waived", waived))
	}
	return strings.Join(words, ", ")
}

// details says all that keeps a case from passing, and all that was waived.
func (c *Case) details() []string {
	var lines []string
	for _, check := range c.Checks {
		if check.Status != status.Pass && !check.withdrawn {
			lines = append(append(lines, check.String()), indented(check.Evidence)...)
		}
	}
	for _, f := range slices.Concat(c.Findings, c.Waived) {
		lines = append(lines, fmt.Sprintf("finding %s, %s: %s", f.ID, f.Rule, &f))
	}
	for _, g := range slices.Concat(c.Gaps, c.WaivedGaps) {
		if g.Reason != c.Reason {
			lines = append(lines, "gap: "+g.String())
		}
	}
	if c.Reason != "" && !slices.ContainsFunc(lines, func(line string) bool { return strings.HasSuffix(line, c.Reason) }) {
		lines = slices.Insert(lines, 0, c.Reason)
	}
	return lines
}

// outputLines are the last lines of each stream.
func (c *Case) outputLines() (lines []string) {
	for _, out := range c.Output {
		all := strings.Split(strings.TrimRight(strings.ReplaceAll(out.Text, "\r\n", "\n"), "\n"), "\n")
		lines = append(append(lines, out.Stream+":"), indented(all[max(0, len(all)-shownLines):])...)
	}
	return lines
}

func shortened(lines []string) (short []string) {
	for _, line := range lines {
		short = append(short, render.Shorten(line, 300))
	}
	return short
}

func indented(lines []string) []string {
	lines = shortened(lines)
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

func (d Difference) String() string {
	var parts []string
	for i, hosts := range [][]string{d.Pass, d.Fail, d.Inconclusive} {
		if len(hosts) > 0 {
			parts = append(parts, []string{"passes", "fails", "is inconclusive"}[i]+" on "+strings.Join(hosts, ", "))
		}
	}
	return d.Case + " " + strings.Join(parts, " but ")
}

// hasSeveralHosts reports whether the cases ran on several hosts, or under several sets of labels.
func (r *Result) hasSeveralHosts() bool {
	return slices.ContainsFunc(r.Cases, func(c Case) bool { return c.Where() != r.Cases[0].Where() })
}

func (r *Result) table() render.Section {
	var rows [][]string
	header := []string{"VERDICT", "CASE", "RUN", "OBSERVED"}
	hasSeveralHosts := r.hasSeveralHosts()
	if hasSeveralHosts {
		header = slices.Insert(header, 2, "HOST")
	}
	for _, c := range r.Cases {
		row := []string{c.verdictText(), c.Case, cmp.Or(c.Run, "-") + wording.When(c.Nested, " (nested)"), c.observed()}
		if hasSeveralHosts {
			row = slices.Insert(row, 2, c.Where())
		}
		rows = append(rows, row)
	}
	return render.Section{Header: header, Rows: rows, Verdicts: "VERDICT"}
}

// Document is the verdicts, ready to be written in any format.
func (r *Result) Document() render.Document {
	sections := []render.Section{r.table()}
	for _, c := range r.Cases {
		if details := c.details(); len(details) > 0 {
			title := fmt.Sprintf("%s %s (%s, %s)", strings.ToUpper(string(c.Verdict)), c.Case, cmp.Or(c.File, c.Host), c.runName())
			sections = append(sections, render.Section{Title: title, Lines: shortened(details), Verbatim: indented(c.outputLines())})
		}
	}
	var differences render.Section
	for _, d := range r.Differences {
		differences.Lines = append(differences.Lines, d.String())
	}
	return render.Document{
		Name: "verdicts", Title: "Verdicts", Status: r.Status, Answer: strings.ToUpper(string(r.Status)) + ": " + r.Counts(),
		Sections: append(sections, differences), Data: r, Tests: r.tests(), Rules: rules, Alerts: r.alerts(),
	}
}

// tests are the verdicts as JUnit lists them.
func (r *Result) tests() []render.Test {
	var tests []render.Test
	for _, c := range r.Cases {
		test := render.Test{Name: naming.Labelled(c.Case, c.Labels), Status: c.Verdict, Message: c.Reason, Duration: c.Duration}
		test.Details = append(c.details(), c.outputLines()...)
		if c.Run != "" {
			test.Details = append(test.Details, fmt.Sprintf("%s on %s; `acrec replay %s` shows the events", c.verdictText(), c.Host, c.Run))
		}
		tests = append(tests, test)
	}
	if r.Reason != "" {
		tests = append(tests, render.Test{Name: "all cases ran", Status: status.Inconclusive, Message: r.Reason})
	}
	return tests
}
