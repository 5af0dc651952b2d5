package carry_test

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/carry"
	"github.com/acrec/acrec/projections/compliance"
)

type events = []event.Event

func all(list events) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		for _, e := range list {
			if !yield(&e) {
				return
			}
		}
	}
}

func collect(seq iter.Seq[*event.Event]) (list events) {
	for e := range seq {
		list = append(list, *e)
	}
	return list
}

// cut makes a series of a run, with a seam after each event for which atSeam holds.
func cut(run event.Run, atSeam func(*event.Event) bool, open ...carry.OpenFile) (series []event.Run) {
	var seq uint64
	var own events
	segment := event.Run{Start: run.Start, State: event.Sealed, Trusted: true}
	segment.Start.Segment = &event.Segment{Series: run.Start.ID, Number: 1, Began: run.Start.Time}
	add := func(e event.Event) {
		seq++
		e.Seq = seq
		own = append(own, e)
	}
	seal := func(end event.RunEnd) {
		add(event.Event{Time: end.Time, Source: event.SourceRunner, Kind: event.KindRunEnd, Detail: event.Detail{End: &end}})
		segment.End, segment.Events, segment.Count, own = &end, all(own), uint64(len(own)), nil
		series = append(series, segment)
	}
	for e := range run.Events {
		if e.Kind == event.KindRunEnd {
			continue
		}
		if add(*e); !atSeam(e) {
			continue
		}
		next := fmt.Sprintf("segment%05d", len(series)+2)
		seal(event.RunEnd{Time: e.Time, Next: next, Unchanged: run.End.Unchanged, Committed: run.End.Committed, Agents: run.End.Agents})
		segment.Carried = all(carry.From(segment, open))
		segment.Start.Segment = &event.Segment{Series: run.Start.ID, Number: len(series) + 1, Previous: segment.Start.ID, EventsBefore: seq, Began: run.Start.Time}
		segment.Start.ID, segment.Start.Time = next, e.Time
		add(event.Event{Time: e.Time, Source: event.SourceRunner, Kind: event.KindRunStart, Detail: event.Detail{Start: new(segment.Start)}})
	}
	seal(*run.End)
	return series
}

// seam marks a place to cut.
var seam = events{*event.NewNote(event.SourceRecorder, "seam", "")}

func isSeam(e *event.Event) bool { return e.Note != nil && e.Note.Topic == "seam" }

func under(t testing.TB, text string) compliance.Options {
	t.Helper()
	p, err := policy.Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return compliance.Options{Policies: policy.Choice{Default: p}}
}

// judged judges each run alone, and adds up the results. A gap is listed once.
func judged(opts compliance.Options, runs ...event.Run) []string {
	counts, lines := map[string]uint64{}, map[string]bool{}
	result := compliance.Project(runs, opts)
	for _, f := range slices.Concat(result.Findings, result.Blocked) {
		counts[fmt.Sprintf("%s %s %s attempt=%t", f.Rule, f.Subject, f.ID, f.Attempt)] += f.Count
	}
	for finding, count := range counts {
		lines[fmt.Sprint(finding, " ×", count)] = true
	}
	for _, g := range result.Gaps {
		lines[fmt.Sprint("gap ", g.Kind, ": ", g.Reason)] = true
	}
	return slices.Sorted(maps.Keys(lines))
}
