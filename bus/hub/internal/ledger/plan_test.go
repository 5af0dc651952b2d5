package ledger

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
)

func TestASeriesLosesOnlyItsOldEnd(t *testing.T) {
	now := time.Now()
	// segment makes one of the series "1" that arrived some hours ago. The first is as a command that left processes behind makes it.
	segment := func(number int, hours time.Duration, survivors ...event.Survivor) *listed {
		s := wire.Summary{Run: wire.Name{Host: "a", ID: string(rune('0' + number))}, State: event.Sealed, Seam: &event.RunEnd{Next: "next", Survivors: survivors}}
		if number > 1 {
			s.Segment = &event.Segment{Series: "1", Number: number}
		}
		return &listed{summary: s, arrived: now.Add(-hours * time.Hour)}
	}
	live, idle := segment(2, 9), event.Survivor{Idle: true}
	live.summary.State = event.Live
	for name, c := range map[string]struct {
		runs []*listed
		hold string
		want string
	}{
		"in order":             {[]*listed{segment(1, 9), segment(2, 8), segment(3, 1)}, "", "12"},
		"the first came late":  {[]*listed{segment(2, 9), segment(1, 1)}, "", ""},
		"a segment is held":    {[]*listed{segment(1, 9), segment(2, 8), segment(3, 7)}, "2", "1"},
		"the series is held":   {[]*listed{segment(2, 8), segment(3, 7)}, "1", ""},
		"one is live":          {[]*listed{segment(1, 9), live, segment(3, 7)}, "", "1"},
		"an idle helper stays": {[]*listed{segment(1, 9, idle), segment(2, 1)}, "", ""},
		"an idle helper goes":  {[]*listed{segment(1, 9, idle), segment(2, 8)}, "", "12"},
	} {
		r := wire.Retention{MaxAge: 5 * time.Hour}
		if c.hold != "" {
			r.Holds = []wire.Hold{{Run: c.hold}}
		}
		var got strings.Builder
		for _, e := range plan(&r, c.runs, nil, 0, now) {
			got.WriteString(e.Run)
		}
		if got.String() != c.want {
			t.Errorf("%s: %q expired, want %q", name, got.String(), c.want)
		}
	}
}

func TestNothingExpiresAfterAnEntryThatMayHaveBeenAHoldIsLost(t *testing.T) {
	var l Ledger
	l.index.init()
	l.index.apply(entry{Retention: &wire.Retention{MaxAge: 1}}, &jetstream.RawStreamMsg{Sequence: 1})
	l.index.apply(entry{Barrier: true}, &jetstream.RawStreamMsg{Sequence: 3})
	if err := l.expire(t.Context(), l.view(), []wire.Expiry{{}}); !errors.Is(err, ErrInDoubt) {
		t.Errorf("got %v", err)
	}
	l.index.apply(entry{Retention: &wire.Retention{MaxAge: 1}}, &jetstream.RawStreamMsg{Sequence: 4})
	if l.view().inDoubt {
		t.Error("setting the retention again did not end the doubt")
	}
}
