package stream

import (
	"slices"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
)

func TestWhatIsMarked(t *testing.T) {
	// A tick is its time, and that of an event published since the last, in milliseconds.
	type tick struct{ at, published int }
	began := time.Unix(1e9, 0)
	at := func(ms int) time.Time { return began.Add(time.Duration(ms) * time.Millisecond) }
	for _, c := range []struct {
		name  string
		ticks []tick
		want  []int
	}{
		{"an event is covered a tick later", []tick{{90, 50}, {180, 0}}, []int{0, 90}},
		{"silence is marked less often", []tick{{90, 0}, {180, 0}, {270, 0}, {360, 0}, {450, 0}}, []int{0, 360}},
		{"a witness that is behind holds the mark", []tick{{90, 10}, {180, 20}, {270, 30}, {360, 0}}, []int{0, 20, 30}},
		{"a stall is not silence", []tick{{90, 50}, {9000, 0}, {9090, 0}, {9180, 0}, {9270, 500}, {9360, 0}}, []int{0, 500, 9270}},
	} {
		w, sources := watermark{lastTick: began}, make([]source, 1)
		var got []int
		for _, tick := range c.ticks {
			if tick.published != 0 {
				sources[0] = source{last: event.At(at(tick.published)), busy: true}
			} else if sources[0].last == 0 {
				sources[0].last = event.At(began)
			}
			if mark := w.tick(at(tick.at), sources); mark != 0 {
				got = append(got, int(mark.Sub(event.At(began)).Milliseconds()))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: marked %v, want %v", c.name, got, c.want)
		}
	}
}
