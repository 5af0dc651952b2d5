package selection

import (
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

type list []event.Run

func (l list) List(prefix string) (entries []archive.Entry, _ error) {
	for _, run := range l {
		if strings.HasPrefix(run.Start.ID, prefix) {
			entries = append(entries, archive.Entry{Run: run, Load: func() event.Run { return run }})
		}
	}
	return entries, nil
}

func (list) File(string) ([]archive.Entry, bool, error) { return nil, false, nil }

func run(id string, at event.Time, commit, name string) event.Run {
	return event.Run{State: event.Sealed, Start: event.RunStart{
		ID: id, Time: at, Host: "h", Case: name, Revision: event.Revision{Commit: commit}, Labels: map[string]string{"id": id},
	}}
}

func TestSelect(t *testing.T) {
	earlier, live := run("e", 4, "c1", "x"), run("f", 5, "c2", "x")
	earlier.Start.Revision.Earlier, live.State = true, event.Live
	runs := list{run("b2", 3, "c2", "a/b[k=v]"), run("a", 1, "c1", "x"), run("b1", 2, "c2", "y"), earlier, live}
	unreadable := event.Run{State: event.Damaged, Start: event.RunStart{ID: "z"}}
	for name, test := range map[string]struct {
		runs  list
		query Query
		want  string
	}{
		"a later, quiet run hides nothing":  {runs, Query{}, "b1 b2 f"},
		"an earlier revision is not newest": {runs[:4], Query{}, "b1 b2"},
		"outside git, all":                  {list{run("a", 1, "c1", ""), run("b", 2, "", "")}, Query{}, "a b"},
		"all":                               {runs, Query{Default: All}, "a b1 b2 e f"},
		"last is not live":                  {runs, Query{Names: []string{"last"}}, "e"},
		"last of a case":                    {runs, Query{Default: Last, Case: "y"}, "b1"},
		"a revision":                        {runs, Query{Commit: "c1"}, "a e"},
		"a matrix by its name":              {runs, Query{Case: "a/b"}, "b2"},
		"one cell of it":                    {runs, Query{Case: "a/b[k=v]"}, "b2"},
		"a star crosses slashes":            {runs, Query{Case: "a*"}, "b2"},
		"a label":                           {runs, Query{Labels: map[string]string{"id": "a"}}, "a"},
		"since":                             {runs, Query{Default: All, Since: 4}, "e f"},
		"each once":                         {runs, Query{Names: []string{"b2", "A", "b2"}}, "a b2"},
		"no filter hides an unreadable run": {append(list{unreadable}, runs...), Query{Case: "y"}, "z b1"},
		"an ambiguous prefix":               {runs, Query{Names: []string{"b"}}, `2 runs have an id that starts with "b"`},
		"an unknown run":                    {runs, Query{Names: []string{"q"}}, `no run or run file is called "q"`},
	} {
		entries, err := test.query.Select(test.runs)
		var ids []string
		for _, e := range entries {
			ids = append(ids, e.Run.Start.ID)
		}
		if got := strings.Join(ids, " "); got != test.want && (err == nil || !strings.HasPrefix(err.Error(), test.want)) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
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
