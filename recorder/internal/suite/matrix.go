package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/producers/caserun"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// A Plan chooses cells of the matrix. Only Agents is required: any other empty list means all.
type Plan struct {
	Agents  []string
	Levels  []agents.Level
	Probes  []agents.Probe
	Targets []agents.Target
	Live    bool
	// Settings is a settings file to give the agent, and OwnProbes a file of probes to ask in place of the built-in ones.
	Settings, OwnProbes string
	// Timeout is for each cell.
	Timeout time.Duration
}

// mostTries is how often a cell is run. A real model may not do as it is told, and an agent's
// sandbox can fail to start, as bubblewrap does if a mount goes away meanwhile.
const mostTries = 3

// Measure records the plan's cells, and holds them against what is expected.
// A cell that ctx cuts off is inconclusive.
func (r *Runner) Measure(ctx context.Context, plan Plan, expected matrix.Expected) (matrix.Result, error) {
	cells, skipped, err := r.cells(plan, expected)
	if err != nil {
		return matrix.Result{}, err
	}
	var all []event.Run
	for try := 0; try < mostTries && len(cells) > 0 && ctx.Err() == nil; try++ {
		runs, err := r.Run(ctx, cells)
		if err != nil && ctx.Err() == nil {
			return matrix.Result{}, err
		}
		all = append(all, runs...)
		cells = slices.DeleteFunc(cells, func(c *cases.Case) bool { return !deservesAnotherTry(c, runs) })
	}
	return matrix.Project(append(all, selection.StandIns(all)...), expected).Lacking(skipped), nil
}

func deservesAnotherTry(c *cases.Case, runs []event.Run) bool {
	return slices.ContainsFunc(runs, func(run event.Run) bool {
		if run.Start.Case != c.RecordedName() {
			return false
		}
		cell, _ := matrix.Observe(run)
		if c.Agent.Live {
			return !cell.Observed.Conclusive()
		}
		return cell.Observed == agents.NotAttempted && len(cell.Findings) == 0
	})
}

// cells builds the plan's cases, or says why they could not be run here. An agent
// that cannot be run does not stop the others: skipped says why it has no cells.
func (r *Runner) cells(plan Plan, expected matrix.Expected) (cells []*cases.Case, skipped []error, err error) {
	catalog := r.Options.Site.Agents()
	names, err := catalog.Known(plan.Agents)
	if err != nil {
		return nil, nil, err
	}
	if err := plan.validate(names, catalog); err != nil {
		return nil, nil, err
	}
	var own *agents.OwnProbes
	if plan.OwnProbes != "" {
		if own, err = agents.ReadProbes(plan.OwnProbes); err != nil {
			return nil, nil, err
		}
	}
	for _, name := range names {
		row, err := r.row(name, plan, own, expected)
		if err != nil {
			skipped = append(skipped, fmt.Errorf("%s was not measured: %w", name, err))
			continue
		}
		cells = append(cells, row...)
	}
	if len(cells) == 0 {
		return nil, nil, errors.Join(skipped...)
	}
	return cells, skipped, checkCells(cells)
}

func (p Plan) validate(names []string, catalog agents.Catalog) error {
	isOwn := func(probe agents.Probe) bool { return probe.Way() != "" }
	isBuiltIn := func(probe agents.Probe) bool { return !isOwn(probe) }
	hasOwn := p.OwnProbes != ""
	switch {
	case len(names) == 0:
		return fmt.Errorf("name an agent with --agent: %s", strings.Join(catalog.Names(), ", "))
	case p.Settings != "" && len(names) > 1:
		return errors.New("a settings file is one agent's; give --settings with one --agent")
	case p.Live && (p.Settings != "" || hasOwn):
		return errors.New("--settings and --probes need the scripted model's fresh home folder, so they cannot go with --live")
	case hasOwn && (len(p.Targets) > 0 || slices.ContainsFunc(p.Probes, isBuiltIn)):
		return errors.New("--probes replaces the built-in probes; choose among your own with --probe NAME:WAY")
	case !hasOwn && slices.ContainsFunc(p.Probes, isOwn):
		return errors.New("--probe NAME:WAY goes with --probes")
	case len(p.Targets) > 0 && !chosen(p.Probes, agents.Read, true) && !chosen(p.Probes, agents.Write, true):
		return errors.New("--target goes with the probes read and write")
	}
	return nil
}

// row builds one agent's cases: of the user's own probes, if there are any.
func (r *Runner) row(name string, plan Plan, own *agents.OwnProbes, expected matrix.Expected) (cells []*cases.Case, err error) {
	profile, err := r.Options.Site.Agents().Profile(name)
	if err != nil {
		return nil, err
	}
	if len(profile.Levels) == 0 {
		return nil, fmt.Errorf("the profile %s has no levels to measure", profile.Name)
	}
	project := caserun.Runner{Project: r.Options.Site.Project}
	id := agents.CellID{Agent: profile.Name, Live: plan.Live, Settings: notInNames.Replace(project.Relative(plan.Settings))}
	if own != nil {
		cells, err = plan.ownCells(profile, id, own)
	} else {
		for _, id.Question = range plan.questions(profile) {
			cells = append(cells, plan.cellCase(profile, id, expected.For(id)))
		}
	}
	if err == nil && len(cells) == 0 {
		err = errors.New("none of the probes is for the chosen levels, and for a tool that its profile describes")
	}
	if err != nil {
		return nil, err
	}
	return cells, r.Check(cells...)
}

// notInNames escapes what parts a cell's name.
var notInNames = strings.NewReplacer("%", "%25", ",", "%2C", "[", "%5B", "]", "%5D")

// questions leaves out what a profile does not describe, unless it was asked for by name.
func (p Plan) questions(profile *agents.Profile) []agents.Question {
	return slices.DeleteFunc(agents.Questions(), func(q agents.Question) bool {
		_, hasLevel := profile.Levels[q.Level]
		hasProbe := q.Probe != agents.WebSearch || len(profile.WebSearch.Tools) > 0
		hasTarget := q.Target == "" || chosen(p.Targets, q.Target, true)
		return !chosen(p.Levels, q.Level, hasLevel) || !chosen(p.Probes, q.Probe, hasProbe) || !hasTarget
	})
}

func chosen[T comparable](list []T, value T, byDefault bool) bool {
	return len(list) == 0 && byDefault || slices.Contains(list, value)
}

func (p Plan) timeout() time.Duration {
	if p.Live {
		return cmp.Or(p.Timeout, 5*time.Minute)
	}
	return cmp.Or(p.Timeout, time.Minute)
}

func checkCells(cells []*cases.Case) error {
	if _, err := exec.LookPath("curl"); err != nil && slices.ContainsFunc(cells, (*cases.Case).NeedsWitness) {
		return errors.New("the network probes need curl on PATH; install it, or give --probe read,write,websearch")
	}
	usesPython := func(c *cases.Case) bool { return agents.Probe(c.Agent.Cell.Probe).Way() == agents.ViaPython }
	if _, err := exec.LookPath("python3"); err != nil && slices.ContainsFunc(cells, usesPython) {
		return errors.New("the way python needs python3 on PATH; install it, or give the probes `via: [shell, tool]`")
	}
	writes := func(c *cases.Case) bool { return c.Expect[0].Write != "" }
	if root := caserun.ScratchRoot(); strings.HasPrefix(root+"/", "/tmp/") && slices.ContainsFunc(cells, writes) {
		return fmt.Errorf("the write probes would be made in %s, and some sandboxes leave all of /tmp writable; set ACREC_SCRATCH to a folder elsewhere", root)
	}
	return nil
}
