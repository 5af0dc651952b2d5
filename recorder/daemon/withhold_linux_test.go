package daemon

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

// In a script, "f2<1" is a fork of 2 by 1, "o2" an open and "x2" an exit, and "!" flags one. A seam falls between "(" and ")".
// The user sees "g2" for a gap of process 2.
func TestWhatIsWithheld(t *testing.T) {
	for script, want := range map[string]string{
		"f1 o1 x1":                          "f1 o1 x1",
		"f1 f2<1 o2! o2! o1 x2! x1":         "f1 f2<1 g2 o1 x2 x1",
		"f1 o1! o1 f2<1 o2 x2 x1":           "f1 g1 g0 x1",
		"f1 f2<1! x2! f2<1 o2 x2":           "f1 g0 f2<1 o2 x2",
		"f1 f2<1! f2<1 o2":                  "f1 g0 f2<1 o2",
		"f1 o1! ( ) o1! x1 ( ) ( )":         "f1 g1 ( ) g0 g1 x1 ( ) ( )",
		"f1 f2<1 o2! ( o2! x2 ) o1 ( ) o0!": "f1 f2<1 g2 ( g2 x2 ) g0 o1 ( ) g0",
	} {
		w := newWithholder()
		var got []string
		for word := range strings.FieldsSeq(script) {
			var gap *event.Event
			if withheld := false; len(word) == 1 {
				gap = w.setCutting(word == "(")
				got = append(got, word)
			} else if withheld, gap = w.see(scripted(word)); !withheld {
				got = append(got, strings.TrimSuffix(word, "!"))
			}
			if gap != nil {
				got = append(got, fmt.Sprint("g", gap.PID))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: the user sees %v, want %s", script, got, want)
		}
	}
}

func scripted(word string) *event.Event {
	e := &event.Event{Kind: map[byte]event.Kind{'f': event.KindFork, 'o': event.KindFile, 'x': event.KindExit}[word[0]], PID: int32(word[1] - '0')}
	if _, parent, ok := strings.Cut(word, "<"); ok {
		e.Parent = int32(parent[0] - '0')
	}
	if strings.HasSuffix(word, "!") {
		e.Flags = event.OtherCredentials
	}
	return e
}
