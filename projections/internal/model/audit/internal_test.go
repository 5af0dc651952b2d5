package audit

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/shell"
)

// mostPairs finds the size of a maximum matching by augmenting paths.
func mostPairs(spans []span, times []event.Time) (n int) {
	holder := slices.Repeat([]int{-1}, len(times))
	var place func(i int, tried []bool) bool
	place = func(i int, tried []bool) bool {
		for k, t := range times {
			if !tried[k] && spans[i].from <= t && t <= spans[i].to {
				if tried[k] = true; holder[k] < 0 || place(holder[k], tried) {
					holder[k] = i
					return true
				}
			}
		}
		return false
	}
	for i := range spans {
		if place(i, make([]bool, len(times))) {
			n++
		}
	}
	return n
}

// A record that could have been paired, and was not, would be a false finding.
func TestPairPairsAsManyAsCanBe(t *testing.T) {
	moments := func(least, most int) *rapid.Generator[[]event.Time] {
		return rapid.Map(rapid.SliceOfN(rapid.Int64Range(0, 30), least, most), func(numbers []int64) (times []event.Time) {
			for _, n := range slices.Sorted(slices.Values(numbers)) {
				times = append(times, event.Time(n))
			}
			return times
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		times := moments(0, 12).Draw(t, "times")
		spans := rapid.SliceOfN(rapid.Map(moments(3, 3), func(m []event.Time) span { return span{from: m[0], at: m[1], to: m[2]} }), 0, 12).Draw(t, "spans")
		taken := map[int]bool{}
		for i, k := range pair(spans, times, event.Time(rapid.Int64Range(0, 30).Draw(t, "settled"))) {
			if k < 0 {
				continue
			}
			if taken[k] || times[k] < spans[i].from || times[k] > spans[i].to {
				t.Fatalf("span %d was given time %d", i, k)
			}
			taken[k] = true
		}
		if want := mostPairs(spans, times); len(taken) != want {
			t.Fatalf("%d pairs, want %d", len(taken), want)
		}
	})
}

// FuzzUnwrap checks that any command is found again inside each agent's wrapper.
func FuzzUnwrap(f *testing.F) {
	f.Add(`echo 'a b' "$c" | wc -l`)
	f.Add("eval x && pwd -P >| y\n)\n__code=$?")
	f.Fuzz(func(t *testing.T, command string) {
		if strings.ContainsAny(command, "\x00\r") || strings.ToValidUTF8(command, "") != command {
			return // the parser does not keep such bytes
		}
		for _, whole := range []string{
			"source s && eval '" + strings.ReplaceAll(command, "'", `'"'"'`) + "' < /dev/null && pwd -P >| /tmp/cwd",
			"_bgpids_file=/tmp/p\n(\n  trap 'jobs -p' EXIT\n" + command + "\n)\n__code=$?\nexit $__code",
		} {
			if s, ok := scriptOf(agents.With(nil), []string{"bash", "-c", whole}); !ok || s.wrapper != agentWrapper || shell.Key(s.text) != shell.Key(command) {
				t.Fatalf("%q gave %+v", whole, s)
			}
		}
	})
}
