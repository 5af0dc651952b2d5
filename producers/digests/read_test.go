package digests

import (
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
)

func TestAChangeTimeClearsAFileOnlyIfItIsSurelyEarlier(t *testing.T) {
	const second = event.Time(time.Second)
	began := 1000*second + 123
	used := began.Add(time.Minute)
	for name, c := range map[string]struct {
		changed, used event.Time
		setBack       time.Duration
		want          bool
	}{
		"just before the command began":      {changed: began - 1, used: began + 1},
		"just after it began":                {changed: began + 1, used: began + 2, want: true},
		"well before the use":                {changed: used.Add(-time.Second), used: used},
		"a tick before the use":              {changed: used.Add(-10 * time.Millisecond), used: used, want: true},
		"after the use":                      {changed: used + 1, used: used, want: true},
		"whole seconds, maybe after the use": {changed: 1059 * second, used: used, want: true},
		"whole seconds, surely before":       {changed: 1057 * second, used: used},
		"by a clock that was set back":       {changed: began.Add(-time.Minute), used: used, setBack: time.Hour, want: true},
		"long before it was set back":        {changed: began.Add(-time.Minute), used: used, setBack: time.Second},
	} {
		if got := (&fileState{changed: c.changed}).mayHaveChangedSince(began, c.used, c.setBack); got != c.want {
			t.Errorf("%s: may have changed is %v", name, got)
		}
	}
}
