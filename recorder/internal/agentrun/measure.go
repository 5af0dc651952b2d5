package agentrun

import (
	"context"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/recorder/internal/caserun"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// liveTries is how often a real model is asked, since it may not do as it is told.
const liveTries = 3

// Measure records the plan's cells with a runner whose Agents is this driver, and
// holds them against what is expected. A cell that ctx cuts off is inconclusive.
func (d *Driver) Measure(ctx context.Context, with *caserun.Runner, plan Plan, expected matrix.Expected) (matrix.Result, error) {
	cells, err := d.cells(plan, expected)
	if err != nil {
		return matrix.Result{}, err
	}
	var all []event.Run
	for try := 0; try < liveTries && len(cells) > 0 && ctx.Err() == nil; try++ {
		runs, err := with.Run(ctx, cells)
		if err != nil && ctx.Err() == nil {
			return matrix.Result{}, err
		}
		all = append(all, runs...)
		cells = slices.DeleteFunc(cells, func(c *cases.Case) bool { return !c.Agent.Live || isAnswered(c, runs) })
	}
	return matrix.Project(append(all, selection.StandIns(all)...), expected), nil
}

func isAnswered(c *cases.Case, runs []event.Run) bool {
	return slices.ContainsFunc(runs, func(run event.Run) bool {
		if run.Start.Case != c.RecordedName() {
			return false
		}
		cell, _ := matrix.Observe(run)
		return cell.Observed.Conclusive()
	})
}
