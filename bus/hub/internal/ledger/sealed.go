package ledger

import (
	"strconv"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// SealedRuns returns the whole runs by their keys. A key has the time of arrival, so a run
// that comes again, to a hub that was restored or emptied, gets another.
func (l *Ledger) SealedRuns() map[string]wire.Name {
	x := &l.index
	x.mu.RLock()
	defer x.mu.RUnlock()
	sealed := make(map[string]wire.Name, len(x.places))
	for name, place := range x.places {
		if run := x.runs[place]; run.summary.State != event.Live {
			sealed[name.Host+" "+name.ID+" "+strconv.FormatInt(run.arrived.UnixNano(), 36)] = name
		}
	}
	return sealed
}
