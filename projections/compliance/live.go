package compliance

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// A Live judges a run, or all the segments of a series, while it is recorded. It tells each
// finding that fails the run and each gap that spoils it, once. What it has told, less what
// it has withdrawn, is what judging the sealed run gives. It is not safe for concurrent use.
type Live struct {
	model *model.Model
	judge *Judge
	tell  func(Notice)
	now   event.Time

	// touched holds the findings that gained an event, and have not been told.
	touched []*Finding
	// told is in the order of the notices.
	told     []*Finding
	toldGaps []*model.Gap
}

// NewLive takes a run that has only its Start and, if it is a later segment, its Carried.
func NewLive(run event.Run, opts Options, tell func(Notice)) *Live {
	run.End, run.Events = nil, func(func(*event.Event) bool) {}
	l := &Live{model: model.New(run), tell: tell, now: run.Start.Time}
	each := opts.Each
	opts.Each = func(run *event.RunStart, seq uint64, f *Finding) {
		if !f.told {
			l.touched = append(l.touched, f)
		}
		if each != nil {
			each(run, seq, f)
		}
	}
	l.judge = Follow(l.model, audit.Follow(l.model, opts.Policies), opts)
	l.judge.isLive = true
	l.model.ReadCarried()
	return l
}

// Add takes the next event. At a seam it takes the end of one segment and the start of the next.
func (l *Live) Add(e *event.Event) {
	l.now = max(l.now, e.Time)
	switch {
	case e.Start != nil && e.Start.ID != l.model.Start.ID:
		l.model.Run.Parts = append(l.model.Run.Parts, event.Part{ID: e.Start.ID, FirstSeq: e.Seq})
	case e.End != nil:
		l.judge.settleContent(e.End)
		if e.End.Next == "" {
			l.model.Add(e)
		}
	default:
		l.model.Add(e)
	}
	l.tellFindings()
	if e.Gap != nil {
		l.tellGaps()
	}
}

// Advance says that every event up to now has been added. Call it a few times a second.
func (l *Live) Advance(now event.Time) {
	l.now = max(l.now, now)
	l.model.Advance(now)
	l.tellAll()
}

// Finish tells what only the end of a run can settle, and returns the whole judgement.
// end is nil if the run has none.
func (l *Live) Finish(end *event.RunEnd) Result {
	l.model.Run.End = end
	l.judge.settleContent(end)
	l.model.Finish()
	l.tellAll()
	return l.judge.Result()
}

func (l *Live) tellAll() {
	l.told = slices.DeleteFunc(l.told, func(f *Finding) bool {
		if f.withdrawn {
			l.tell(Notice{Type: NoticeWithdrawn, Time: l.now, Host: l.model.Start.Host, Finding: l.judge.copyOf(f)})
		}
		return f.withdrawn
	})
	l.tellFindings()
	l.tellGaps()
}

func (l *Live) tellFindings() {
	for _, f := range l.touched {
		if !f.told && !f.withdrawn && l.judge.classify(f) == failing {
			f.told, l.told = true, append(l.told, f)
			l.tell(Notice{Type: NoticeFinding, Time: f.Time, Host: l.model.Start.Host, Finding: l.judge.copyOf(f)})
		}
	}
	l.touched = l.touched[:0]
}

// tellGaps looks at them all, since a gap may begin to count when the answer comes to need more evidence.
func (l *Live) tellGaps() {
	if l.judge.policy == nil {
		return
	}
	notify := func(kind NoticeType, found *model.Gap) {
		gap, _ := l.judge.classifyGap(found)
		l.tell(Notice{Type: kind, Time: l.now, Host: l.model.Start.Host, Gap: &gap})
	}
	spoiling := slices.DeleteFunc(l.judge.allGaps(), func(found *model.Gap) bool {
		_, standing := l.judge.classifyGap(found)
		return standing != failing
	})
	for _, found := range l.toldGaps {
		if !slices.Contains(spoiling, found) {
			notify(NoticeWithdrawn, found)
		}
	}
	for _, found := range spoiling {
		if !slices.Contains(l.toldGaps, found) {
			notify(NoticeGap, found)
		}
	}
	l.toldGaps = spoiling
}
