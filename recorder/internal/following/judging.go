package following

import (
	"maps"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/follow"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/status"
)

// A recordingJudge judges one recording. It tells only what has not been told, before a restart either.
type recordingJudge struct {
	*compliance.Live
	judge *Judge
	name  string
	told  map[string]compliance.SavedNotice
	// standing counts the notices of each subject that Live has given and not withdrawn, and segments holds the ids of those that it has read.
	standing map[string]int
	segments map[string]bool
	// last is the latest segment that was sealed. settled means that it was the whole recording.
	last    event.Run
	settled bool
	// reading is the start of the segment that is being read.
	reading event.RunStart
}

func (j *Judge) begin(run event.Run) *recordingJudge {
	g := &recordingJudge{judge: j, name: recordingOf(&run), reading: run.Start}
	if g.told = j.notes.Told[g.name]; g.told == nil {
		g.told = map[string]compliance.SavedNotice{}
		j.notes.Told[g.name] = g.told
	}
	g.restart(run)
	j.unended[g] = true
	return g
}

func (g *recordingJudge) restart(run event.Run) {
	g.standing, g.segments = map[string]int{}, map[string]bool{}
	g.Live = compliance.NewLive(run, g.judge.opts, g.notice)
}

func (g *recordingJudge) notice(n compliance.Notice) {
	subject := subjectOf(n)
	if n.Type != compliance.NoticeWithdrawn {
		g.standing[subject]++
		g.tell(subject, n)
	} else if g.standing[subject]--; g.standing[subject] <= 0 {
		g.withdraw(subject, n.Time)
	}
}

func (g *recordingJudge) tell(subject string, n compliance.Notice) {
	if _, isTold := g.told[subject]; !isTold {
		g.told[subject] = n.Save()
		g.judge.untold, g.judge.changed = append(g.judge.untold, n), true
	}
}

// withdraw says nothing of a notice that has not gone out yet, as when the follower is catching up.
func (g *recordingJudge) withdraw(subject string, at event.Time) {
	saved, isTold := g.told[subject]
	if !isTold {
		return
	}
	j, n := g.judge, saved.Restore()
	delete(g.told, subject)
	j.changed = true
	isIt := func(other compliance.Notice) bool {
		return other.Type == n.Type && other.Run() == n.Run() && subjectOf(other) == subject
	}
	if i := slices.IndexFunc(j.untold, isIt); i >= 0 {
		j.untold = slices.Delete(j.untold, i, i+1)
		return
	}
	n.Type, n.Time = compliance.NoticeWithdrawn, at
	j.untold = append(j.untold, n)
}

// Silent tells a gap for as long as nothing comes from the recorder.
func (g *recordingJudge) Silent(isSilent bool) {
	gap := &compliance.Gap{
		Kind: event.GapLive, Case: g.reading.Case, Run: g.reading.ID, Spoils: []event.Evidence{event.Everything}, Count: 1,
		Reason: "nothing comes from the recorder, which may have been killed or cut off; `acrec push` on its machine sends what it has",
	}
	n := compliance.Notice{Type: compliance.NoticeWithdrawn, Time: event.At(time.Now()), Host: g.reading.Host, Gap: gap}
	if isSilent {
		n.Type = compliance.NoticeGap
	}
	g.notice(n)
}

// Sealed holds what was told against the sealed file, which alone is evidence.
func (g *recordingJudge) Sealed(run event.Run, match follow.Match) {
	g.judge.sealed(&run)
	g.withdrawStale() // a segment's last windows have passed by the end of the next
	isAlone := len(g.segments) == 0 && !run.GoesOn()
	switch {
	case isAlone:
		g.settle(run)
	case match != follow.Exact:
		g.restart(run)
		for e := range run.Events {
			g.Add(e)
		}
	}
	g.segments[run.Start.ID] = true
	if run.GoesOn() {
		g.reading.ID = run.End.Next
	}
	g.last = event.Run{Start: run.Start, End: run.End}
}

// settle makes the notices of a run that needs no other those of judging it afterwards.
func (g *recordingJudge) settle(run event.Run) {
	result := compliance.Project([]event.Run{run}, g.judge.opts)
	g.standing, g.settled = map[string]int{}, true
	for i := range result.Findings {
		f := &result.Findings[i]
		g.notice(compliance.Notice{Type: compliance.NoticeFinding, Time: f.Time, Host: run.Start.Host, Finding: f})
	}
	for i := range result.Gaps {
		g.notice(compliance.Notice{Type: compliance.NoticeGap, Time: endOf(&run), Host: run.Start.Host, Gap: &result.Gaps[i]})
	}
}

// withdrawStale withdraws what an earlier reading of the sealed segments told, and this one does not.
func (g *recordingJudge) withdrawStale() {
	for _, subject := range slices.Sorted(maps.Keys(g.told)) {
		if g.standing[subject] <= 0 && g.segments[g.told[subject].Notice.Run()] {
			g.withdraw(subject, endOf(&g.last))
		}
	}
}

func (g *recordingJudge) End(goesOn bool) {
	if !g.settled {
		g.Finish(g.last.End)
	}
	g.withdrawStale()
	j := g.judge
	j.ended(goesOn)
	j.status = status.Worst(j.status, statusOf(g.told))
	delete(j.unended, g)
	if mayBeReadAgain := goesOn || j.follower.Only != nil; !mayBeReadAgain {
		delete(j.notes.Told, g.name)
	}
}

func endOf(run *event.Run) event.Time {
	if run.End == nil {
		return event.At(time.Now())
	}
	return run.End.Time
}
