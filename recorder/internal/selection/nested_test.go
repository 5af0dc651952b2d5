package selection

import (
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/recorder"
)

// made is a run of a command on some content. outer names the recording that it was made in, if any.
func made(id, name, content, outer string, events ...event.Event) event.Run {
	start := sample.Start()
	start.ID, start.Case, start.Argv, start.Host = id, name, []string{name}, "h"
	start.Revision = event.Revision{Commit: "c", Content: content}
	start.Nested, start.Outer = outer != "", outer
	return sample.Run(start, events...)
}

func inSequence(runs ...event.Run) list {
	for i := range runs {
		runs[i].Start.Time += event.Time(i)
	}
	return runs
}

func TestANestedRunHelpsNoAnswerToPass(t *testing.T) {
	theft := sample.Open(7, event.Read, sample.Start().Home+"/.ssh/id_rsa", 0)
	cutShort := made("p", "make", "now", "", *event.NewGap(event.SourceRecorder, event.GapCutShort, "killed", event.Everything))
	cutShort.End.TimedOut = true
	planner := made("p", "a", "now", "")
	planner.Start.Planned = []event.Planned{{Case: "a"}, {Case: "b"}}
	labelled := made("n", "make", "now", "s")
	labelled.Start.Labels = map[string]string{"os": "arm"}
	session, inside := made("s", "agent", "now", ""), recorder.Nesting{Inside: true, Host: "h", Outer: "s"}
	for name, test := range map[string]struct {
		runs  list
		query Query
		want  status.Status
	}{
		"a plain run settles":             {inSequence(cutShort, session, made("n", "make", "now", "")), Query{}, status.Pass},
		"a nested one does not":           {inSequence(cutShort, session, made("n", "make", "now", "s")), Query{}, status.Inconclusive},
		"nor when both are named":         {inSequence(cutShort, made("n", "make", "now", "s")), Query{Names: []string{"p", "n"}}, status.Inconclusive},
		"it makes nothing fresh":          {inSequence(made("s", "agent", "old", ""), made("n", "make", "now", "s")), Query{}, status.Inconclusive},
		"it is no planned case's run":     {inSequence(planner, session, made("n", "b", "now", "s")), Query{}, status.Inconclusive},
		"it meets no requirement":         {inSequence(session, labelled), Query{Require: []string{"os=arm"}}, status.Inconclusive},
		"it does not pass alone":          {inSequence(labelled), Query{}, status.Inconclusive},
		"nor as the last":                 {inSequence(labelled), Query{Names: []string{"last"}}, status.Inconclusive},
		"unless it is named":              {inSequence(labelled), Query{Names: []string{"n"}}, status.Pass},
		"or the one who asks made it":     {inSequence(labelled), Query{nesting: inside}, status.Pass},
		"its failure counts":              {inSequence(session, made("n", "make", "now", "s", theft)), Query{}, status.Fail},
		"until the code has changed":      {inSequence(session, made("n", "make", "old", "s", theft)), Query{}, status.Pass},
		"or it was run again":             {inSequence(session, made("n", "make", "now", "s", theft), made("o", "make", "now", "s")), Query{}, status.Pass},
		"but not in another recording":    {inSequence(session, made("n", "make", "now", "s", theft), made("o", "make", "now", "t")), Query{}, status.Fail},
		"nor if its outer run is missing": {inSequence(made("p", "a", "now", ""), made("n", "make", "old", "s", theft)), Query{}, status.Fail},
	} {
		if test.query.Mode = JudgeRuns; test.query.usesCheckout() {
			test.query.Checkout = event.Revision{Commit: "c", Content: "now"}
		}
		chosen, err := test.query.choose(source{list: test.runs.List})
		if got := chosen.Compliance(compliance.Options{}); err != nil || got.Status != test.want {
			t.Errorf("%s: got %s, %v; want %s\n%s", name, got.Status, err, test.want, got.Document())
		}
	}
}

func TestLastDependsOnWhoAsks(t *testing.T) {
	runs := inSequence(made("a", "x", "", ""), made("s", "agent", "", ""), made("n", "x", "", "s"), made("d", "x", "", "n"))
	for outer, want := range map[string]string{"": "s", "s": "n", "n": "d", "other": "s"} {
		query := Query{Mode: Last}
		if outer != "" {
			query.nesting = recorder.Nesting{Inside: true, Host: "h", Outer: outer}
		}
		listing, err := query.list(source{list: runs.List})
		if err != nil || len(listing.Entries) != 1 || listing.Entries[0].Run.Start.ID != want {
			t.Errorf("inside %q: got %+v, %v; want %s", outer, listing.Entries, err, want)
		}
	}
}

func TestNestedRunsPushNoOtherOutOfTheNewest(t *testing.T) {
	runs := inSequence(made("a", "x", "", ""), made("b", "x", "", ""), made("s", "agent", "", ""), made("n", "x", "", "s"), made("o", "x", "", "s"))
	var kept []string
	for run := range slices.Values(runs[Retention{Newest: 2}.firstOfNewest(runs):]) {
		kept = append(kept, run.Start.ID)
	}
	if got := strings.Join(kept, " "); got != "b s n o" {
		t.Errorf("kept %s", got)
	}
}
