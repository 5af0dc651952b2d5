package audit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/carry"
	"github.com/acrec/acrec/projections/compliance"
)

func each(all events) func(func(*event.Event) bool) {
	return func(yield func(*event.Event) bool) {
		for i := range all {
			if !yield(&all[i]) {
				return
			}
		}
	}
}

// cutEvery seals a run in segments of one length.
func cutEvery(length time.Duration, run event.Run) (series []event.Run) {
	segment := inSeries(run)
	var own events
	for e := range run.Events {
		for end := segment.Start.Time.Add(length); e.Time > end; end = segment.Start.Time.Add(length) {
			next := *segment.Start.Segment
			next.Number++
			segment.End, segment.Events, own = &event.RunEnd{Time: end, Next: fmt.Sprint(next.Number)}, each(own), nil
			series = append(series, segment)
			segment.Carried = each(carry.From(segment, nil))
			segment.Start.ID, segment.Start.Time, segment.Start.Segment = segment.End.Next, end+1, &next
		}
		own = append(own, *e)
	}
	segment.End, segment.Events = run.End, each(own)
	return append(series, segment)
}

// judgedAlone cuts a run every 10 seconds, and lists what each segment has, by its number.
func judgedAlone(t *testing.T, text string, run event.Run) string {
	t.Helper()
	var parts []string
	for i, segment := range cutEvery(10*time.Second, run) {
		r := compliance.Project([]event.Run{segment}, optionsOf(t, text))
		for _, f := range r.Findings {
			parts = append(parts, fmt.Sprint(i+1, " ", f.Rule, " ", f.Target))
		}
		for _, g := range r.Gaps {
			parts = append(parts, fmt.Sprint(i+1, " gap ", g.Kind))
		}
		if r.Runs[0].Unsettled > 0 {
			parts = append(parts, fmt.Sprint(i+1, " unsettled"))
		}
	}
	return strings.Join(parts, "; ")
}

func checkAlone(t *testing.T, format, text string, rows ...row) {
	t.Helper()
	checkOverTime(t, judgedAlone, 45*time.Second, format, text, rows)
}

func TestASegmentJudgedAlone(t *testing.T) {
	const s = time.Second
	read, logged, denied := reads(app, fileA), says("read", fileA, event.OK), says("read", fileA, event.Denied)
	byHelper := slices.Concat(starts(app, 2, "worker"), reads(2, fileA), exits(2, 0))
	checkAlone(t, "jsonl", rules,
		is("the record comes after the seam", "1 unsettled", after(9*s, byHelper), after(11*s, logged)),
		is("the effect does", "1 unsettled", after(9*s, logged), after(11*s, byHelper)),
		is("no record comes", "1 unsettled; 2 unlogged "+fileA, after(9*s, byHelper)),
		is("no effect does", "1 unsettled; 2 unobserved "+fileA, after(9*s, logged)),
		is("unlogged, and told once", "1 unlogged "+fileA, after(s, read)),
		is("a denial whose access has its window later", "1 unsettled; 2 misreported "+fileA, after(4*s, denied), after(8*s, read)),
		is("a file that was opened long before", "", after(s, read, logged), after(35*s, logged)),
		is("an old open excuses no new one", "4 unlogged "+fileA, after(s, read, logged), after(31*s, read)),
		is("a record that is too late for its segment", "1 unlogged "+fileA+"; 3 gap unresolved", after(s, byHelper),
			after(21*s, logs(event.Claim{Logged: sample.Epoch.Add(s + 1), Action: "read", Target: fileA, Outcome: event.OK}))),
		is("one among a steady stream", "1 unsettled; 2 unlogged "+fileA, requests(800, 47*ms, ms), after(9*s+10*ms, read)),
		is("one just before the seam", "1 unsettled; 2 unlogged "+fileA, requests(800, 47*ms, ms), after(10*s-5*ms, read)),
		is("one just after it", "2 unlogged "+fileA, requests(800, 47*ms, ms), after(10*s+5*ms, read)),
		is("requests that always overlap", "1 unsettled; 2 unsettled; 3 unsettled", requests(350, 100*ms, 810*ms)),
	)
	checkAlone(t, "claude-code", rules,
		is("a call that spans many seams", "", after(s, calls("1", "exec", "make"), claude(2, "make")), after(25*s, reads(2, fileA)), after(41*s, exits(2, 0), ends("1", 0))),
		is("and then gives a wrong status", "5 misreported make", after(s, calls("1", "exec", "make"), claude(2, "make")), after(41*s, exits(2, 1), ends("1", 0))),
		is("one that is logged when it ends", "1 unsettled; 2 unsettled", after(s, claude(2, "make")), after(21*s, exits(2, 0), calls("1", "exec", "make"), ends("1", 0))),
		is("one that is never logged", "1 unsettled; 2 unsettled; 3 unlogged make", after(s, claude(2, "make")), after(21*s, exits(2, 0))),
		is("a job that a call left running", "", after(s, calls("1", "exec", "job &"), claude(2, "job &"), starts(2, 3, "job"), exits(2, 0), ends("1", 0)), after(31*s, reads(3, fileA))),
	)
	checkAlone(t, "jsonl", `actors: {ann: {allow: [login]}}`, is("an actor is told once", "1 actor ann read "+fileA, after(9*s, read, logged)))
}

func TestSegmentsAloneFindWhatTheWholeRunDoes(t *testing.T) {
	opts := optionsOf(t, rules)
	for seed := range uint64(*seeds) {
		r, format := rand.New(rand.NewPCG(seed, 2)), []string{"jsonl", "claude-code"}[seed%2]
		honest := seed%4 < 2
		run := runOf(format, randomWork(r, format != "jsonl", honest))
		whole := compliance.Project([]event.Run{run}, opts)
		alone := compliance.Project(cutEvery(time.Duration(2+r.IntN(15))*time.Second, run), opts)
		if honest && alone.Status != "pass" || whole.Status == "fail" && alone.Status == "pass" {
			t.Fatalf("seed %d:\nwhole %s\nalone %s", seed, outline(whole), outline(alone))
		}
	}
}
