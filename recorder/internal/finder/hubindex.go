package finder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/bus/index"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/search"
	"github.com/acrec/acrec/recorder"
)

// A hubQuestion is what a machine asks a hub. One that describes runs differently could rule out a match.
type hubQuestion struct {
	TermsVersion string
	Question     search.Question
}

const (
	// maxHubPatterns bounds a question to a hub, after its braces are written out. Each pattern is bound to every run.
	maxHubPatterns = 64
	// maxHubText bounds the text of a run that a hub indexes, and so the memory that one machine can make it take.
	maxHubText = 512 << 20
)

// A hubSummary also has the token under which the run arrived.
type hubSummary struct {
	Run       summary `cbor:"1,keyasint"`
	Enrolment string  `cbor:"2,keyasint"`
}

type hubIndex struct{ *index.Index[hubSummary] }

// OpenHubIndex opens the index of one node of a hub.
func OpenHubIndex(dir string) hub.Index {
	return hubIndex{index.Open[hubSummary](dir, "hub "+search.TermsVersion+" "+recorder.Version(), true)}
}

func (x hubIndex) Has(key string) bool { return x.Get(key) != nil }

func (x hubIndex) Prepare(key string, run event.Run, enrolment string) (func() error, error) {
	events, isTooLarge := run.Events, false
	run.Events = func(yield func(*event.Event) bool) {
		size := 0
		for e := range events {
			size += textSize(e)
			if isTooLarge = isTooLarge || size > maxHubText; isTooLarge || !yield(e) {
				return
			}
		}
	}
	d := search.Describe(run, "")
	if isTooLarge {
		return nil, errors.New("it is too large")
	}
	if i := slices.IndexFunc(d.Gaps, func(g event.Gap) bool { return g.Kind == event.GapDamaged }); i >= 0 {
		return nil, errors.New(d.Gaps[i].Reason)
	}
	return func() error { return x.Add(key, hubSummary{summarize(&run, d.Coverage), enrolment}, d.Terms) }, nil
}

func textSize(e *event.Event) int {
	size := len(e.Path) + len(e.Given) + len(e.To) + len(e.ToGiven)
	if e.Exec != nil {
		for _, arg := range e.Exec.Argv {
			size += len(arg)
		}
	}
	return size
}

func (x hubIndex) Search(ctx context.Context, decode func(any) error) (func(string) (hub.Indexed, string), error) {
	var asked hubQuestion
	if err := decode(&asked); err != nil || asked.TermsVersion != search.TermsVersion {
		return nil, errors.New("it searches in another way than this acrec: run the same release on both")
	}
	if countPatterns(&asked.Question) > maxHubPatterns {
		return nil, fmt.Errorf("a search of a hub takes at most %d patterns, counting each alternative in braces", maxHubPatterns)
	}
	q, err := search.Compile(asked.Question)
	if err != nil {
		return nil, err
	}
	var starts []*event.RunStart
	for s := range x.Summaries {
		starts = append(starts, &s.Run.Start)
	}
	var isLate atomic.Bool
	defer context.AfterFunc(ctx, func() { isLate.Store(true) })()
	var clauses []index.Clause
	for _, c := range q.Clauses(starts) {
		clauses = append(clauses, index.Clause{Kinds: c.Kinds, Match: func(term string) bool { return !isLate.Load() && c.Match(term) }})
	}
	ruledOut := x.RuleOut(clauses)
	return func(key string) (hub.Indexed, string) {
		s := x.Get(key)
		run := hub.Indexed{Signer: s.Run.Signer, Head: s.Run.Head, Count: s.Run.Count, RuledOut: ruledOut[key] != nil, Coverage: hub.Coverage(s.Run.Coverage)}
		if s.Run.End != nil {
			run.Ended = s.Run.End.Time
		}
		return run, s.Enrolment
	}, ctx.Err() // a late answer has ruled out too much
}

// countPatterns stops soon after the limit. Compile reports a malformed pattern.
func countPatterns(q *search.Question) (count int) {
	count = len(q.Links)
	for _, text := range slices.Concat(q.Paths, q.Addresses, q.Programs, q.Roles) {
		alternatives, _ := pattern.Expand(text)
		if count += max(len(alternatives), 1); count > maxHubPatterns {
			break
		}
	}
	return count
}
