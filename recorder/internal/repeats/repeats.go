// Package repeats keeps a gap that comes with each call from filling a run.
package repeats

import (
	"fmt"
	"sync"

	"github.com/acrec/acrec/bus/event"
)

// A Filter keeps a monitor's gap that comes with each call from being stored more than once in
// a segment. It forgets at each seam, or a later segment with the same fault would pass when read alone.
type Filter struct {
	mu sync.Mutex
	// stored holds the process of each of the segment's gaps, by its reason or, past maxReasons, by its sort.
	stored map[string]int32
	// owed holds, by process and sort, the gaps that are stored if the process is alive at a seam.
	// One that has gone blind stays so, and that is carried only if it has a gap of its own.
	owed map[int32]map[string]event.Event
	// cutting is set while it is not known which segment an event goes to. Every gap is then owed.
	cutting bool
}

const maxReasons = 200

// IsRepeat is given every event. Before an exit, it may store what is owed to that process.
func (f *Filter) IsRepeat(e *event.Event, store event.PublisherFunc) bool {
	isGap := e.Kind == event.KindGap
	isOfProcess := e.Source == event.SourceKernel && e.PID != 0
	if !isOfProcess || !isGap && e.Kind != event.KindExit {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if isGap {
		return f.seeGap(e)
	}
	if f.cutting {
		f.pay(e.PID, store)
	}
	delete(f.owed, e.PID)
	return false
}

func (f *Filter) seeGap(e *event.Event) (repeat bool) {
	if f.stored == nil {
		f.stored, f.owed = map[string]int32{}, map[int32]map[string]event.Event{}
	}
	key, sort := e.Gap.Reason, fmt.Sprint(e.Gap.Kind, e.Gap.Spoils)
	if _, known := f.stored[key]; !known && len(f.stored) >= maxReasons {
		key = sort
	}
	first, repeat := f.stored[key]
	if !repeat {
		f.stored[key] = e.PID
	}
	if f.cutting || repeat && first != e.PID {
		if f.owed[e.PID] == nil {
			f.owed[e.PID] = map[string]event.Event{}
		}
		f.owed[e.PID][sort] = *e
	}
	return repeat
}

func (f *Filter) pay(pid int32, store event.PublisherFunc) {
	for _, gap := range f.owed[pid] {
		store(&gap)
	}
}

// SetCutting is called before and after a seam. It stores what is owed, and forgets the rest.
func (f *Filter) SetCutting(cutting bool, store event.PublisherFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for pid := range f.owed {
		f.pay(pid, store)
	}
	f.stored, f.owed, f.cutting = nil, nil, cutting
}
