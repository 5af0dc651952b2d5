package selection

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/fixtures/madeup"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/status"
)

// A shelf is a store with a made-up series in it. Segment N has the id segmentID(N),
// and lasts from minute N to minute N+1.
type shelf struct {
	*testing.T
	*store.Store
	key, other token.Key
	live       map[string]event.State
}

func segmentID(n int) string  { return fmt.Sprintf("s%011d", n) }
func minute(n int) event.Time { return sample.Epoch.Add(time.Duration(n) * time.Minute) }

func (s *shelf) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shelf) write(key token.Key, run event.Run) {
	s.must(os.MkdirAll(filepath.Dir(s.Path(run.Start.ID)), 0o700))
	s.must(madeup.Write(s.Path(run.Start.ID), key, run))
}

// segment makes segment n, which goes on from the stored one before it.
func (s *shelf) segment(n int, end event.RunEnd, events ...event.Event) event.Run {
	start := sample.Start()
	start.ID, start.Time, start.Revision.Commit = segmentID(n), minute(n), "c1"
	if end.Survivors == nil || n > 1 {
		start.Segment = &event.Segment{Series: segmentID(1), Number: n, Began: minute(1)}
	}
	if n > 1 {
		before := archive.Open(s.Path(segmentID(n - 1))).Run(token.TrustAny)
		start.Segment.Previous, start.Segment.PreviousHead = before.Start.ID, before.Head
		start.Segment.EventsBefore = archive.Place(&before).EventsBefore + before.Count
	}
	run := sample.Run(start, events...)
	*run.End, run.End.Time = end, minute(n+1)
	return run
}

// series stores a segment for each end. All but the last go on.
func (s *shelf) series(ends ...event.RunEnd) {
	for i, end := range ends {
		if i+1 < len(ends) {
			end.Next = segmentID(i + 2)
		}
		s.write(s.key, s.segment(i+1, end, sample.Open(7, event.Read, "/w/a", 0)))
	}
}

// service is four segments, at the end of which the command is told to stop.
func (s *shelf) service() {
	stopped := event.RunEnd{Exit: &event.Exit{Signal: 15}, Stopped: event.StoppedOnRequest, Revision: event.Revision{Commit: "c3"}}
	s.series(event.RunEnd{}, event.RunEnd{Revision: event.Revision{Commit: "c2"}}, event.RunEnd{}, stopped)
}

// survivors is a command that leaves a process behind, and the segment in which that ends.
func (s *shelf) survivors(exit event.Exit, idle bool) {
	s.series(event.RunEnd{Exit: &exit, Survivors: []event.Survivor{{PID: 7, Program: "job", Idle: idle}}}, event.RunEnd{})
}

// ordinary stores a run of the same command that is in no series.
func (s *shelf) ordinary(at event.Time, exit event.Exit) {
	start := sample.Start()
	start.ID, start.Time = "o00000000000", at
	run := sample.Run(start)
	run.End.Exit = &exit
	s.write(s.key, run)
}

func (s *shelf) remove(segments ...int) {
	for _, n := range segments {
		s.must(os.Remove(s.Path(segmentID(n))))
	}
}

// list shows the runs in s.live as unsealed.
func (s *shelf) list(prefix string, trust token.Trust) ([]archive.Entry, error) {
	entries, err := s.List(prefix, trust)
	for i, e := range entries {
		if state, ok := s.live[e.Run.Start.ID]; ok {
			run := archive.Open(e.Run.File).Unsealed(state)
			entries[i] = archive.Entry{Run: run, Load: func() event.Run { return run }}
		}
	}
	return entries, err
}

// choose describes each chosen run as its segments' numbers, or "o", and the kinds of its gaps.
func (s *shelf) choose(q Query) (Chosen, string) {
	from := storeSource(s.Store, token.TrustKeys(s.key.Public(), s.other.Public()))
	from.list, q.Mode = s.list, JudgeRuns
	chosen, err := q.choose(from)
	s.must(err)
	var runs []string
	for _, run := range chosen.Runs {
		text := run.Start.ID
		for _, part := range run.Parts[min(1, len(run.Parts)):] {
			text += part.ID
		}
		for e := range run.Events {
			if e.Gap != nil {
				text += " " + string(e.Gap.Kind)
			}
		}
		runs = append(runs, strings.NewReplacer("s0", "", "0", "").Replace(text))
	}
	return chosen, strings.Join(runs, ", ")
}

func newShelf(t *testing.T) *shelf {
	return &shelf{t, store.At(t.TempDir()), token.NewKey(), token.NewKey(), map[string]event.State{}}
}

