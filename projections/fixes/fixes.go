// Package fixes says whether each fix is backed by a case that really caught the
// bug. It works from verdicts, and knows nothing of how they were reached.
package fixes

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

// State is how far a fix is backed by evidence.
type State string

// The states. A fix is in the first that fits.
const (
	Regressed State = "regressed"
	Open      State = "open"
	Uncovered State = "uncovered"
	Proven    State = "proven"
	Unproven  State = "unproven"
)

// Options say which fixes to judge, and how.
type Options struct {
	Fixes []cases.Fix
	// File is the list of fixes, relative to the project.
	File string
	// Policies judge the cases, as they do in verdicts.
	Policies policy.Choice
	// Min is the share of the fixes that must be proven. Nil means all of them.
	Min *float64
	// Now is the code whose runs are current. Nil means the newest commit that has runs.
	Now *event.Revision
	// Retired holds the cases that have since been deleted or renamed. Any other
	// that has stopped running keeps its fixes unproven.
	Retired map[cases.Ref]bool
}

// A Result is the fix coverage of a project.
type Result struct {
	Status status.Status `json:"status"`
	// Reason says what keeps the result from passing, apart from its fixes.
	Reason string `json:"reason,omitempty"`
	// Commit is the one whose runs were taken as current.
	Commit string `json:"commit,omitempty"`
	// Coverage is the share of the fixes that are proven, from 0 to 1.
	Coverage float64 `json:"coverage"`
	Fixes    []Fix   `json:"fixes"`
	// Unclaimed are the cases that fail now and are linked to no listed fix.
	Unclaimed []Run `json:"unclaimed"`
	// Unlisted are the ids that cases link to and the list lacks.
	Unlisted []string `json:"unlisted"`

	file string
}

// A Fix is the judgement of one fix.
type Fix struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// State is one of docs/reference/cases.md#fix-coverage.
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// Cases holds the names of the linked cases.
	Cases []string `json:"cases"`
	// Before and After are the runs that the state rests on. Either may be nil.
	Before *Run `json:"before"`
	After  *Run `json:"after"`
	// Runs are the ids of all the runs that it takes to reach the state again. `prune` keeps them.
	Runs []string `json:"runs"`

	line int
}

// A Run is one run of a linked case.
type Run struct {
	Run     string        `json:"run"`
	Case    string        `json:"case"`
	Host    string        `json:"host"`
	Verdict status.Status `json:"verdict"`
	Subject
}

// Project judges each fix over the history of runs.
func Project(runs []event.Run, opts Options) Result {
	h := newHistory(runs, opts)
	result := Result{Commit: h.source.Commit, Reason: h.damage, file: opts.File}
	listed := map[string]bool{}
	for _, fix := range opts.Fixes {
		listed[cases.FixKey(fix.ID)] = true
		result.Fixes = append(result.Fixes, h.judge(fix))
	}
	for _, c := range h.now {
		unlisted := slices.DeleteFunc(slices.Clone(c.Fixes), func(id string) bool { return listed[cases.FixKey(id)] })
		result.Unlisted = append(result.Unlisted, unlisted...)
		if c.Verdict == status.Fail && len(unlisted) == len(c.Fixes) {
			result.Unclaimed = append(result.Unclaimed, *runOf(&c))
		}
	}
	result.Unlisted = wording.Distinct(result.Unlisted)
	hasRun := slices.ContainsFunc(h.now, func(c verdicts.Case) bool { return !c.Advisory })
	if !hasRun && result.Reason == "" {
		result.Reason = "no case has run on the current code; run `acrec test`"
	}
	result.conclude(opts.Min)
	return result
}

func (r *Result) count(states ...State) int {
	n := 0
	for _, fix := range r.Fixes {
		if slices.Contains(states, fix.State) {
			n++
		}
	}
	return n
}

func (r *Result) conclude(least *float64) {
	r.Coverage = float64(r.count(Proven)) / float64(max(1, len(r.Fixes)))
	const rounding = 1e-9
	meetsMinimum := least != nil && r.Coverage >= *least-rounding
	isCovered := len(r.Fixes) > 0 && (r.Coverage == 1 || meetsMinimum)
	switch {
	case r.count(Regressed, Open) > 0:
		r.Status = status.Fail
	case r.Reason == "" && isCovered:
		r.Status = status.Pass
	default:
		r.Status = status.Inconclusive
	}
}

// Evidence returns the ids of the runs that the fixes' states rest on.
func (r *Result) Evidence() []string {
	var ids []string
	for _, fix := range r.Fixes {
		ids = append(ids, fix.Runs...)
	}
	return wording.Distinct(ids)
}

func runOf(c *verdicts.Case) *Run {
	return &Run{Run: c.Run, Case: c.Case, Host: c.Host, Verdict: c.Verdict, Subject: subjectOf(c)}
}
