package archive

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

var testKey = token.NewKey()

func opened(path string, at event.Time) *event.Event {
	return &event.Event{Time: at, Source: event.SourceKernel, Kind: event.KindFile, Op: event.OpOpen, Path: path}
}

// sealedFile makes a run file with the given frames after the first.
func sealedFile(t rapid.TB, frames ...[]*event.Event) []byte {
	start := event.RunStart{ID: "abcdefghijkl", Host: "h", Time: 1}
	first := &event.Event{Time: 1, Source: event.SourceRunner, Kind: event.KindRunStart, Detail: event.Detail{Start: &start}}
	var file bytes.Buffer
	w := runfile.NewWriter(&file)
	for i, events := range append([][]*event.Event{{first}}, frames...) {
		if err := w.Add(frame.Of(uint64(i+1), events...)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Sign(testKey, start, &event.RunEnd{}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func fileOf(data []byte) *File { return OpenReader("file", bytes.NewReader(data), int64(len(data))) }

func collect(run event.Run) (events []event.Event, gaps []event.GapKind) {
	for e := range run.Events {
		if events = append(events, *e); e.Gap != nil && e.Gap.Affects(event.Files) {
			gaps = append(gaps, e.Gap.Kind)
		}
	}
	return events, gaps
}

func TestOnlyATrustedSignersRunHasNoGap(t *testing.T) {
	file := fileOf(sealedFile(t, []*event.Event{opened("/a", 2)}))
	run := file.Run(token.TrustKeys(testKey.Public()))
	if events, gaps := collect(run); run.State != event.Sealed || run.Count != 2 || len(events) != 2 || gaps != nil {
		t.Errorf("state %s, %d events, gaps %v", run.State, len(events), gaps)
	}
	if _, gaps := collect(file.Run(token.TrustKeys(token.NewKey().Public()))); !slices.Equal(gaps, []event.GapKind{event.GapUntrusted}) {
		t.Errorf("gaps %v", gaps)
	}
}

func TestASealDoesNotFitOtherFrames(t *testing.T) {
	seal, err := fileOf(sealedFile(t, []*event.Event{opened("/secret", 2)})).Seal()
	if err != nil {
		t.Fatal(err)
	}
	forged := sealedFile(t, []*event.Event{opened("/public", 2)})
	copy(forged[bytes.Index(forged, []byte(seal.Text[:20])):], seal.Text)
	if _, err := fileOf(forged).Verify(); err == nil || !strings.Contains(err.Error(), "not the ones that were sealed") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatChangesAfterItWasCheckedGivesAGap(t *testing.T) {
	data := sealedFile(t, []*event.Event{opened("/secret", 2)})
	run := fileOf(data).Run(token.TrustAny)
	copy(data, sealedFile(t, []*event.Event{opened("/public", 2)}))
	if _, gaps := collect(run); !slices.Equal(gaps, []event.GapKind{event.GapDamaged}) {
		t.Errorf("gaps %v", gaps)
	}
}

func TestANewerFormatSaysToUpgrade(t *testing.T) {
	data := sealedFile(t)
	data[0] = 3
	if run := fileOf(data).Run(token.TrustAny); !strings.Contains(run.Problem, "upgrade acrec") {
		t.Errorf("problem %q", run.Problem)
	}
}

// Projections see only the events, so this holds for each of them too.
func TestEventsDependNeitherOnFrameBoundariesNorOnTheOrderOfDelivery(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sources := map[event.Source][]*event.Event{}
		at := event.Time(1)
		for _, source := range rapid.SliceOfN(rapid.SampledFrom([]event.Source{event.SourceKernel, event.SourceApp, event.SourceRunner}), 1, 50).Draw(t, "sources") {
			at += event.Time(rapid.IntRange(0, 2).Draw(t, "step"))
			e := opened(rapid.String().Draw(t, "path"), at)
			e.Source = source
			sources[source] = append(sources[source], e)
		}
		deliver := func() []event.Event {
			waiting := [][]*event.Event{sources[event.SourceKernel], sources[event.SourceApp], sources[event.SourceRunner]}
			var frames [][]*event.Event
			for {
				if waiting = slices.DeleteFunc(waiting, func(s []*event.Event) bool { return len(s) == 0 }); len(waiting) == 0 {
					break
				}
				i := rapid.IntRange(0, len(waiting)-1).Draw(t, "next")
				n := rapid.IntRange(1, len(waiting[i])).Draw(t, "size")
				frames, waiting[i] = append(frames, waiting[i][:n]), waiting[i][n:]
			}
			events, _ := collect(fileOf(sealedFile(t, frames...)).Run(token.TrustAny))
			return events
		}
		first := deliver()
		if diff := cmp.Diff(first, deliver()); diff != "" {
			t.Fatal(diff)
		}
		if !slices.IsSortedFunc(first, func(a, b event.Event) int { return int(a.Time - b.Time) }) {
			t.Fatal("not in time order")
		}
	})
}
