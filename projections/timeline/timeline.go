// Package timeline replays events as they happened: merged across runs,
// filtered, and put into words. It judges nothing.
package timeline

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/internal/wording"
)

// Merge yields the events of several runs in time order. A run is opened only
// when its turn comes, so runs that follow one another cost no more than one.
func Merge(runs []event.Run) iter.Seq2[*event.Run, *event.Event] {
	return func(yield func(*event.Run, *event.Event) bool) {
		if len(runs) == 1 {
			runs[0].Events(func(e *event.Event) bool { return yield(&runs[0], e) })
			return
		}
		m := merger{waiting: slices.Clone(runs)}
		slices.SortStableFunc(m.waiting, func(a, b event.Run) int { return cmp.Compare(a.Start.Time, b.Start.Time) })
		defer m.close()
		for c := m.next(); c != nil && yield(c.run, c.head); c = m.next() {
			m.advance(c)
		}
	}
}

type merger struct {
	waiting []event.Run
	open    []*cursor
}

type cursor struct {
	run  *event.Run
	head *event.Event
	pull func() (*event.Event, bool)
	stop func()
}

func (m *merger) next() *cursor {
	for {
		var first *cursor
		for _, c := range m.open {
			if first == nil || c.head.Time < first.head.Time {
				first = c
			}
		}
		if len(m.waiting) == 0 || first != nil && first.head.Time < m.waiting[0].Start.Time {
			return first
		}
		c := &cursor{run: &m.waiting[0]}
		c.pull, c.stop = iter.Pull(c.run.Events)
		m.waiting, m.open = m.waiting[1:], append(m.open, c)
		m.advance(c)
	}
}

func (m *merger) advance(c *cursor) {
	var more bool
	if c.head, more = c.pull(); !more {
		m.open = slices.DeleteFunc(m.open, func(other *cursor) bool { return other == c })
	}
}

func (m *merger) close() {
	for _, c := range m.open {
		c.stop()
	}
}

// A Filter chooses events. An empty list allows anything.
type Filter struct {
	Kinds    []event.Kind
	Sources  []event.Source
	Ops      []event.Op
	Outcomes []event.Outcome
	PIDs     []int32
	// Paths are globs or folders, matched against every path that an event has.
	// A relative one is relative to the run's workspace, unless it starts with **/.
	Paths       []string
	From, Until Moment

	// globs holds Paths as they stand in each run.
	globs       map[*event.Run]pattern.Globs
	gapsLeftOut int
}

// Check reports a malformed pattern.
func (f *Filter) Check() error {
	for _, text := range f.Paths {
		if _, err := pattern.ParsePaths(text); err != nil {
			return fmt.Errorf("%q is not a valid glob: %w", text, err)
		}
	}
	return nil
}

func (f *Filter) empty() bool {
	return len(f.Kinds)+len(f.Sources)+len(f.Ops)+len(f.Outcomes)+len(f.PIDs)+len(f.Paths) == 0 && !f.From.set && !f.Until.set
}

// match reports whether the filter allows an event of the run.
func (f *Filter) match(run *event.Run, e *event.Event) bool {
	switch {
	case !allows(f.Kinds, e.Kind), !allows(f.Sources, e.Source), !allows(f.Ops, e.Op), !allows(f.PIDs, e.PID):
		return false
	case f.From.set && e.Time < f.From.in(run), f.Until.set && e.Time > f.Until.in(run):
		return false
	case len(f.Paths) > 0 && !f.hasPath(run, e):
		return false
	default:
		return allows(f.Outcomes, wording.Outcome(e))
	}
}

func allows[T comparable](list []T, v T) bool { return len(list) == 0 || slices.Contains(list, v) }

func (f *Filter) hasPath(run *event.Run, e *event.Event) bool {
	globs, known := f.globs[run]
	if !known {
		globs = f.bind(run)
	}
	return slices.ContainsFunc([]string{e.Path, e.Given, e.To, e.ToGiven}, func(name string) bool { return path.IsAbs(name) && globs.Match(name) })
}

func (f *Filter) bind(run *event.Run) (globs pattern.Globs) {
	for _, text := range f.Paths {
		paths, _ := pattern.ParsePaths(text) // Check reports the error
		for _, p := range paths {
			if glob, ok := p.Bind(&run.Start); ok && glob.IsLiteral() {
				globs = append(globs, glob.WithContents())
			} else if ok {
				globs = append(globs, glob)
			}
		}
	}
	if f.globs == nil {
		f.globs = map[*event.Run]pattern.Globs{}
	}
	f.globs[run] = globs
	return globs
}

// A Moment is a time of day, or a time since the start of each run. The zero Moment is unset.
type Moment struct {
	set    bool
	time   event.Time
	offset time.Duration
}

// UnmarshalText accepts "1.5s", "1.5", or an RFC 3339 time.
func (m *Moment) UnmarshalText(text []byte) error {
	for _, unit := range []string{"", "s"} {
		if offset, err := time.ParseDuration(string(text) + unit); err == nil {
			*m = Moment{set: true, offset: offset}
			return nil
		}
	}
	*m = Moment{set: true}
	if m.time.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is neither a time into the run, like 1.5s, nor a time like 2026-01-31T10:00:00Z", text)
	}
	return nil
}

func (m Moment) in(run *event.Run) event.Time {
	if m.time != 0 {
		return m.time
	}
	return run.Start.Time.Add(m.offset)
}
