package following

import (
	"context"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/projections/timeline"
)

// A Replay shows events as they are recorded.
type Replay struct {
	session[map[string]*replayPosition]
}

// A replayPosition is how much of a recording has been shown. It counts by witness, since the events
// of one keep their order even where a late frame changed that of the whole.
type replayPosition struct {
	Segment string
	Events  map[event.Source]uint64
}

// NewReplay checks the request, and finds the follower's place.
func NewReplay(opts Options) (*Replay, error) {
	r := &Replay{session[map[string]*replayPosition]{Options: opts, notes: map[string]*replayPosition{}}}
	return r, r.open()
}

// Run hands write the events that the filter allows, and calls flush when they must be out.
func (r *Replay) Run(ctx context.Context, filter *timeline.Filter, write func(timeline.Steps) error, flush func() error) (Outcome, error) {
	defer r.place.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var runErr error
	err := write(filter.Live(func(begin func(event.Run) timeline.Feed) {
		r.follower.Begin = func(run event.Run) follow.Listener {
			l := &replaying{replay: r, name: recordingOf(&run), feed: begin(run), stop: stop}
			l.enter(run.Start.ID)
			return l
		}
		runErr = r.run(ctx, flush)
	}))
	if err == nil {
		err = runErr
	}
	if err == nil {
		err = r.save()
	}
	return r.outcome, err
}

// replaying is the replay of one recording.
type replaying struct {
	replay *Replay
	name   string
	feed   timeline.Feed
	stop   func()
	shown  *replayPosition
	read   map[event.Source]uint64
}

func (l *replaying) enter(segment string) {
	l.shown, l.read = l.replay.notes[l.name], map[event.Source]uint64{}
	if l.shown == nil || l.shown.Segment != segment {
		l.shown = &replayPosition{Segment: segment, Events: map[event.Source]uint64{}}
		l.replay.notes[l.name] = l.shown
	}
}

func (l *replaying) Add(e *event.Event) {
	if e.Start != nil && e.Start.ID != l.shown.Segment {
		l.enter(e.Start.ID)
	}
	l.read[e.Source]++
	isNew := l.read[e.Source] > l.shown.Events[e.Source]
	if !l.feed(e, isNew) {
		l.stop()
	} else if isNew {
		l.shown.Events[e.Source], l.replay.changed = l.read[e.Source], true
	}
}

func (*replaying) Advance(event.Time) {}

func (*replaying) Silent(bool) {}

func (l *replaying) Sealed(run event.Run, match follow.Match) {
	l.replay.sealed(&run)
	if match == follow.Altered {
		l.replay.outcome.Whole = false
	}
}

func (l *replaying) End(goesOn bool) {
	l.replay.ended(goesOn)
	delete(l.replay.notes, l.name)
}
