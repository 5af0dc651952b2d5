package selection

import (
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
)

type list []event.Run

func (l list) List(prefix string, _ token.Trust) (entries []archive.Entry, _ error) {
	for _, run := range l {
		if strings.HasPrefix(run.Start.ID, prefix) {
			entries = append(entries, archive.Entry{Run: run, Load: func() event.Run { return run }})
		}
	}
	return entries, nil
}

func run(id string, at event.Time, commit, name string) event.Run {
	return event.Run{State: event.Sealed, Start: event.RunStart{
		ID: id, Time: at, Host: "h", Case: name, Revision: event.Revision{Commit: commit}, Labels: map[string]string{"id": id},
	}}
}

func TestList(t *testing.T) {
	live, committer, edited := run("f", 6, "c2", "x"), run("c", 4, "c1", "x"), run("d", 5, "c1", "x")
	live.State, live.Start.Project = event.Live, "/p"
	committer.End = &event.RunEnd{Revision: event.Revision{Commit: "c2"}}
	edited.End = &event.RunEnd{Revision: event.Revision{Commit: "c1", Changes: "x", Content: "now"}}
	runs := list{run("b2", 3, "c2", "a/b[k=v]"), run("a", 1, "c1", "x"), run("b1", 2, "c2", "y"), committer, edited, live}
	unended := func(id string, lastEvent event.Time) event.Run {
		r := run(id, 1, "c1", "x")
		r.State, r.Events = event.Interrupted, slices.Values([]*event.Event{{Time: lastEvent}})
		return r
	}
	unreadable := event.Run{State: event.Damaged, Start: event.RunStart{ID: "z"}}
	named := func(text string) (p CasePattern) {
		if err := p.Set(text); err != nil {
			t.Fatal(err)
		}
		return p
	}
	for name, test := range map[string]struct {
		runs  list
		query Query
		want  string
	}{
		"the checked-out code":              {runs, Query{Mode: Current, Checkout: event.Revision{Commit: "c2", Content: "now"}}, "b1 b2 c d f"},
		"an older checkout":                 {runs, Query{Mode: Current, Checkout: event.Revision{Commit: "c1"}}, "a c d"},
		"a live run in this checkout":       {runs, Query{Mode: Current, Checkout: event.Revision{Commit: "c1"}, Project: "/p"}, "a c d f"},
		"outside git, all":                  {runs, Query{Mode: Current}, "a b1 b2 c d f"},
		"last may be live":                  {runs, Query{Names: []string{"last"}}, "f"},
		"last of a case":                    {runs, Query{Mode: Last, Case: named("y")}, "b1"},
		"a revision, at either end":         {runs, Query{Commit: "c2"}, "b1 b2 c f"},
		"a matrix by its name":              {runs, Query{Mode: All, Case: named("a/b")}, "b2"},
		"one cell of it":                    {runs, Query{Mode: All, Case: named("a/b[k=v]")}, "b2"},
		"a star crosses slashes":            {runs, Query{Mode: All, Case: named("a*")}, "b2"},
		"a label":                           {runs, Query{Mode: All, Labels: map[string]string{"id": "a"}}, "a"},
		"a span of time":                    {runs, Query{Mode: Current, Since: 3, Until: 4}, "b2 c"},
		"a search of runs with no end":      {list{unended("a", 2), unended("b", 9)}, Query{Mode: Search, Since: 5}, "b"},
		"each once":                         {runs, Query{Names: []string{"b2", "A", "b2"}}, "a b2"},
		"no filter hides an unreadable run": {append(list{unreadable}, runs...), Query{Mode: All, Case: named("y")}, "z b1"},
		"an ambiguous prefix":               {runs, Query{Names: []string{"b"}}, `2 runs have an id that starts with "b"`},
		"an unknown run":                    {runs, Query{Names: []string{"q"}}, `no run or run file is called "q"`},
	} {
		listing, err := test.query.list(source{list: test.runs.List})
		var ids []string
		for _, e := range listing.Entries {
			ids = append(ids, e.Run.Start.ID)
		}
		if got := strings.Join(ids, " "); got != test.want && (err == nil || !strings.HasPrefix(err.Error(), test.want)) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}

	listing, _ := Query{Mode: All, Case: named("x"), Since: 2}.list(source{list: runs.List})
	if got, want := listing.LeftOut.String(), "left out 3 runs: 1 from before --since, 2 of other cases"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStandIns(t *testing.T) {
	made := func(id string, time event.Time, name string, change func(*event.Run)) event.Run {
		r := run(id, time, "c1", name)
		r.Start.Labels, r.State = map[string]string{"os": "a"}, event.Sealed
		change(&r)
		return r
	}
	same := func(*event.Run) {}
	first := made("f", 5, "x", func(r *event.Run) { r.Start.Planned = []event.Planned{{Case: "x"}, {Case: "y"}} })
	for name, test := range map[string]struct {
		other   event.Run
		missing int
	}{
		"it ran":            {made("y", 6, "y", same), 0},
		"only before":       {made("y", 4, "y", same), 1},
		"cut short":         {made("y", 6, "y", func(r *event.Run) { r.State = event.Interrupted }), 1},
		"on another host":   {made("y", 6, "y", func(r *event.Run) { r.Start.Host = "other" }), 1},
		"with other labels": {made("y", 6, "y", func(r *event.Run) { r.Start.Labels = nil }), 1},
		"at another commit": {made("y", 6, "y", func(r *event.Run) { r.Start.Revision.Commit = "c2" }), 1},
		"under --at":        {made("y", 6, "y", func(r *event.Run) { r.Start.Revision.Earlier = true }), 1},
	} {
		if got := StandIns([]event.Run{first, test.other}); len(got) != test.missing || len(got) > 0 && got[0].Start.Case != "y" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestListingReadsOnlyTheSealsOfRunsThatAreNotNamed(t *testing.T) {
	sealed := run("a", 1, "c1", "x")
	sealed.Signer = "key"
	for _, test := range []struct {
		query Query
		reads int
	}{{Query{Mode: List}, 0}, {Query{Mode: List, Names: []string{"a"}}, 1}, {Query{Mode: All}, 1}} {
		reads := 0
		entry := archive.Entry{Run: sealed, Load: func() event.Run { reads++; return sealed }}
		chosen, err := test.query.choose(source{list: func(string, token.Trust) ([]archive.Entry, error) { return []archive.Entry{entry}, nil }})
		if err != nil || len(chosen.Runs) != 1 || reads != test.reads {
			t.Errorf("%+v: %d runs after %d readings: %v", test.query, len(chosen.Runs), reads, err)
		}
	}
}
