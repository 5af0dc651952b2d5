package frame

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/acrec/acrec/bus/event"
)

func anyEvent(t *rapid.T) event.Event {
	bytes := rapid.OneOf(rapid.SampledFrom([]string{"", "/a", "/\xfe", "/\xff"}),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	e := event.Event{
		Source: event.SourceKernel, Time: event.Time(rapid.Int64().Draw(t, "time")), Kind: event.Kind(rapid.Uint8Max(15).Draw(t, "kind")),
		PID: rapid.Int32().Draw(t, "pid"), Parent: rapid.Int32().Draw(t, "parent"), Op: event.Op(rapid.Uint8Max(26).Draw(t, "op")),
		Access: event.Access(rapid.Uint8().Draw(t, "access")), Outcome: event.Outcome(rapid.Uint8Max(6).Draw(t, "outcome")),
		Errno: event.Errno(rapid.Uint16().Draw(t, "errno")), Flags: event.Flags(rapid.Uint16().Draw(t, "flags")),
		Path: bytes.Draw(t, "path"), Given: bytes.Draw(t, "given"), To: bytes.Draw(t, "to"), ToGiven: bytes.Draw(t, "to given"),
	}
	switch rapid.IntRange(0, 5).Draw(t, "detail") {
	case 0:
		e.Exec = &event.Exec{Argv: rapid.SliceOf(bytes).Draw(t, "argv"), IDs: rapid.MapOf(bytes, bytes).Draw(t, "ids")}
	case 1:
		e.Claim = &event.Claim{Target: bytes.Draw(t, "target"), Exit: new(0), Logged: e.Time, Outcome: e.Outcome}
	case 2:
		e.Start = &event.RunStart{Home: e.Path, Descriptors: []event.Descriptor{{Access: e.Access}}, Revision: event.Revision{Earlier: true}}
	case 3:
		e.End = &event.RunEnd{Exit: &event.Exit{}}
	}
	e.Complete()
	return e
}

func TestEventsComeBackAsTheyWent(t *testing.T) {
	var b Builder // one Builder and one Decoder throughout, as both are reused
	var d Decoder
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Custom(anyEvent), 1, 40).Draw(t, "events")
		for i := range want {
			b.Add(&want[i], want[i].Time)
		}
		got, err := d.Decode(b.Finish(7))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestWhatAReaderCannotTakeBecomesAGap(t *testing.T) {
	arguments := func(n int, text string) event.Detail {
		return event.Detail{Exec: &event.Exec{Argv: slices.Repeat([]string{text}, n)}}
	}
	for name, test := range map[string]struct {
		event event.Event
		gap   string
	}{
		"too large":           {event.Event{Kind: event.KindFile, Path: strings.Repeat("x", MaxSize)}, "too large"},
		"too many values":     {event.Event{Kind: event.KindExec, Detail: arguments(maxValues, "")}, "too large"},
		"a long command line": {event.Event{Kind: event.KindExec, Detail: arguments(200_000, strings.Repeat("x", 30))}, ""},
		"a later kind":        {event.Event{Kind: 200}, "upgrade acrec"},
		"a later operation":   {event.Event{Kind: event.KindFile, Op: 200}, "upgrade acrec"},
		"a later outcome":     {event.Event{Kind: event.KindFile, Outcome: 200}, "upgrade acrec"},
	} {
		got, err := new(Decoder).Decode(Of(1, &test.event))
		if err != nil || len(got) != 1 {
			t.Fatalf("%s: got %d events, %v", name, len(got), err)
		}
		if gap := got[0].Gap; (gap != nil) != (test.gap != "") || gap != nil && (!gap.Affects(event.Files) || !strings.Contains(gap.Reason, test.gap)) {
			t.Errorf("%s: got the gap %+v", name, gap)
		}
	}
}

func TestADecompressionBombIsRefused(t *testing.T) {
	bomb := compressor().EncodeAll(make([]byte, MaxSize+1), Header{Plain, event.SourceApp, 1, 1}.bytes())
	if _, err := new(Decoder).Decode(bomb); err == nil || !strings.Contains(err.Error(), "size") {
		t.Fatalf("got %v", err)
	}
}

func TestAColumnFromALaterVersionIsPassedOver(t *testing.T) {
	packed, _ := Marshal(map[int][]byte{1: {2}, 2: {byte(event.KindFork)}, 99: {1}})
	got, err := new(Decoder).Decode(compressor().EncodeAll(packed, Header{Plain, event.SourceKernel, 1, 1}.bytes()))
	if diff := cmp.Diff([]event.Event{{Time: 1, Source: event.SourceKernel, Kind: event.KindFork}}, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func FuzzDecode(f *testing.F) {
	seed, _ := decompressor().DecodeAll(Of(1, event.NewNote(event.SourceApp, "a", "b"), &event.Event{Path: "/a", To: "/a"})[headerSize:], nil)
	f.Add(seed, uint8(2))
	f.Fuzz(func(t *testing.T, packed []byte, count uint8) {
		events, err := new(Decoder).Decode(compressor().EncodeAll(packed, Header{Plain, event.SourceApp, int(count), 1}.bytes()))
		if err == nil && len(events) != int(count) {
			t.Fatalf("%d events from a frame of %d", len(events), count)
		}
	})
}
