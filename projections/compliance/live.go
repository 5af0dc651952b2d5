package compliance

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/projections/internal/model"
)

// A Live judges a run, or all the segments of a series, while it is recorded. It tells each
// finding that fails the run and each gap that spoils it, once. What it has told, less what
// it has withdrawn, is what judging the sealed run gives. It is not safe for concurrent use.
type Live struct {
	run   event.Run
	opts  Options
	model *model.Model
	judge *Judge
	tell  func(Notice)
	now   event.Time
	history

	// touched holds the findings that gained an event, and have not been told.
	touched []*Finding
	// told and toldGaps are in the order of the notices. A finding is known by its key, since a log is judged again and again.
	told     []*Finding
	isTold   map[ledgerKey]bool
	toldGaps []*model.Gap
}

// NewLive takes a run that has only its Start and, if it is a later segment, its Carried.
func NewLive(run event.Run, opts Options, tell func(Notice)) *Live {
	l := &Live{run: run, opts: opts, tell: tell, now: run.Start.Time, isTold: map[ledgerKey]bool{}}
	l.opts.Each = func(run *event.RunStart, seq uint64, f *Finding) {
		if !l.isTold[f.key] {
			l.touched = append(l.touched, f)
		}
		if opts.Each != nil {
			opts.Each(run, seq, f)
		}
	}
	l.run.End, l.run.Events, l.run.Parts = nil, l.events, nil
	if run.Carried != nil {
		l.run.Carried = slices.Values(copies(run.Carried))
	}
	l.isSession = agents.IsSession(&l.run)
	l.begin()
	return l
}

// begin judges from the start.
func (l *Live) begin() {
	l.model, l.touched = model.New(l.run), nil
	l.judge = followAlone(l.model, l.opts)
	l.judge.isLive, l.judge.awaitsContent = true, true
	l.model.ReadCarried()
	for e := range l.events {
		l.fold(e)
	}
}

// Add takes the next event. At a seam it takes the end of one segment and the start of the next.
func (l *Live) Add(e *event.Event) {
	l.now = max(l.now, e.Time)
	l.fold(e)
	l.remember(e)
	l.tellFindings()
	if e.Gap != nil {
		l.tellGaps()
	}
}

func (l *Live) fold(e *event.Event) {
	switch {
	case e.Start != nil && e.Start.ID != l.model.Start.ID:
		l.model.Run.Parts = append(l.model.Run.Parts, event.Part{ID: e.Start.ID, FirstSeq: e.Seq})
	case e.End != nil:
		l.judge.seeEnd(e)
		if e.End.Next == "" {
			l.model.Add(e)
		}
	default:
		l.model.Add(e)
	}
}

// Advance says that every event up to now has been added. Call it a few times a second.
func (l *Live) Advance(now event.Time) {
	l.now = max(l.now, now)
	if l.needsHindsight && l.hasRested(now) {
		l.judgeAgain(&event.RunEnd{})
	}
	l.model.Advance(now)
	l.tellAll()
}

// Finish tells what only the end of a run can settle, and returns the whole judgement.
// end is nil if the run has none.
func (l *Live) Finish(end *event.RunEnd) Result {
	if l.judge.log.HasAgentLog() {
		l.judgeAgain(cmp.Or(end, &event.RunEnd{}))
	}
	l.model.Run.End = end
	l.model.Finish()
	l.tellAll()
	return l.judge.Result()
}

func (l *Live) tellAll() {
	l.told = slices.DeleteFunc(l.told, func(f *Finding) bool {
		if l.stands(f.key) {
			return false
		}
		delete(l.isTold, f.key)
		l.tell(Notice{Type: NoticeWithdrawn, Time: l.now, Host: l.model.Start.Host, Finding: f})
		return true
	})
	l.tellFindings()
	l.tellGaps()
}

// stands reports whether there is a finding with the key, that fails the run.
func (l *Live) stands(key ledgerKey) bool {
	fails := func(j *Judge) bool {
		return j != nil && j.findings.bySubject[key] != nil && l.judge.classify(j.findings.bySubject[key]) == failing
	}
	return fails(l.judge) || fails(l.judge.draft) || fails(l.judge.contentDraft)
}

func (l *Live) tellFindings() {
	for _, f := range l.touched {
		isSettled := l.isTold[f.key] || f.withdrawn
		if isSettled || l.judge.classify(f) != failing || !l.stands(f.key) {
			continue
		}
		told := l.judge.copyOf(f)
		told.Claim = cmp.Or(told.Claim, causeOf(l.judge.log.Cause(f.origin)))
		l.isTold[f.key], l.told = true, append(l.told, told)
		l.tell(Notice{Type: NoticeFinding, Time: f.Time, Host: l.model.Start.Host, Finding: told})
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
	spoiling := l.judge.spoilingGaps()
	isIn := func(gaps []*model.Gap, found *model.Gap) bool {
		return slices.ContainsFunc(gaps, func(g *model.Gap) bool { return g.Kind == found.Kind && g.Reason == found.Reason })
	}
	for i, found := range l.toldGaps {
		if !isIn(spoiling, found) && !isIn(l.toldGaps[:i], found) {
			notify(NoticeWithdrawn, found)
		}
	}
	for i, found := range spoiling {
		if !isIn(l.toldGaps, found) && !isIn(spoiling[:i], found) {
			notify(NoticeGap, found)
		}
	}
	l.toldGaps = spoiling
}
