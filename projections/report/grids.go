package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

// A grid is a table of results, with the reasons for those that do not pass.
type grid struct {
	Corner        string
	Rows, Columns []string
	Notes         []string
	Problems      listing[problem]

	cells map[[2]string][]cell
}

type cell struct {
	Status           status.Status
	Word, Note, Link string
}

type problem struct {
	Status      status.Status
	Title, Link string
	Lines       []string
}

func (g *grid) put(row, column string, c cell) {
	if !slices.Contains(g.Rows, row) {
		g.Rows = append(g.Rows, row)
	}
	if !slices.Contains(g.Columns, column) {
		g.Columns = append(g.Columns, column)
	}
	if g.cells == nil {
		g.cells = map[[2]string][]cell{}
	}
	g.cells[[2]string{row, column}] = append(g.cells[[2]string{row, column}], c)
}

// At returns the results in one place. There are several if a case was run again.
func (g *grid) At(row, column string) []cell { return g.cells[[2]string{row, column}] }

func (g *grid) explain(p problem) {
	if p.Status != status.Pass && g.Problems.hasRoom() {
		g.Problems.Items = append(g.Problems.Items, p)
	}
}

// judgeCases adds the verdicts and the matrix.
func (r *content) judgeCases(runs []event.Run, opts Options) {
	var cases []verdicts.Case
	var cells []event.Run
	judging := verdicts.Options{Latest: opts.Latest, Policies: opts.Compliance.Policies, AsOf: opts.Compliance.AsOf}
	add := func(source event.Run, verdict verdicts.Case) {
		if isProbe(&source) {
			cells = append(cells, source)
		} else {
			cases = append(cases, verdict)
		}
	}
	for i, run := range r.Runs {
		source := runs[i]
		if n := slices.IndexFunc(opts.StaleCases, func(stale event.Run) bool { return stale.Start.ID == run.ID }); n >= 0 {
			source = opts.StaleCases[n]
			run.verdict, _ = verdicts.Judge(source, judging)
		}
		if run.isCase {
			run.Superseded = true // until a grid shows it
			add(source, run.verdict)
		}
	}
	for _, planned := range opts.Unrecorded {
		verdict, _ := verdicts.Judge(planned, judging)
		add(planned, verdict)
	}
	if len(cases) > 0 {
		r.addVerdicts(verdicts.Collect(cases, judging))
	}
	if len(cells) > 0 {
		r.addMatrix(matrix.Project(cells, opts.Expected))
	}
}

// setVerdict gives a case's run the verdict that the page shows for it. A case that was only planned has no run.
func (r *content) setVerdict(id string, verdict status.Status) {
	if run := r.byID[id]; run != nil {
		run.Superseded = false
		run.worsen(verdict)
	}
}

// verdictLink leads to what decided a run's verdict, or else to the gap that says why there is no run.
func (r *content) verdictLink(id string) string {
	if run := r.byID[id]; run != nil {
		return run.pin(decisive(&run.verdict), laterProofs)
	}
	return "#gaps"
}

func (r *content) addVerdicts(result verdicts.Result) {
	r.Verdicts = &grid{Corner: "Case"}
	tests := result.Document().Tests
	for i, c := range result.Cases {
		for _, repeat := range c.Repeats {
			r.setVerdict(repeat.Run, repeat.Verdict)
		}
		link := r.verdictLink(c.Run)
		r.Verdicts.put(c.Case, c.Where(), cell{c.Verdict, string(c.Verdict), observations(&c), link})
		r.Verdicts.explain(problem{c.Verdict, c.Case + " on " + c.Where(), link, tests[i].Details})
	}
	r.Answers = append(r.Answers, answer{"Cases", "verdicts", result.Status, result.Counts() + r.superseded(false)})
}

// superseded counts the runs of probes, or of other cases, that a later run replaced.
func (r *content) superseded(probes bool) string {
	earlier := slices.DeleteFunc(slices.Clone(r.Runs), func(run *run) bool { return !run.Superseded || run.probe != probes })
	if len(earlier) == 0 {
		return ""
	}
	return "; " + render.Count(len(earlier), "earlier run") + " superseded"
}

// decisive returns the events that best show why a case has its verdict.
func decisive(c *verdicts.Case) []uint64 {
	for _, check := range c.Checks {
		if check.Status == c.Verdict && len(check.Events) > 0 {
			return check.Events
		}
	}
	if len(c.Findings) > 0 {
		return c.Findings[0].Events
	}
	return nil
}

func observations(c *verdicts.Case) string {
	var words []string
	if c.Flaky {
		words = append(words, "flaky")
	}
	for _, check := range c.Checks {
		words = append(words, string(check.Kind)+" "+check.Seen())
	}
	if len(c.Findings) > 0 {
		words = append(words, render.Count(len(c.Findings), "finding"))
	}
	return strings.Join(words, ", ")
}

func (r *content) addMatrix(result matrix.Result) {
	r.Matrix = &grid{Corner: "Agent and level", Notes: result.Gaps}
	counts := map[status.Status]int{}
	for _, c := range result.Cells {
		link, probe := r.verdictLink(c.Run), wording.Words(string(c.Probe), string(c.Target))
		r.setVerdict(c.Run, c.Status)
		counts[c.Status]++
		r.Matrix.put(r.agent(&c), probe, cell{c.Status, string(c.Observed), cause(&c), link})
		r.Matrix.explain(problem{c.Status, r.agent(&c) + ": " + probe, link, c.Problems()})
	}
	text := fmt.Sprintf("%d of %s as expected", counts[status.Pass], render.Count(len(result.Cells), "cell"))
	r.Answers = append(r.Answers, answer{"Permissions", "matrix", result.Status, text + r.superseded(true)})
}

// agent names a row of the matrix.
func (r *content) agent(c *matrix.Cell) string {
	name := wording.Words(c.Agent, c.Version)
	if c.Live {
		name += " live"
	}
	if slices.ContainsFunc(r.Runs, func(other *run) bool { return other.Host != c.Host }) {
		name += " on " + c.Host
	}
	return naming.Labelled(name, c.Labels) + ", " + string(c.Auto)
}

func cause(c *matrix.Cell) string {
	return wording.Join(", ",
		wording.When(c.By != "", wording.Words("by", c.By, c.Errno)),
		wording.When(c.Expected != "" && c.Expected != c.Observed, "expected "+string(c.Expected)),
		wording.When(c.FailedOpen, "the sandbox failed open"))
}

// A coverage is the table of fixes.
type coverage struct {
	Notes []string
	Rows  []fix
}

type fix struct {
	fixes.Fix
	Status status.Status
	// Proof is the runs before and after. One that is not on the page has no link.
	Proof [2]struct{ Text, Link string }
}

func (r *content) addFixes(result *fixes.Result) {
	if result == nil {
		return
	}
	r.Fixes = &coverage{Notes: result.Remarks()}
	for _, f := range result.Fixes {
		row := fix{Fix: f, Status: f.Status()}
		for i, end := range []*fixes.Run{f.Before, f.After} {
			if row.Proof[i].Text = end.String(); end != nil && r.byID[end.Run] != nil {
				row.Proof[i].Link = r.byID[end.Run].Link()
			}
		}
		r.Fixes.Rows = append(r.Fixes.Rows, row)
	}
	text := result.Counts()
	if result.Status == status.Pass && result.Coverage < 1 {
		text += ", which is all that --min asks"
	}
	r.Answers = append(r.Answers, answer{"Fixes", "fixes", result.Status, text})
}
