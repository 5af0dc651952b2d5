package follow

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
)

// A transcript is a Listener that writes down what it is given.
type transcript struct{ lines []string }

func (w *transcript) note(format string, args ...any) {
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

func (w *transcript) Add(e *event.Event) {
	if e.Gap != nil {
		w.note("%d:%s", e.Seq, e.Gap.Kind)
	} else {
		w.note("%d@%d", e.Seq, e.Time)
	}
}
func (w *transcript) Advance(now event.Time)          { w.note("now=%d", now) }
func (w *transcript) Sealed(_ event.Run, match Match) { w.note("sealed/%d", match) }
func (w *transcript) Silent(is bool)                  { w.note("silent/%v", is) }
func (w *transcript) End(goesOn bool)                 { w.note("end/%v", goesOn) }
func (w *transcript) String() string                  { return strings.Join(w.lines, " ") }

func startOf(start event.RunStart) *event.Event {
	return &event.Event{Time: start.Time, Source: event.SourceRunner, Kind: event.KindRunStart, Detail: event.Detail{Start: &start}}
}

func forkAt(source event.Source, at event.Time) *event.Event {
	return &event.Event{Time: at, Source: source, Kind: event.KindFork, PID: 2}
}

// sealedRun holds events that are in time order.
func sealedRun(end *event.RunEnd, events ...*event.Event) event.Run {
	run := event.Run{Start: *events[0].Start, End: end, State: event.Sealed, Count: uint64(len(events))}
	run.Events = func(yield func(*event.Event) bool) {
		for i, e := range events {
			numbered := *e
			if numbered.Seq = uint64(i + 1); run.Start.Segment != nil {
				numbered.Seq += run.Start.Segment.EventsBefore
			}
			if !yield(&numbered) {
				return
			}
		}
	}
	return run
}

func feed(t *testing.T, m *Merge, to Reader, data []byte) {
	t.Helper()
	if err := m.Add(data); err != nil {
		t.Fatal(err)
	}
	if err := m.Release(to); err != nil {
		t.Fatal(err)
	}
}

func TestFramesInAnyOrderGiveTheSealedOrder(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		all := []*event.Event{startOf(event.RunStart{ID: "a", Time: 1})}
		queues := map[event.Source][]*event.Event{}
		for at := range event.Time(40) {
			e := forkAt(event.Source(1+random.IntN(4)), at+2)
			all, queues[e.Source] = append(all, e), append(queues[e.Source], e)
		}
		var m Merge
		var got, want transcript
		feed(t, &m, &got, frame.Of(1, all[0]))
		// The journal ends anywhere, and the sealed file has the rest.
		for number, last := uint64(2), 2+random.Uint64N(40); number <= last; {
			source := event.Source(1 + random.IntN(4))
			if len(queues[source]) == 0 {
				continue
			}
			feed(t, &m, &got, frame.Of(number, queues[source][0]))
			number, queues[source] = number+1, queues[source][1:]
			upTo := event.Time(100)
			for _, q := range queues {
				if len(q) > 0 {
					upTo = min(upTo, q[0].Time-1)
				}
			}
			if random.IntN(3) == 0 {
				feed(t, &m, &got, frame.Mark(upTo))
			}
		}
		run := sealedRun(nil, all...)
		inOrder := m.End(run, &got)
		for e := range run.Events {
			want.Add(e)
		}
		got.lines = slices.DeleteFunc(got.lines, func(line string) bool { return strings.HasPrefix(line, "now") })
		if !inOrder || got.String() != want.String() {
			t.Fatalf("seed %d: in order %v\n got %s\nwant %s", seed, inOrder, &got, &want)
		}
	}
}

func TestOnlyAMarkLetsTimePass(t *testing.T) {
	start, late, effect := startOf(event.RunStart{ID: "a", Time: 1}), forkAt(event.SourceApp, 5), forkAt(event.SourceKernel, 90)
	var m Merge
	var got transcript
	feed(t, &m, &got, frame.Of(1, start))
	feed(t, &m, &got, frame.Mark(3))
	feed(t, &m, &got, frame.Of(2, effect))
	got.note("flush")
	if err := m.Flush(&got); err != nil {
		t.Fatal(err)
	}
	inOrder := m.End(sealedRun(nil, start, late, effect), &got)
	if want := "1@1 now=3 flush 2@90 3@5"; got.String() != want || inOrder {
		t.Errorf("got %q (in order: %v), want %q, out of order", &got, inOrder, want)
	}
}

