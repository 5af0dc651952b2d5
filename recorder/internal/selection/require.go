package selection

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// Missing checks that there is a run for each value of each requirement, which
// is "K=V1,V2". If there is not, it says so.
func Missing(runs []event.Run, requirements []string) (string, error) {
	var missing []string
	for _, requirement := range requirements {
		key, values, ok := strings.Cut(requirement, "=")
		if !ok || key == "" || values == "" {
			return "", fmt.Errorf("--require %q is not KEY=VALUE,VALUE", requirement)
		}
		for value := range strings.SplitSeq(values, ",") {
			if value = strings.TrimSpace(value); !slices.ContainsFunc(runs, labelled(key, value)) {
				missing = append(missing, key+"="+value)
			}
		}
	}
	if missing == nil {
		return "", nil
	}
	return "a required run is missing: none has the label " + strings.Join(missing, " or "), nil
}

// Spoil gives every run a gap that says what is missing beside it, so that no projection of them can pass.
func Spoil(runs []event.Run, reason string) {
	for i := range runs {
		runs[i].Events = followedBy(runs[i].Events, *event.NewGap(event.SourceRecorder, event.GapMissingRun, reason, event.Everything))
	}
}

func labelled(key, value string) func(event.Run) bool {
	return func(run event.Run) bool {
		have, ok := run.Start.Labels[key]
		return ok && have == value
	}
}

func followedBy(events iter.Seq[*event.Event], last event.Event) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		last := last
		for e := range events {
			last.Seq, last.Time = e.Seq+1, e.Time
			if !yield(e) {
				return
			}
		}
		yield(&last)
	}
}
