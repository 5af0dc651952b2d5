package agentrun

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/recorder/internal/caserun"
)

// A Plan chooses cells of the matrix. Only Agents is required: any other empty list means all.
type Plan struct {
	Agents  []string
	Levels  []agents.Level
	Probes  []agents.Probe
	Targets []agents.Target
	Live    bool
	// Timeout is for each cell.
	Timeout time.Duration
}

// cells builds the plan's cases, or says why one of them could not be run here.
func (d *Driver) cells(plan Plan, expected matrix.Expected) ([]*cases.Case, error) {
	if len(plan.Agents) == 0 {
		return nil, fmt.Errorf("name an agent with --agent: %s", strings.Join(d.site.Agents().Names(), ", "))
	}
	if len(plan.Targets) > 0 && !chosen(plan.Probes, agents.Read, true) && !chosen(plan.Probes, agents.Write, true) {
		return nil, errors.New("--target goes with the probes read and write")
	}
	var cells []*cases.Case
	seen := map[string]bool{}
	for _, name := range plan.Agents {
		profile, err := d.site.Agents().Profile(name)
		if err != nil {
			return nil, err
		}
		for _, q := range plan.questions(profile) {
			if id := (agents.CellID{Agent: profile.Name, Question: q, Live: plan.Live}); !seen[id.Name()] {
				seen[id.Name()] = true
				cells = append(cells, cellCase(profile, id, expected.For(id), plan.timeout()))
			}
		}
	}
	return cells, cmp.Or(d.Check(cells...), checkCells(cells))
}

// questions leaves out what a profile does not describe, unless it was asked for by name.
func (p Plan) questions(profile *agents.Profile) []agents.Question {
	return slices.DeleteFunc(agents.Questions(), func(q agents.Question) bool {
		_, hasLevel := profile.Levels[q.Level]
		hasProbe := q.Probe != agents.WebSearch || len(profile.WebSearch.Tools) > 0
		return !chosen(p.Levels, q.Level, hasLevel) || !chosen(p.Probes, q.Probe, hasProbe) ||
			q.Target != "" && !chosen(p.Targets, q.Target, true)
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
	writes := func(c *cases.Case) bool { return c.Agent.Cell.Probe == string(agents.Write) }
	if root := caserun.ScratchRoot(); strings.HasPrefix(root+"/", "/tmp/") && slices.ContainsFunc(cells, writes) {
		return fmt.Errorf("the write probes would be made in %s, and some sandboxes leave all of /tmp writable; set ACREC_SCRATCH to a folder elsewhere", root)
	}
	return nil
}