func TestChoosingSegments(t *testing.T) {
	named := func(names ...string) Query { return Query{Names: names} }
	whole := func(*shelf) {}
	without := func(segments ...int) func(*shelf) { return func(s *shelf) { s.remove(segments...) } }
	lives := func(s *shelf) { s.live[segmentID(4)] = event.Live }
	prunedBy := func(key func(*shelf) token.Key, through int, gone ...int) func(*shelf) {
		return func(s *shelf) {
			s.must(s.NotePruned(segmentID(1), through, key(s)))
			s.remove(gone...)
		}
	}
	own, stranger := func(s *shelf) token.Key { return s.key }, func(*shelf) token.Key { return token.NewKey() }
	for name, test := range map[string]struct {
		change func(*shelf)
		query  Query
		want   string
	}{
		"whole, and stopped on request": {whole, Query{}, "1234"},
		"one by its id":                 {whole, named(segmentID(2)), "2"},
		"named in any order":            {whole, named(segmentID(3), segmentID(2)), "23"},
		"named with a hole":             {whole, named(segmentID(1), segmentID(3)), "1, 3 missing-run"},
		"the series of a segment":       {whole, named("series:" + segmentID(3)), "1234"},
		"the commit it began at":        {whole, Query{Commit: "c1"}, "1234"},
		"the commit it ended at":        {whole, Query{Commit: "c3"}, "1234"},
		"a commit that it only saw":     {whole, Query{Commit: "c2"}, ""},
		"a window takes what overlaps":  {whole, Query{Since: minute(2) + 1, Until: minute(3) + 1}, "23"},
		"last is what began last":       {func(s *shelf) { s.ordinary(minute(2), event.Exit{}) }, named("last"), "o"},
		"last has all its segments":     {func(s *shelf) { s.ordinary(minute(0), event.Exit{}) }, named("last"), "1234"},

		"live":                             {lives, Query{}, "1234 live"},
		"live, since it began":             {lives, Query{Since: minute(9)}, "4 live"},
		"the sealed part":                  {lives, Query{Sealed: true}, "123"},
		"the sealed part of last":          {lives, Query{Names: []string{"last"}, Sealed: true}, "123"},
		"an old one that never came whole": {func(s *shelf) { s.live[segmentID(1)] = event.Live }, Query{Sealed: true}, "234 missing-run"},
		"a hole before the live one":       {func(s *shelf) { lives(s); s.remove(3) }, Query{Sealed: true}, "12 missing-run"},

		"no middle":                        {without(2), Query{}, "1, 34 missing-run"},
		"no oldest":                        {without(1), Query{}, "234 missing-run"},
		"no newest":                        {without(4), Query{}, "123 missing-run"},
		"no newest, of last":               {without(4), named("last"), "123 missing-run"},
		"no newest, of the sealed part":    {without(4), Query{Sealed: true}, "123 missing-run"},
		"no oldest, of the series":         {without(1), named("series:" + segmentID(1)), "234 missing-run"},
		"a hole before the window":         {without(2), Query{Since: minute(3)}, "34"},
		"a hole after the window":          {without(3), Query{Until: minute(3) - 1}, "12"},
		"a hole at the window's start":     {without(2), Query{Since: minute(3) - 1}, "34 missing-run"},
		"a window within a hole":           {without(2), Query{Since: minute(2) + 1, Until: minute(2) + 2}, "1 missing-run"},
		"a window within the lost newest":  {without(4), Query{Since: minute(4) + 1}, "3 missing-run"},
		"a window within the lost oldest":  {without(1), Query{Until: minute(1) + 1}, "2 missing-run"},
		"a window after the whole series":  {whole, Query{Since: minute(9)}, ""},
		"a window before the whole series": {without(1), Query{Until: minute(0)}, ""},

		"pruned":                     {prunedBy(own, 2, 1, 2), Query{}, "34"},
		"a prune that was cut short": {prunedBy(own, 2, 1), Query{}, "234"},
		"deleted beyond the pruned":  {prunedBy(own, 1, 1, 2), Query{}, "34 missing-run"},
		"pruned by a stranger":       {prunedBy(stranger, 2, 1, 2), Query{}, "34 missing-run"},
		"a note excuses no hole":     {prunedBy(own, 2, 2), Query{}, "1, 34 missing-run"},

		"other events under one id": {func(s *shelf) {
			s.write(s.key, s.segment(2, event.RunEnd{Next: segmentID(3)}))
		}, Query{}, "12, 34 missing-run"},
		"sealed by another trusted key": {func(s *shelf) {
			s.write(s.other, s.segment(3, event.RunEnd{Next: segmentID(4)}))
			s.write(s.other, s.segment(4, event.RunEnd{}))
		}, Query{Since: minute(2)}, "2, 34 missing-run"},
		"a file under another's name": {func(s *shelf) {
			s.must(os.Rename(s.Path(segmentID(3)), s.Path(segmentID(2))))
		}, named(segmentID(2)), "3 missing-run"},

		"a part makes up for no run": {func(s *shelf) { s.ordinary(minute(0), event.Exit{Signal: 9}) }, Query{Until: minute(2)}, "o cut-short, 12"},
		"the whole does":             {func(s *shelf) { s.ordinary(minute(0), event.Exit{Signal: 9}) }, Query{}, "o, 1234"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShelf(t)
			s.service()
			test.change(s)
			if _, got := s.choose(test.query); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestSurvivorsAreSettledByTheNextSegment(t *testing.T) {
	const lost event.State = "lost"
	byID := Query{Names: []string{segmentID(1)}}
	for name, test := range map[string]struct {
		exit  event.Exit
		idle  bool
		next  event.State
		query Query
		want  string
	}{
		"ended":                      {next: event.Sealed, query: byID, want: "12"},
		"running":                    {next: event.Live, query: byID, want: "12 survivors"},
		"running, the sealed part":   {next: event.Live, query: Query{Sealed: true}, want: "1 survivors"},
		"their recorder died":        {next: event.Interrupted, query: byID, want: "12 interrupted"},
		"their record is lost":       {next: lost, query: byID, want: "1 survivors missing-run"},
		"the command was killed":     {exit: event.Exit{Signal: 9}, next: event.Sealed, query: byID, want: "12 cut-short"},
		"idle":                       {idle: true, next: event.Live, want: "12"},
		"idle until a reboot":        {idle: true, next: event.Interrupted, want: "12"},
		"idle, and not imported":     {idle: true, next: lost, want: "1"},
		"idle, in a later window":    {idle: true, next: event.Live, query: Query{Since: minute(9)}},
		"idle, after a killed build": {exit: event.Exit{Signal: 9}, idle: true, next: event.Live, want: "12 cut-short"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShelf(t)
			s.survivors(test.exit, test.idle)
			if test.next == lost {
				s.remove(2)
			} else if test.next != event.Sealed {
				s.live[segmentID(2)] = test.next
			}
			chosen, got := s.choose(test.query)
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			for _, run := range chosen.Runs {
				if exit := run.ExitStatus(); exit == nil || *exit != test.exit.Status() {
					t.Errorf("the run lost its command's exit: %+v", run.End)
				}
			}
		})
	}
}

func TestAJoinedRunNumbersEachEventOnce(t *testing.T) {
	s := newShelf(t)
	s.service()
	untrusted, err := Query{Mode: All}.choose(storeSource(s.Store, token.TrustKeys()))
	s.must(err)
	run := untrusted.Runs[0]
	var seq uint64
	var holders []string
	for e := range run.Events {
		if seq++; e.Seq != seq {
			t.Fatalf("event %d has the number %d", seq, e.Seq)
		}
		if e.Kind == event.KindFile {
			holders = append(holders, run.SegmentOf(e.Seq))
		}
	}
	if want := []string{segmentID(1), segmentID(2), segmentID(3), segmentID(4)}; !slices.Equal(holders, want) {
		t.Errorf("the events are in %v, want %v", holders, want)
	}
	if run.Count != 12 || seq != 13 {
		t.Errorf("got %d events and %d gaps, want 12 and one for the signer", run.Count, seq-run.Count)
	}
}

func TestASegmentThatGoesWhileItIsReadIsAGap(t *testing.T) {
	s := newShelf(t)
	s.service()
	chosen, _ := s.choose(Query{})
	s.remove(2)
	if !hasGap(chosen.Runs[0], func(kind event.GapKind) bool { return !kind.Waivable() }) {
		t.Error("the run has no gap")
	}
}

func TestTheGapOfADamagedSegmentNamesIt(t *testing.T) {
	s := newShelf(t)
	s.service()
	data, err := os.ReadFile(s.Path(segmentID(2)))
	s.must(err)
	data[60] ^= 0xff
	s.must(os.WriteFile(s.Path(segmentID(2)), data, 0o600))
	chosen, got := s.choose(Query{})
	if want := "12 damaged, 34"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	for e := range chosen.Runs[0].Events {
		if e.Gap != nil && !strings.Contains(e.Gap.Reason, segmentID(2)) {
			t.Errorf("the gap does not name its segment: %s", e.Gap.Reason)
		}
	}
}

func TestASeamDuringTheListingIsNoHole(t *testing.T) {
	s := newShelf(t)
	s.service()
	from := storeSource(s.Store, token.TrustAny)
	from.list = func(prefix string, trust token.Trust) ([]archive.Entry, error) {
		entries, err := s.List(prefix, trust)
		return slices.DeleteFunc(entries, func(e archive.Entry) bool { return prefix == "" && e.Run.Start.ID == segmentID(4) }), err
	}
	for sealed, want := range map[bool]status.Status{true: status.Pass, false: status.Inconclusive} {
		chosen, err := Query{Mode: All, Sealed: sealed}.choose(from)
		if got := chosen.Wholeness(); got != want || err != nil {
			t.Errorf("with Sealed %v: got %v, %v; want %v", sealed, got, err, want)
		}
	}
}

func TestJoinChecksTheOrderItself(t *testing.T) {
	s := newShelf(t)
	s.service()
	chosen, _ := s.choose(Query{})
	run := archive.Join(pick(chosen.Stored, []int{0, 2, 1, 3})...)
	if Flaw(run) == "" || !hasGap(run, func(kind event.GapKind) bool { return kind == event.GapMissingRun }) {
		t.Errorf("reordered segments are whole: %q", Flaw(run))
	}
}
