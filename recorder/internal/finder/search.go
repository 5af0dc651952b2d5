package finder

import (
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/index"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/recorder/internal/selection"
)

// A runResult is what one run adds to an answer.
type runResult struct {
	matches []search.Match
	search.Coverage
}

// Search answers a query from runs that were chosen in the mode [selection.Search]. Every match
// comes from a run that has just been checked against its seal. The caller names the Places.
func Search(q *search.Query, chosen selection.Chosen, keyOf KeyOf, finders ...*Finder) search.Result {
	ruledOut := ruleOut(q, chosen.Stored, finders)
	return readOthers(q, chosen, func(run *event.Run) *search.Coverage { return ruledOut[keyOf(run)] })
}

// readOthers reads the runs for which ruledOut gives nil.
func readOthers(q *search.Query, chosen selection.Chosen, ruledOut func(*event.Run) *search.Coverage) search.Result {
	var candidates []int
	coverages := make([]*search.Coverage, len(chosen.Stored))
	for i := len(chosen.Stored) - 1; i >= 0; i-- {
		if coverages[i] = ruledOut(&chosen.Entries[i].Run); coverages[i] == nil {
			candidates = append(candidates, i)
		}
	}
	result := search.Result{Question: q.Question}
	idle, next := idleSegments(chosen.Stored), len(chosen.Stored)-1
	add := func(matches []search.Match, c *search.Coverage) {
		run := &chosen.Stored[next]
		result.Add(run, matches, withFlaw(run, q.Hiding(c.Gaps), idle[run.Start.ID]))
		if next--; c.HasDigests {
			result.Searched.WithDigests++
		}
	}
	read := func(i int) (r runResult) {
		r.matches, r.Coverage = q.Read(chosen.Entries[i].Load())
		return r
	}
	for n, r := range inParallel(candidates, read) {
		for next > candidates[n] {
			add(nil, coverages[next])
		}
		add(r.matches, &r.Coverage)
		if result.Searched.Read++; result.Truncated {
			break
		}
	}
	for next >= 0 && !result.Truncated {
		add(nil, coverages[next])
	}
	if chosen.Missing != "" {
		result.Gaps = append(result.Gaps, search.Gap{Kind: event.GapMissingRun, Reason: chosen.Missing})
	}
	for _, runs := range chosen.LeftOut {
		result.Searched.LeftOut += runs
	}
	result.Settle()
	return result
}

// ruleOut returns, by their keys, the runs that cannot hold a match.
func ruleOut(q *search.Query, runs []event.Run, finders []*Finder) map[string]*search.Coverage {
	starts := make([]*event.RunStart, len(runs))
	for i := range runs {
		starts[i] = &runs[i].Start
	}
	var clauses []index.Clause
	for _, clause := range q.Clauses(starts) {
		clauses = append(clauses, index.Clause(clause))
	}
	ruledOut := make(map[string]*search.Coverage, len(runs))
	for _, f := range finders {
		for key, s := range f.index.RuleOut(clauses) {
			ruledOut[key] = &s.Coverage
		}
	}
	return ruledOut
}

// idleSegments returns the ids of those that record only such as gpg-agent. Nobody waits for their end.
func idleSegments(runs []event.Run) map[string]bool {
	idle := map[string]bool{}
	for i := range runs {
		if archive.LeftOnlyIdle(&runs[i]) {
			idle[runs[i].End.Next] = true
		}
	}
	return idle
}

// flawKinds gives the kind of gap for each first word of [selection.Flaw].
var flawKinds = map[string]event.GapKind{
	"damaged": event.GapDamaged, "untrusted": event.GapUntrusted, "interrupted": event.GapInterrupted,
	"incomplete": event.GapMissingRun, "live": event.GapLive,
}

// withFlaw adds to a run's own gaps what keeps it from being whole and authentic.
func withFlaw(run *event.Run, gaps []event.Gap, isIdle bool) []event.Gap {
	word, reason, isFlawed := strings.Cut(selection.Flaw(*run), ": ")
	flaw := event.Gap{Kind: flawKinds[word], Reason: reason}
	isUnended := flaw.Kind == event.GapLive || flaw.Kind == event.GapInterrupted
	switch {
	case !isFlawed, isIdle && isUnended && run.Problem == "":
		return gaps
	case flaw.Kind == event.GapDamaged:
		return []event.Gap{flaw}
	default:
		return append(gaps, flaw)
	}
}
