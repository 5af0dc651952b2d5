// Package explain gathers what a person needs to understand one finding: who did
// it, why, what went on around it, since when, and how to accept it.
package explain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/projections/internal/wording"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/timeline"
)

// An Explanation is about a finding as the newest run has it.
type Explanation struct {
	Finding compliance.Finding `json:"finding"`
	// List is `finding`, `blocked` or `waived`.
	List List `json:"standing"`
	// Ancestry runs from the recorded command down to the process that did it.
	Ancestry []Process `json:"ancestry"`
	// Around holds the finding's first event, and those next to it.
	Around []timeline.Record `json:"around"`
	// First and Latest are the runs that showed it, and RunCount counts all that did.
	First    RunRef `json:"first"`
	Latest   RunRef `json:"latest"`
	RunCount int    `json:"run_count"`
	// Before is the last run of the same case before First in which no gap could hide it, if there was one.
	Before *RunRef `json:"before"`
	// Remedy is nil if the finding needs none, or can have none.
	Remedy *Remedy `json:"remedy"`

	run    event.Run
	events []*model.Step
	// actor caused the finding's first event.
	actor *policy.Who
}

// A List says which of a compliance.Result's lists holds a finding.
type List string

// The lists.
const (
	Found   List = "finding"
	Blocked List = "blocked"
	Waived  List = "waived"
)

// A Remedy is what to add to a policy file so that it accepts a finding.
type Remedy struct {
	PolicyFile string `json:"policy_file"`
	// Edit allows it for good, and is empty if no list can. Waiver accepts it for a while. Both are YAML.
	Edit   string `json:"edit"`
	Waiver string `json:"waiver"`
}

// A Process is one line of an ancestry.
type Process struct {
	PID  int32    `json:"pid"`
	Argv []string `json:"argv"`
}

// A RunRef names a run.
type RunRef struct {
	Run    string     `json:"run"`
	Case   string     `json:"case"`
	Host   string     `json:"host"`
	Time   event.Time `json:"time"`
	Commit string     `json:"commit,omitempty"`

	// name is the whole run on a command line.
	name string
}

func refer(run event.Run) RunRef {
	return RunRef{run.Start.ID, run.Start.Case, run.Start.Host, run.Start.Time, run.Source().Commit, wording.RunName(&run)}
}

// Project explains the finding whose id starts with prefix. The runs are oldest first.
func Project(prefix string, runs []event.Run, opts compliance.Options) (*Explanation, error) {
	if prefix == "" {
		return nil, errors.New("name a finding by its id")
	}
	x := new(Explanation)
	var earlier []unaffected
	for _, run := range runs {
		judged := compliance.Project([]event.Run{run}, opts)
		shown, err := x.look(strings.ToLower(prefix), run, judged)
		if err != nil {
			return nil, err
		}
		if !shown && x.RunCount == 0 {
			earlier = append(earlier, unaffected{refer(run), slices.Concat(judged.Gaps, judged.WaivedGaps)})
		}
	}
	if x.RunCount == 0 {
		return nil, fmt.Errorf("no finding has the id %q in %s under this policy; `acrec project compliance` lists them", prefix, render.Count(len(runs), "run"))
	}
	x.Before, x.Remedy = x.lastWithout(earlier), x.remedy(x.surround(), opts)
	return x, nil
}

// An unaffected is a run that does not show the finding.
type unaffected struct {
	RunRef
	gaps []compliance.Gap
}

func (x *Explanation) lastWithout(earlier []unaffected) *RunRef {
	hides := func(g compliance.Gap) bool {
		return (&event.Gap{Spoils: g.Spoils}).Affects(evidenceFor(x.Finding.Rule)...)
	}
	for _, run := range slices.Backward(earlier) {
		if run.Case == x.First.Case && !slices.ContainsFunc(run.gaps, hides) {
			return &run.RunRef
		}
	}
	return nil
}

func evidenceFor(rule compliance.Rule) []event.Evidence {
	switch rule {
	case compliance.FileRead, compliance.FileWrite, compliance.EvidenceTouched:
		return []event.Evidence{event.Files}
	case compliance.Exec:
		return []event.Evidence{event.Execs}
	case compliance.Network:
		return []event.Evidence{event.Network, event.Names}
	case compliance.Privilege:
		return []event.Evidence{event.Privileges}
	case compliance.Actor:
		return []event.Evidence{event.Log}
	default:
		return []event.Evidence{event.Log, event.Files, event.Execs}
	}
}

// look prefers a finding to a blocked attempt at the same thing, which has the same id.
func (x *Explanation) look(prefix string, run event.Run, judged compliance.Result) (shown bool, err error) {
	for i, list := range [][]compliance.Finding{judged.Findings, judged.Waived, judged.Blocked} {
		for _, f := range list {
			if !strings.HasPrefix(f.ID, prefix) {
				continue
			}
			if x.RunCount > 0 && f.ID != x.Finding.ID {
				return false, fmt.Errorf("both %s and %s start with %q; give more of the id", x.Finding.ID, f.ID, prefix)
			}
			if !shown {
				x.see(f, []List{Found, Waived, Blocked}[i], run)
			}
			shown = true
		}
	}
	return shown, nil
}

func (x *Explanation) see(f compliance.Finding, list List, run event.Run) {
	ref := refer(run)
	if run.Parts != nil {
		ref.Run, ref.Time = f.Run, f.Time
	}
	if x.RunCount++; x.RunCount == 1 {
		x.First = ref
	}
	x.Finding, x.List, x.Latest, x.run = f, list, ref, run
}

// neighbours is the number of events shown on each side.
const neighbours = 5

// surround finds the ancestry and the events nearby, and returns the run's case, if it has one.
func (x *Explanation) surround() *event.Case {
	var at uint64
	if len(x.Finding.Events) > 0 {
		at = x.Finding.Events[0]
	}
	m := model.New(x.run)
	isNotable, after := activity.Notable(m), 0
	m.Hindsight = audit.Hindsight(x.run)
	m.OnStep(func(s *model.Step) {
		switch {
		case s.Seq == at:
			x.setAncestry(s)
			x.actor = s.Who()
			x.events = append(x.events, s.Keep())
		case !isNotable(s):
		case s.Seq < at:
			x.events = append(x.events[max(0, len(x.events)-neighbours+1):], s.Keep())
		default:
			x.events = append(x.events, s.Keep())
			after++
		}
	})
	m.ReadCarried()
	for e := range x.run.Events {
		if m.Add(e); after == neighbours {
			break
		}
	}
	for i := range x.events {
		x.Around = append(x.Around, timeline.NewRecord(&x.run, x.events[i]))
	}
	return m.Case
}

func (x *Explanation) setAncestry(s *model.Step) {
	last := s.Program
	if s.Next != nil && s.Succeeded() {
		last = s.Next
	}
	for _, program := range last.Ancestry() {
		x.Ancestry = append(x.Ancestry, Process{program.Process.PID, program.Argv})
	}
}