// A shelf is a Source whose runs each have one Batch.
type shelf map[string]Batch

type shelved struct{ Batch }

func (s *shelved) Next(context.Context) (Batch, error) {
	batch := s.Batch
	s.Frames = nil
	return batch, nil
}
func (*shelved) Close() {}

func (shelf) Key(_, id string) string { return id }

func (s shelf) Scan(context.Context) (found []Listed, _ error) {
	for id, batch := range s {
		run := event.Run{Start: event.RunStart{ID: id}}
		if batch.Ended != nil {
			run = *batch.Ended
		}
		found = append(found, Listed{
			Key: id, Live: batch.Ended == nil,
			Describe: func() (event.Run, bool) { return run, true }, Open: func() Tail { return &shelved{batch} },
		})
	}
	return found, nil
}

func newFollower(source shelf, to *transcript) *Follower {
	return &Follower{
		Source: source, Progress: new(Progress), patience: time.Millisecond,
		Choose: func(*event.Run) bool { return true }, Begin: func(event.Run) Listener { return to },
		Ready: func() {}, Rest: func() error { return nil }, Say: func(string, ...any) {},
	}
}

func TestFaultsOfASeriesAreGaps(t *testing.T) {
	segment := func(id string, number int, previous, head, next string) Batch {
		place := &event.Segment{Series: "a", Number: number, Previous: previous, PreviousHead: head, EventsBefore: uint64(number - 1)}
		run := sealedRun(&event.RunEnd{Next: next}, startOf(event.RunStart{ID: id, Time: event.Time(number), Segment: place}))
		run.Head = id
		return Batch{Ended: &run}
	}
	a, c := segment("a", 1, "", "", "b"), segment("c", 3, "b", "b", "")
	for name, test := range map[string]struct {
		source shelf
		want   string
	}{
		"whole":   {shelf{"a": a, "b": segment("b", 2, "a", "a", "c"), "c": c}, "1@1 sealed/0 2@2 sealed/0 3@3 sealed/0 end/false"},
		"swapped": {shelf{"a": a, "b": segment("b", 2, "a", "x", "c"), "c": c}, "1@1 sealed/0 2@2 2:missing-run sealed/0 3@3 sealed/0 end/false"},
		"missing": {shelf{"a": a, "c": c}, "1@1 sealed/0 1:missing-run end/true 3@3 sealed/0 end/false"},
	} {
		var got transcript
		f := newFollower(test.source, &got)
		f.Only = map[string]bool{"a": true, "c": true}
		if err := f.Run(t.Context()); err != nil || got.String() != test.want {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, &got, test.want)
		}
	}
}

func TestRunsBeyondTheBoundAreNotHeld(t *testing.T) {
	source := shelf{}
	for i := range maxListeners + 10 {
		id := fmt.Sprint(i)
		source[id] = Batch{Frames: [][]byte{frame.Of(1, startOf(event.RunStart{ID: id, Time: 1})), frame.Mark(1)}}
	}
	var got transcript
	f := newFollower(source, &got)
	ctx, cancel := context.WithCancel(t.Context())
	f.Rest = func() error { cancel(); return nil }
	_ = f.Run(ctx) // it was cancelled
	if held := strings.Count(got.String(), "1@1"); held != maxListeners || f.Unfinished() != len(source) {
		t.Errorf("%d runs are held and %d watched, want %d and %d", held, f.Unfinished(), maxListeners, len(source))
	}
}

func TestARecorderThatFallsSilentIsToldOf(t *testing.T) {
	start := startOf(event.RunStart{ID: "a", Time: 1})
	var got transcript
	f := newFollower(shelf{"a": {Frames: [][]byte{frame.Of(1, start), frame.Mark(1)}}}, &got)
	f.Only = map[string]bool{"a": true}
	next := []Batch{{Frames: [][]byte{frame.Mark(2)}}, {Ended: new(sealedRun(nil, start))}}
	f.Rest = func() error {
		if len(next) > 0 && strings.HasSuffix(got.String(), "silent/true") {
			f.open[0].tail, next = &shelved{next[0]}, next[1:]
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	const want = "1@1 now=1 silent/true silent/false now=2 silent/true silent/false sealed/0 end/false"
	if err := f.Run(ctx); err != nil || got.String() != want {
		t.Errorf("%v\n got %s\nwant %s", err, &got, want)
	}
}
