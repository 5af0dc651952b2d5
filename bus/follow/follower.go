package follow

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

const (
	// busyPause is the time between two looks while a run is live, and idlePause while none is.
	busyPause = 40 * time.Millisecond
	idlePause = 100 * time.Millisecond
	// maxListeners bounds the live runs that are held in memory. Others are read when they are sealed.
	maxListeners = 256
	// defaultPatience is how long a series' next segment is waited for.
	defaultPatience = 10 * time.Second
)

// A Listener is given one recording: a run, or the segments of a series one after another.
type Listener interface {
	Reader
	// Sealed follows the last event of each segment.
	Sealed(run event.Run, match Match)
	// Silent says that the recorder of a live run has stopped sending, or (false) that it no longer has.
	Silent(bool)
	// End is the last call. goesOn means that another Listener may be given more of the same recording.
	End(goesOn bool)
}

// A Match says how the events that a Listener was given compare with those of the sealed run.
type Match int

// The matches.
const (
	Exact Match = iota
	// Reordered means that an event came later than its place.
	Reordered
	// Altered means that the frames of the live run were not those that were sealed.
	Altered
)

// A Follower reads the recordings of a Source as they grow, and each only once.
type Follower struct {
	Source   Source
	Progress *Progress
	// Only, if not nil, holds the keys of the runs to begin with. The Follower ends with their recordings.
	Only map[string]bool
	// Choose says whether to follow the recording that a run begins or goes on with.
	Choose func(*event.Run) bool
	// Past also takes the runs that were sealed before Progress began.
	Past bool
	// Begin is given a run that has only its Start and its Carried.
	Begin func(event.Run) Listener
	// Ready is called after the first look at the source. No run that is sealed later is taken for past.
	Ready func()
	// Rest is called whenever the Follower is between two events, and Progress agrees with what the listeners have had.
	Rest func() error
	Say  func(format string, args ...any)

	patience time.Duration
	// listed holds the source's runs that are not done, and waiting those of them that may begin a recording, oldest first.
	listed  map[string]*listing
	waiting []*listing
	open    []*recording
	scanned bool
	// listeners counts the open recordings that have one.
	listeners int
	saidFull  bool
}

// A listing is a run that has been found.
type listing struct {
	Listed
	run   event.Run
	found time.Time
	// taken means that a recording has read it, or is reading it.
	taken bool
}

// Run follows until ctx ends or, with Only, until those recordings do.
func (f *Follower) Run(ctx context.Context) error {
	f.listed, f.patience = map[string]*listing{}, cmp.Or(f.patience, defaultPatience)
	defer func() {
		for _, r := range f.open {
			r.tail.Close()
		}
	}()
	for {
		more, err := f.round(ctx)
		if err != nil || f.Only != nil && f.Unfinished() == 0 {
			return err
		}
		pause := idlePause
		if more {
			pause = 0
		} else if len(f.open) > 0 {
			pause = busyPause
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Unfinished counts the recordings that have been found, and not read to their end.
func (f *Follower) Unfinished() int { return len(f.open) + len(f.waiting) }

// round gives each recording a turn, and reports whether one has more ready.
func (f *Follower) round(ctx context.Context) (more bool, err error) {
	if err := f.scan(ctx); err != nil {
		return false, err
	}
	for _, r := range slices.Clone(f.open) {
		again, err := f.turn(ctx, r)
		if more = more || again; err != nil {
			return false, err
		}
	}
	// A run that is sealed ends in its first turn, so a long backlog is in memory one run at a time.
	for _, l := range slices.Clone(f.waiting) {
		if l.taken || f.isAwaited(l) {
			continue
		}
		if l.taken = true; !f.Choose(&l.run) {
			f.finish(l)
			continue
		}
		r := &recording{follower: f}
		r.read(l)
		f.open = append(f.open, r)
		again, err := f.turn(ctx, r)
		if more = more || again; err != nil {
			return false, err
		}
	}
	f.waiting = slices.DeleteFunc(f.waiting, func(l *listing) bool { return l.taken })
	return more, f.Rest()
}

func (f *Follower) turn(ctx context.Context, r *recording) (more bool, err error) {
	if more, err = r.step(ctx); err != nil {
		return false, err
	}
	if r.ended {
		f.open = slices.DeleteFunc(f.open, func(other *recording) bool { return other == r })
		return false, cmp.Or(f.Rest(), ctx.Err())
	}
	return more, ctx.Err()
}

func (f *Follower) scan(ctx context.Context) error {
	found, err := f.Source.Scan(ctx)
	if err != nil {
		return err
	}
	if !f.scanned {
		f.scanned = true
		if err := f.Progress.begin(found, f.Past || f.Only != nil); err != nil {
			return err
		}
		f.Ready()
	}
	before := len(f.waiting)
	for _, listed := range found {
		if f.Progress.done[listed.Key] || f.listed[listed.Key] != nil {
			continue
		}
		l := &listing{Listed: listed, found: time.Now()}
		if f.Only == nil || f.Only[l.Key] {
			if !l.describe() {
				continue
			}
			f.waiting = append(f.waiting, l)
		}
		f.listed[l.Key] = l
	}
	if len(f.waiting) > before {
		slices.SortStableFunc(f.waiting, func(a, b *listing) int {
			first, second := archive.Place(&a.run), archive.Place(&b.run)
			return cmp.Or(cmp.Compare(first.Began, second.Began), cmp.Compare(first.Number, second.Number))
		})
	}
	return nil
}

// describe keeps only what choosing needs of a run, since a backlog may have thousands.
func (l *listing) describe() (ok bool) {
	l.run, ok = l.Describe()
	l.run.Events, l.run.Carried = nil, nil
	l.run.Start.Protected, l.run.Start.Links = event.Protected{}, nil
	return ok
}

// isAfter reports whether l is a later segment of another's series.
func (l *listing) isAfter(other *listing) bool {
	here, there := archive.Place(&l.run), archive.Place(&other.run)
	return here.Series == there.Series && l.run.Start.Host == other.run.Start.Host && here.Number > there.Number
}

// isAwaited reports whether a recording that is open will come to a segment. One that has
// stopped short of it, as on a hub that lacks the end of a segment, does not hold it up for long.
func (f *Follower) isAwaited(l *listing) bool {
	return slices.ContainsFunc(f.open, func(r *recording) bool {
		stuck := r.sealed == nil && min(time.Since(r.heard), time.Since(l.found)) > f.patience
		return l.isAfter(r.segment) && !stuck
	})
}

// finish notes that a run is never to be read again.
func (f *Follower) finish(l *listing) {
	f.Progress.add(l.Key)
	delete(f.listed, l.Key)
}

// hasRoom reports whether another live run can be held in memory.
func (f *Follower) hasRoom() bool {
	if f.listeners >= maxListeners && !f.saidFull {
		f.saidFull = true
		f.Say("more than %d runs are live; the others are read once they are sealed", maxListeners)
	}
	return f.listeners < maxListeners
}
