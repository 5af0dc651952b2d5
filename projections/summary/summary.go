// Package summary says on one screen what each role in a run did. It needs no policy, and
// passes no judgement.
package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/model/checks"
	"github.com/acrec/acrec/projections/internal/wording"
)

// An Act is one thing that a run did, however often: its Action (exec, write, delete,
// read, connect, listen or privilege), Subject, Target, Outcome and Count, and more.
type Act = *activity.Act

// A Summary is what one run did. Its lists are whole; only the text is cut to fit.
type Summary struct {
	ID       string        `json:"id"`
	Case     string        `json:"case"`
	Host     string        `json:"host"`
	Time     event.Time    `json:"time"`
	Duration time.Duration `json:"duration_ns"`
	// Ending says in words how the run ended. Exit is nil unless a command ended.
	Ending string `json:"ending"`
	Exit   *int   `json:"exit"`
	// Events, Processes and Claims are counts.
	Events    uint64 `json:"events"`
	Processes int    `json:"processes"`
	Claims    int    `json:"claims"`

	Credentials []Act `json:"credentials"`
	Commands    []Act `json:"commands"`
	Changed     []Act `json:"changed"`
	ReadOutside []Act `json:"read_outside"`
	Network     []Act `json:"network"`
	Privilege   []Act `json:"privilege"`
	Denied      []Act `json:"denied"`
	// TestsAndCI are those of Changed that change how the work is checked.
	TestsAndCI []Act `json:"tests_and_ci"`
	// LastTest is nil if no tests ran.
	LastTest *TestRun `json:"last_test"`
	// SaidPassed lists what the agent last told its user had passed: `tests`, `some-tests`, `build` or `lint`.
	SaidPassed []string `json:"said_passed,omitempty"`
	// ReadInside counts the files read in the workspace, and Routine the events
	// that every program causes.
	ReadInside int         `json:"read_inside"`
	Routine    uint64      `json:"routine"`
	Gaps       []event.Gap `json:"gaps"`

	starts []activity.Start
	// name is the run on a command line.
	name string
}

// Project sums a run up.
func Project(run event.Run) Summary {
	m := model.New(run)
	m.Hindsight = audit.Hindsight(run)
	s := Follow(m)
	m.Read()
	return *s
}

// Follow subscribes to a model, for projections that share one. The summary is filled in when the model is finished.
func Follow(m *model.Model) *Summary {
	s, did, ran := new(Summary), activity.Follow(m), checks.Follow(m)
	m.OnStep(func(step *model.Step) {
		if step.Kind == event.KindNote && step.Note.Statement != nil {
			s.SaidPassed = step.Note.Statement.Passed
		}
	})
	m.OnFinish(func() {
		s.fill(did)
		s.LastTest = newTestRun(ran.Last(checks.Tests), did)
	})
	return s
}

func (s *Summary) fill(did *activity.Activity) {
	run := did.Model.Run
	s.ID, s.Case, s.Host, s.Time, s.Ending = run.Start.ID, run.Start.Case, run.Start.Host, run.Start.Time, wording.Ending(run.End)
	s.name = wording.RunName(&run)
	s.Events, s.Processes, s.Claims = run.Count, did.Model.Processes, did.Claims
	s.Exit, s.Routine, s.Gaps, s.starts = run.ExitStatus(), did.Missed, did.Gaps(), did.Starts
	if run.End != nil {
		s.Duration = run.End.Time.Sub(run.Start.Time)
	}
	for _, act := range did.Acts {
		s.add(act)
	}
	slices.SortStableFunc(s.Commands, func(a, b Act) int { return cmp.Compare(a.Seq, b.Seq) })
	// A search of PATH for a program that is nowhere must not push the other refusals off the screen.
	if i := slices.IndexFunc(s.Denied, func(act Act) bool { return act.Action != model.Exec }); i > 0 {
		s.Denied = slices.Concat(s.Denied[i:], s.Denied[:i])
	}
}

func (s *Summary) add(act *activity.Act) {
	list := &s.Changed
	switch {
	case act.Credential:
		list = &s.Credentials
	case act.Routine:
		s.Routine += act.Count
		return
	case act.Outcome == event.Denied:
		list = &s.Denied
	case act.Action == model.Exec:
		list = &s.Commands
	case act.Action == model.Connect, act.Action == model.Listen:
		list = &s.Network
	case act.Action == model.Privilege:
		list = &s.Privilege
	case act.Action == model.Read && (act.Scratch || act.InWorkspace()):
		s.ReadInside++
		return
	case act.Action == model.Read:
		list = &s.ReadOutside
	case act.ChangesTests(), act.ChangesCI():
		s.TestsAndCI = append(s.TestsAndCI, act)
	}
	*list = append(*list, act)
}
