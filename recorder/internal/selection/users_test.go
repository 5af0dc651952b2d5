package selection

import (
	"slices"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

func runBy(uid int, name string, events ...*event.Event) event.Run {
	start := event.RunStart{ID: name, Host: "host", Case: name, Argv: []string{name}, UID: uid, Daemon: &event.Daemon{UID: uid}}
	return event.Run{Start: start, State: event.Sealed, End: &event.RunEnd{}, Events: slices.Values(events)}
}

func TestOnlyTheSameUserMakesUpForARun(t *testing.T) {
	const alice, bob = 1000, 1001
	for later, makesUp := range map[int]bool{alice: true, bob: false} {
		first := runBy(alice, "first")
		first.Start.Planned = []event.Planned{{Case: "second"}}
		if missing := StandIns([]event.Run{first, runBy(later, "second")}); (len(missing) == 0) != makesUp {
			t.Errorf("after a run by %d, %d of the batch are missing", later, len(missing))
		}

		cutShort := runBy(alice, "make", event.NewGap(event.SourceRecorder, event.GapTimeout, "it was ended", event.Everything))
		cutShort.End.TimedOut = true
		if settled := settleUnfinished([]event.Run{cutShort, runBy(later, "make")}); settled["make"] != makesUp {
			t.Errorf("after a run by %d, the settled runs are %v", later, settled)
		}
	}
}
