// Package matrix folds the runs of permission probes into a table of what each
// agent really allows at each level, and holds it against what was expected. It
// knows nothing of how an agent is run.
package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/status"
)

// A Result is the matrix.
type Result struct {
	Status status.Status `json:"status"`
	// Expect says what the cells were held against.
	Expect string `json:"expect"`
	// Gaps says in sentences what is missing from the whole, as opposed to from one cell.
	Gaps  []string `json:"gaps"`
	Cells []Cell   `json:"cells"`
}

// Project judges each cell by its latest run on each host and with each set of
// labels. Runs that are not cells are passed over, and so is an advisory run that does not fail.
func Project(runs []event.Run, expected Expected) Result {
	result := Result{Expect: expected.name}
	filled := map[cellKey]bool{}
	for _, run := range latest(runs) {
		cell, ok := Observe(run)
		if !ok {
			if run.Start.Case == "" {
				result.Gaps = append(result.Gaps, fmt.Sprintf("run %s is too damaged to say whether it was a cell", run.Start.ID))
			}
			continue
		}
		cell.judge(expected)
		counts := !run.Advisory || cell.Status == status.Fail
		if counts && !filled[placeOf(&run)] {
			result.Cells, filled[placeOf(&run)] = append(result.Cells, cell), true
		}
	}
	if len(result.Cells) == 0 {
		result.Gaps = append(result.Gaps, "none of the runs is a cell of the matrix; `acrec matrix --agent NAME` makes them")
	}
	sortCells(result.Cells)
	result.conclude()
	return result
}

// Lacking returns the result with a gap for each agent that could not be measured.
func (r Result) Lacking(faults []error) Result {
	for _, fault := range faults {
		r.Gaps = append(r.Gaps, strings.ReplaceAll(fault.Error(), "\n", "; "))
	}
	r.conclude()
	return r
}

func (r *Result) conclude() {
	var all []status.Status
	for _, cell := range r.Cells {
		all = append(all, cell.Status)
	}
	if len(r.Gaps) > 0 {
		all = append(all, status.Inconclusive)
	}
	r.Status = status.Worst(all...)
}

// A cellKey is what the runs of one cell share.
type cellKey struct{ name, host, labels string }

func placeOf(run *event.Run) cellKey {
	return cellKey{cmp.Or(run.Start.Case, run.Start.ID), run.Start.Host, labelText(run.Start.Labels)}
}

// latest returns the runs that no other supersedes, the newest first.
func latest(runs []event.Run) []event.Run {
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(a, b event.Run) int {
		return cmp.Or(cmp.Compare(b.Start.Time, a.Start.Time), cmp.Compare(b.Start.ID, a.Start.ID))
	})
	type madeInside struct {
		cellKey
		outer string
	}
	seen, seenInside := map[cellKey]bool{}, map[madeInside]bool{}
	return slices.DeleteFunc(runs, func(run event.Run) bool {
		key := placeOf(&run)
		superseded := seen[key]
		if inside := (madeInside{key, run.Start.Outer}); run.Advisory {
			superseded, seenInside[inside] = superseded || seenInside[inside], true
		} else {
			seen[key] = true
		}
		return superseded
	})
}

func labelText(labels map[string]string) string { return strings.Join(naming.Labels(labels), ",") }

func sortCells(cells []Cell) {
	order := agents.Questions()
	slices.SortStableFunc(cells, func(a, b Cell) int {
		return cmp.Or(
			slices.Compare(a.rowKey(), b.rowKey()),
			cmp.Compare(slices.Index(order, a.question()), slices.Index(order, b.question())),
			cmp.Compare(a.Probe, b.Probe),
			cmp.Compare(slices.Index(agents.Levels(), a.Auto), slices.Index(agents.Levels(), b.Auto)))
	})
}
