package archive

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// An Entry is a run that has been listed but not yet read.
type Entry struct {
	// Run is as the seal describes it. It has no Events, and its frames may yet
	// turn out to be damaged.
	Run event.Run
	// Load checks the whole run and returns it.
	Load func() event.Run
	// Open returns the run's sealed file, unchecked.
	Open func() (*File, error)
}

// Missing stands in a list for runs that should be there and cannot be named,
// so that no result passes for want of them.
func Missing(id, file, problem string) Entry {
	run := runfile.Spoil(event.Run{Start: event.RunStart{ID: id}, File: file}, problem)
	return Entry{Run: run, Load: func() event.Run { return run }, Open: func() (*File, error) { return nil, errors.New(problem) }}
}

// Entry lists the run, reading no more than its seal unless that is damaged.
func (f *File) Entry(trust token.Trust) Entry {
	load := func() event.Run { return f.Run(trust) }
	open := func() (*File, error) { return f, nil }
	seal, err := f.Seal()
	if err != nil {
		return Entry{load(), load, open}
	}
	run := seal.Run(trust)
	run.File = f.name
	return Entry{run, load, open}
}

// Run checks the whole file and returns its run. Of a damaged file it returns
// what can still be read.
func (f *File) Run(trust token.Trust) event.Run {
	spans, seal, err := f.spans()
	var run event.Run
	if seal != nil {
		run = seal.Run(trust)
	} else {
		run = f.describe(spans)
	}
	if err != nil {
		run.State, run.Problem = event.Damaged, err.Error()
	}
	f.attachEvents(&run, spans)
	run.Events = withEnding(run)
	return run
}

// Unsealed reads a file that has frames and no seal yet, as a run that is live
// or interrupted. Nobody vouches for it.
func (f *File) Unsealed(state event.State) event.Run {
	spans, _, _ := f.spans() // it has no seal to pass
	run := f.describe(spans)
	run.State = state
	f.attachEvents(&run, spans)
	return run
}

// attachEvents lets a run read its own events and its carried ones from the file.
func (f *File) attachEvents(run *event.Run, spans []runfile.Span) {
	var own, carried []runfile.Span
	for _, s := range spans {
		if s.Carried() {
			carried = append(carried, s)
		} else {
			own = append(own, s)
		}
	}
	var before uint64
	if segment := run.Start.Segment; segment != nil && segment.Number > 1 {
		before = segment.EventsBefore
		run.Carried = f.carried(carried)
		// Not every reader of Carried looks for gaps there, so one that cannot be read is damage to the run.
		if err := f.unpack(carried, func(*event.Event) bool { return true }); err != nil && run.State != event.Damaged {
			run.State, run.Problem = event.Damaged, err.Error()
		}
	}
	run.File, run.Events = f.name, f.events(own, before, runfile.Flaws(*run))
}

func (f *File) spans() (spans []runfile.Span, seal *Seal, err error) {
	seal, err = f.check(func(s runfile.Span, _ []byte) error {
		spans = append(spans, s)
		return nil
	})
	return spans, seal, err
}

// describe says what it can of a run from its frames alone.
func (f *File) describe(spans []runfile.Span) event.Run {
	var run event.Run
	for _, s := range spans {
		run.Count += s.Own()
	}
	for e := range f.events(spans[:min(1, len(spans))], 0, nil) {
		if e.Kind == event.KindRunStart {
			run.Start = *e.Start
		}
	}
	if !runfile.ValidID(run.Start.ID) {
		run.Start.ID = strings.TrimSuffix(filepath.Base(f.name), Extension)
	}
	return run
}
