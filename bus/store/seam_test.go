package store

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
)

func cut(t *testing.T, live *Live) string {
	t.Helper()
	path, err := live.Cut(testKey, event.RunEnd{}, event.RunStart{ID: archive.NewID(), Host: "h"})
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNoEventIsLostOrDoubledAtASeam(t *testing.T) {
	live := beginRun(t, At(t.TempDir()), 0)
	var published [event.SourceRecorder + 1]int
	var witnesses sync.WaitGroup
	var stop atomic.Bool
	for _, source := range []event.Source{event.SourceKernel, event.SourceApp} {
		witnesses.Go(func() {
			for ; !stop.Load() && published[source] < 300_000; published[source]++ {
				live.Publish(&event.Event{Source: source, Kind: event.KindFile, PID: int32(published[source])})
			}
		})
	}
	paths := []string{cut(t, live), cut(t, live), cut(t, live)}
	stop.Store(true)
	witnesses.Wait()
	path, err := live.Seal(testKey, event.RunEnd{})
	if err != nil {
		t.Fatal(err)
	}

	var read [event.SourceRecorder + 1]int
	var last event.Event
	var previous event.Run
	for i, path := range append(paths, path) {
		run := archive.Open(path).Run(token.TrustAny)
		if problem := archive.BrokenLink(&previous, &run); i > 0 && problem != "" {
			t.Error(problem)
		}
		for e := range run.Events {
			opensSegment := last.Seq == 0 || last.Kind == event.KindRunEnd
			if e.Seq != last.Seq+1 || e.Time < last.Time || opensSegment != (e.Kind == event.KindRunStart) {
				t.Fatalf("%+v follows %+v", e, last)
			}
			if last = *e; e.Kind == event.KindFile {
				if int(e.PID) != read[e.Source] {
					t.Fatalf("event %d of the %s is number %d", read[e.Source], e.Source, e.PID)
				}
				read[e.Source]++
			}
		}
		previous = run
	}
	if read != published {
		t.Errorf("read %v of %v", read, published)
	}
}

func TestCarriedEventsComeBackFromLiveAndRecoveredSegments(t *testing.T) {
	s := At(t.TempDir())
	live := beginRun(t, s, 1)
	first := cut(t, live)
	var want []*event.Event
	for i := range 1500 {
		source := event.SourceKernel + event.Source(i%2)
		want = append(want, &event.Event{Seq: uint64(3*i + 2), Time: event.Time(i + 5), Source: source, Kind: event.KindFile, Path: fmt.Sprint("/", i)})
	}
	live.Carry(slices.Values(want))
	if err := live.Flush(); err != nil {
		t.Fatal(err)
	}
	check := func(state event.State) {
		run, opens, _ := loadRun(t, s, live.run.start.ID)
		var got []*event.Event
		for e := range run.Carried {
			got = append(got, new(*e))
		}
		if diff := cmp.Diff(want, got); diff != "" || run.State != state || opens != 0 || run.Count != 1 {
			t.Errorf("%s, with %d opens among %d events of its own\n%.1000s", run.State, opens, run.Count, diff)
		}
	}
	check(event.Live)
	abandon(live)
	if _, err := s.Recover(getKey); err != nil {
		t.Fatal(err)
	}
	check(event.Interrupted)
	for version, path := range map[byte]string{1: first, 2: s.Path(live.run.start.ID)} {
		if data, err := os.ReadFile(path); err != nil || data[0] != version {
			t.Errorf("segment %d is not in that version: %v", version, err)
		}
	}
}

func TestASegmentGoesOnIfTheNextCannotBegin(t *testing.T) {
	s := At(t.TempDir())
	live, next := beginRun(t, s, 1), archive.NewID()
	if err := os.WriteFile(s.liveDir()+"/"+next, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := live.Cut(testKey, event.RunEnd{}, event.RunStart{ID: next}); !errors.Is(err, ErrNotCut) {
		t.Fatal(err)
	}
	live.Publish(&event.Event{Source: event.SourceKernel, Kind: event.KindFile})
	if _, err := live.Seal(testKey, event.RunEnd{}); err != nil {
		t.Fatal(err)
	}
	if run, opens, gaps := loadRun(t, s, live.run.start.ID); run.GoesOn() || opens != 2 || gaps != nil {
		t.Errorf("%d opens, gaps %v, end %+v", opens, gaps, run.End)
	}
}
