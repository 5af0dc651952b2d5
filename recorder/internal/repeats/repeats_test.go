package repeats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

// In a script, "g1" is a gap of process 1 and "x1" its exit. A seam falls somewhere between "(" and ")".
func TestRepeatedGapsAreStoredOnceASegment(t *testing.T) {
	for script, want := range map[string]string{
		"g1 g1 g2 x2 g1":  "g1 x2",
		"g1 ( ) g1 g1":    "g1 ( ) g1",
		"g1 g2 x1 ( )":    "g1 x1 g2 ( )",
		"( g1 g1 )":       "( g1 g1 )",
		"( g1 g2 x2 ) g3": "( g1 g2 x2 g1 ) g3",
	} {
		var f Filter
		var got []string
		store := func(e *event.Event) {
			got = append(got, fmt.Sprint(map[event.Kind]string{event.KindGap: "g", event.KindExit: "x"}[e.Kind], e.PID))
		}
		for word := range strings.FieldsSeq(script) {
			if len(word) == 1 {
				f.SetCutting(word == "(", store)
				got = append(got, word)
				continue
			}
			e := event.NewGap(event.SourceKernel, event.GapBlind, "why", event.Files)
			if e.PID = int32(word[1] - '0'); word[0] == 'x' {
				e.Kind, e.Gap = event.KindExit, nil
			}
			if !f.IsRepeat(e, store) {
				store(e)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: stored %v, want %s", script, got, want)
		}
	}
}
