package selection

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// A Retention says which runs to keep. A run is kept if any field says so.
type Retention struct {
	Since  event.Time
	Newest uint
	// Needed are the ids of runs that something else rests on.
	Needed []string
}

// Expired returns the runs to delete, of some that are oldest first, and counts
// those that were spared only because they are needed. A run that has no file
// yet is never among them.
func (r Retention) Expired(runs []event.Run) (expired []event.Run, spared int) {
	for i, run := range runs {
		switch {
		case run.File == "", run.Start.Time >= r.Since, uint(len(runs)-i) <= r.Newest:
		case slices.Contains(r.Needed, run.Start.ID):
			spared++
		default:
			expired = append(expired, run)
		}
	}
	return expired, spared
}
