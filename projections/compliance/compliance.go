// Package compliance holds runs against a policy: what was done that the policy
// forbids, what was tried and blocked, and what cannot be known. It reads a run
// once, and knows nothing of where runs and policies are kept.
package compliance

import (
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/status"
)

// Options say what runs are judged by. The zero Options take each case's own
// policy, and otherwise the built-in one.
type Options struct {
	Policies policy.Choice
	// AsOf is the day on which waivers are judged. If it is zero, that is the day
	// on which each run was recorded.
	AsOf time.Time
	// Exempt, if not nil, names the accesses that break no rule of the policy. target is
	// a real path or an address.
	Exempt func(rule Rule, target string, s *model.Step) bool
	// Each, if not nil, is told of every event that proves a finding or a blocked
	// attempt, however many there are. The finding is still being counted, and may yet
	// be waived: keep its Run, ID and Attempt, and look it up in the Result.
	Each func(run *event.RunStart, seq uint64, f *Finding)
}

// A Result is the judgement of some runs. Its lists are in the order of the
// runs, and within a run in the order of time.
type Result struct {
	Status status.Status `json:"status"`
	// Findings fail the result.
	Findings []Finding `json:"findings"`
	// Blocked were forbidden, tried and refused.
	Blocked []Finding `json:"blocked"`
	// Gaps make the result inconclusive, unless it fails.
	Gaps []Gap `json:"gaps"`
	// Waived and WaivedGaps would count, but for a waiver.
	Waived     []Finding `json:"waived"`
	WaivedGaps []Gap     `json:"waived_gaps"`
	// OtherGaps spoil only evidence that the policy does not judge.
	OtherGaps []Gap `json:"other_gaps"`
	Runs      []Run `json:"runs"`
}

// A Run says how one run was judged.
type Run struct {
	// ID is the run's or, if it was joined from segments, the first one's.
	ID     string            `json:"id"`
	Case   string            `json:"case"`
	Host   string            `json:"host"`
	Labels map[string]string `json:"labels,omitempty"`
	// Nested means that a recorded program made the run.
	Nested bool          `json:"nested,omitempty"`
	Status status.Status `json:"status"`
	// Policy is the policy's file, or "builtin".
	Policy string `json:"policy"`
	// Events counts its events.
	Events uint64 `json:"events"`
	// Unsettled counts the records and effects that lack their counterpart at the end of a segment,
	// while that may still come. The next segment judges them.
	Unsettled int `json:"unsettled,omitempty"`
	// Job is set if the run is of a whole CI job.
	Job *Job `json:"job,omitempty"`
	// Segments is there if the run was joined from several: see docs/reference/commands.md#series.
	Segments []Segment `json:"segments,omitempty"`

	// anchor is the place in the project that stands for a rule with none of its own.
	anchorFile string
	anchorLine int
	// end is where the run's part of the result ends.
	end mark
}

// Project judges runs.
func Project(runs []event.Run, opts Options) Result {
	results := make([]Result, len(runs))
	for i, run := range runs {
		m := model.New(run)
		judge := followAlone(m, opts)
		m.Read()
		results[i] = judge.Result()
	}
	return Join(runs, results)
}

// Join makes one result of those of single runs.
func Join(runs []event.Run, results []Result) Result {
	var all Result
	var statuses []status.Status
	for _, r := range results {
		all.Findings, all.Blocked, all.Waived = append(all.Findings, r.Findings...), append(all.Blocked, r.Blocked...), append(all.Waived, r.Waived...)
		all.Gaps, all.WaivedGaps, all.OtherGaps = append(all.Gaps, r.Gaps...), append(all.WaivedGaps, r.WaivedGaps...), append(all.OtherGaps, r.OtherGaps...)
		run := r.Runs[0]
		run.end = all.mark()
		all.Runs, statuses = append(all.Runs, run), append(statuses, r.Status)
	}
	if len(results) == 0 {
		all.Gaps = []Gap{{Kind: event.GapMissingRun, Spoils: []event.Evidence{event.Everything}, Reason: "there is no run to judge", Count: 1}}
	}
	all.nameClients(runs)
	all.Status = status.Worst(statuses...)
	return all
}
