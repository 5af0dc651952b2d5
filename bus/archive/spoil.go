package archive

import (
	"io"

	"github.com/acrec/acrec/bus/event"
)

// Spoil marks a run as damaged, for a fault that lies outside its file. The run need have no Events.
func Spoil(run event.Run, problem string) event.Run {
	events := run.Events
	run.State, run.Problem = event.Damaged, problem
	run.Events = func(yield func(*event.Event) bool) {
		last := event.Event{Time: run.Start.Time}
		if events != nil {
			for e := range events {
				if last.Seq, last.Time = e.Seq, e.Time; !yield(e) {
					return
				}
			}
		}
		gap := Flaws(run)[0]
		gap.Seq, gap.Time = last.Seq+1, last.Time
		yield(gap)
	}
	return run
}

// Missing stands in a list for runs that should be there and cannot be named,
// so that no result passes for want of them.
func Missing(id, file, problem string) Entry {
	run := Spoil(event.Run{Start: event.RunStart{ID: id}, File: file}, problem)
	return Entry{Run: run, Load: func() event.Run { return run }}
}

// Flaws returns the gaps with which a reader ends a run that is not whole and authentic.
func Flaws(run event.Run) []*event.Event { return flaws(run) }

// Size is the length of the file.
func (f *File) Size() (int64, error) {
	r, done, err := f.open()
	if err != nil {
		return 0, err
	}
	defer done()
	return r.Seek(0, io.SeekEnd)
}
