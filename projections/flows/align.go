package flows

import (
	"iter"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// Align returns the runs, in the same order, with the times of their events
// moved onto one clock, so that merging them by time never puts an accept
// before its connect. Runs that share no connection are unchanged.
//
// Taking out the skew is not enough: clocks drift, and a connect is stamped
// when it returns, which may be after the accept. So an accept that is still
// early is delayed, and with it what follows in its run. Where that cannot help,
// as within one run, the connect is brought forward.
func Align(runs []event.Run) []event.Run {
	aligned := slices.Clone(runs)
	s := newSchedule(join(aligned, defaultMaxSkew))
	for _, l := range s.lanes {
		s.advance(l, nil)
	}
	for i, run := range s.runs {
		if l := s.lanes[i]; len(l.before) > 0 || s.offsets[run.Start.Host] != 0 {
			run.Start.Time = s.corrected(run.Start.Host, run.Start.Time)
			run.Events = s.retime(run.Start.Host, run.Events, l)
		}
	}
	return aligned
}

// A schedule gives each matched end its time on the shared clock.
type schedule struct {
	*joined
	lanes []*lane
	at    map[*End]event.Time
}

// A lane is the matched ends of one run.
type lane struct {
	waiting []*End
	busy    bool
	floor   event.Time
	// before lists, by seq, the ends to yield on reaching that event, and placed
	// holds the seq of each, so that none is yielded twice.
	before map[uint64][]*End
	placed map[uint64]bool
}

func newSchedule(j *joined) *schedule {
	s := &schedule{joined: j, at: map[*End]event.Time{}}
	for range j.runs {
		s.lanes = append(s.lanes, &lane{before: map[uint64][]*End{}, placed: map[uint64]bool{}})
	}
	for _, e := range j.ends {
		if e.other != nil {
			s.lanes[e.run].waiting = append(s.lanes[e.run].waiting, e)
		}
	}
	return s
}

// advance places a lane's ends in order, up to last or else all of them.
func (s *schedule) advance(l *lane, last *End) {
	l.busy = true
	for ; len(l.waiting) > 0 && (last == nil || !l.placed[last.Seq]); l.waiting = l.waiting[1:] {
		e := l.waiting[0]
		if e.accepted {
			s.await(e.other)
			l.floor = max(l.floor, s.at[e.other]+1)
		}
		if !l.placed[e.Seq] {
			s.place(l, e)
		}
	}
	l.busy = false
}

func (s *schedule) await(connect *End) {
	switch l := s.lanes[connect.run]; {
	case l.placed[connect.Seq]:
	case l.busy: // its run is itself waiting at an accept, and would wait for ever
		s.place(l, connect)
	default:
		s.advance(l, connect)
	}
}

// place puts e where its lane has got to.
func (s *schedule) place(l *lane, e *End) {
	head := l.waiting[0]
	l.floor = max(l.floor, s.corrected(head.Host, head.Time))
	s.at[e], l.placed[e.Seq] = l.floor, true
	l.before[head.Seq] = append(l.before[head.Seq], e)
}

func (s *schedule) retime(host string, events iter.Seq[*event.Event], l *lane) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		var moved event.Event
		var floor event.Time
		emit := func(e *event.Event, at event.Time) bool {
			floor = max(floor, at)
			moved = *e
			moved.Time = floor
			return yield(&moved)
		}
		for e := range events {
			for _, end := range l.before[e.Seq] {
				if !emit(&end.event, s.at[end]) {
					return
				}
			}
			if !l.placed[e.Seq] && !emit(e, s.corrected(host, e.Time)) {
				return
			}
		}
	}
}
