// Package diff says what one run did that another did not. It ignores order,
// counts, and the names that differ between any two runs.
package diff

import (
	"fmt"
	"io"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// Options say what to compare.
type Options struct {
	// Routine also compares libraries, caches and scratch files.
	Routine bool
}

// A Result is the difference between two runs. It fails if there is one, and is
// inconclusive if a gap may hide one.
type Result struct {
	Status status.Status `json:"status"`
	First  Side          `json:"first"`
	Second Side          `json:"second"`
	// Routine counts the differences that were left out.
	Routine int `json:"routine"`
}

// A Side is one of the runs.
type Side struct {
	Run    string `json:"run"`
	Case   string `json:"case"`
	Ending string `json:"ending"`
	// Only is what the other run did not do.
	Only []*activity.Act `json:"only"`
	Gaps []event.Gap     `json:"gaps"`
}

// Project compares two runs.
func Project(first, second event.Run, opts Options) Result {
	a, b := activity.Of(first), activity.Of(second)
	r := Result{Status: status.Pass}
	r.First, r.Second = r.side(first, a, b, opts), r.side(second, b, a, opts)
	if len(r.First.Only)+len(r.Second.Only) > 0 || r.endingsDiffer(a, b) {
		r.Status = status.Fail
	} else if !a.Whole() || !b.Whole() {
		r.Status = status.Inconclusive
	}
	return r
}

func (r *Result) endingsDiffer(a, b *activity.Activity) bool {
	return r.First.Ending != r.Second.Ending && a.Whole() && b.Whole()
}

func (r *Result) side(run event.Run, own, other *activity.Activity, opts Options) Side {
	side := Side{Run: run.Start.ID, Case: run.Start.Case, Ending: wording.Ending(run.End), Gaps: own.Gaps}
	shared := map[activity.Key]bool{}
	for _, act := range other.Acts {
		shared[act.Key] = true
	}
	for _, act := range own.Acts {
		switch {
		case shared[act.Key]:
		case act.Routine && !opts.Routine:
			r.Routine++
		default:
			side.Only = append(side.Only, act)
		}
	}
	return side
}

// WriteTable writes one line for each difference: - for the first run, + for the second.
func (r Result) WriteTable(w io.Writer) error {
	var lines []string
	acts := slices.Concat(r.First.Only, r.Second.Only)
	sign := map[*activity.Act]string{}
	for i, act := range acts {
		sign[act] = map[bool]string{true: "-", false: "+"}[i < len(r.First.Only)]
	}
	slices.SortStableFunc(acts, activity.Compare)
	for _, act := range acts {
		lines = append(lines, sign[act]+" "+line(act))
	}
	if r.First.Ending != r.Second.Ending {
		lines = append(lines, "- end     "+r.First.Ending, "+ end     "+r.Second.Ending)
	}
	for _, side := range []Side{r.First, r.Second} {
		for _, gap := range side.Gaps {
			lines = append(lines, "? gap     in "+side.Run+": "+gap.Reason)
		}
	}
	return render.Lines(w, lines)
}

func line(act *activity.Act) string {
	text := fmt.Sprintf("%-7s %s", act.Verb, act.Label())
	if act.By != "" {
		text += ", by " + act.By
	}
	if act.Credential {
		text += " (a credential)"
	}
	return text
}

// Summary is the answer on one line.
func (r Result) Summary() string {
	text := fmt.Sprintf("%s (-) and %s (+) ", r.First.Run, r.Second.Run) + map[status.Status]string{
		status.Pass: "did the same", status.Fail: "differ", status.Inconclusive: "show no difference, but evidence is missing",
	}[r.Status]
	if r.Routine > 0 {
		text += fmt.Sprintf("; --routine shows %s in libraries, caches and scratch files", render.Count(r.Routine, "difference"))
	}
	return text
}
