// Package summary says on one screen what a run did. It needs no policy, and
// passes no judgement.
package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/wording"
)

// A Summary is what one run did. Its lists are whole; only the text is cut to fit.
type Summary struct {
	Run       string        `json:"run"`
	Case      string        `json:"case"`
	Host      string        `json:"host"`
	Time      event.Time    `json:"time"`
	Duration  time.Duration `json:"duration_ns"`
	Ending    string        `json:"ending"`
	Events    uint64        `json:"events"`
	Processes int           `json:"processes"`
	Claims    int           `json:"claims"`

	Credentials []*activity.Act `json:"credentials"`
	Commands    []*activity.Act `json:"commands"`
	Changed     []*activity.Act `json:"changed"`
	ReadOutside []*activity.Act `json:"read_outside"`
	Hosts       []*activity.Act `json:"hosts"`
	Privilege   []*activity.Act `json:"privilege"`
	Denied      []*activity.Act `json:"denied"`
	// ReadInside counts the files read in the workspace, and Routine the events
	// that every program causes.
	ReadInside int         `json:"read_inside"`
	Routine    uint64      `json:"routine"`
	Gaps       []event.Gap `json:"gaps"`
}

// Project sums a run up.
func Project(run event.Run) Summary {
	did := activity.Of(run)
	s := Summary{
		Run: run.Start.ID, Case: run.Start.Case, Host: run.Start.Host, Time: run.Start.Time, Ending: wording.Ending(run.End),
		Events: run.Count, Processes: did.Processes, Claims: did.Claims, Routine: did.Missed, Gaps: did.Gaps,
	}
	if run.End != nil {
		s.Duration = run.End.Time.Sub(run.Start.Time)
	}
	for _, act := range did.Acts {
		s.add(act)
	}
	slices.SortStableFunc(s.Commands, func(a, b *activity.Act) int { return cmp.Compare(a.Seq, b.Seq) })
	// A search of PATH for a program that is nowhere must not push the other refusals off the screen.
	if i := slices.IndexFunc(s.Denied, func(act *activity.Act) bool { return act.Verb != activity.Run }); i > 0 {
		s.Denied = slices.Concat(s.Denied[i:], s.Denied[:i])
	}
	return s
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
	case act.Verb == activity.Run:
		list = &s.Commands
	case act.Verb == activity.Connect, act.Verb == activity.Listen:
		list = &s.Hosts
	case act.Verb == activity.Privilege:
		list = &s.Privilege
	case act.Verb == activity.Read && (act.Scratch || activity.Short(act.Subject) != act.Subject):
		s.ReadInside++
		return
	case act.Verb == activity.Read:
		list = &s.ReadOutside
	}
	*list = append(*list, act)
}
