package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// While a recording goes on, a record may lack its effect, or an effect its record, only because
// that is still to come. So each is reported when it is due: once its window has passed.

// A schedule says when a live run needs its next pass.
type schedule struct {
	// next is when something may become due, and last is the time of the last pass.
	next, last event.Time
	// hasEvents means that some event has come since then, and hasNews that a record has.
	hasEvents, hasNews bool
	// finished means that the model has no more events.
	finished bool
}

// A pass is followed by a rest, of so long for each claim and entry that it went through.
const (
	restIfDue = time.Microsecond
	// restIfNews keeps the passes that only look at new records to about a fiftieth of a core.
	restIfNews = 50 * time.Microsecond
)

// Review makes a pass over a live run if that may tell something new, and reports whether it did.
// Every event up to now must have been added.
func (a *Audit) Review(now event.Time) bool {
	rested := func(each time.Duration) bool { return now >= a.last.Add(each*time.Duration(a.size())) }
	isDue := a.next <= now && rested(restIfDue)
	needed := isDue || a.hasNews && rested(restIfNews)
	if !needed || len(a.Logs) == 0 || !a.expectsLog() {
		return false
	}
	a.schedule = schedule{next: forever, last: now}
	a.match(now, false)
	return true
}

func (a *Audit) noteNews(s *model.Step) {
	a.hasNews = a.hasNews || s.Source == event.SourceApp
	if s.Kind == event.KindClaim && len(a.read) > 0 {
		a.next = min(a.next, s.Time.Add(a.read[len(a.read)-1].Log.Window))
	} else if !a.hasEvents || s.Kind == event.KindNote {
		a.hasEvents, a.next = true, min(a.next, s.Time.Add(a.longestWindow()))
	}
}

func (a *Audit) size() int { return len(a.read) + a.kernel.size() }

func (a *Audit) longestWindow() time.Duration {
	if len(a.Logs) == 0 {
		return defaultWindow
	}
	return slices.MaxFunc(a.Logs, func(x, y *Log) int { return cmp.Compare(x.Window, y.Window) }).Window
}

// began is when the recording began, which may be in an earlier segment.
func (a *Audit) began() event.Time {
	if segment := a.model.Start.Segment; segment != nil && segment.Began != 0 {
		return segment.Began
	}
	return a.model.Start.Time
}

// end says how to make the last pass. Once the command has ended, all is settled,
// since nobody need judge the segments that record what it left behind.
func (a *Audit) end() (now event.Time, detached bool) {
	run := &a.model.Run
	if run.End == nil {
		return forever, false
	}
	isBusy := func(s event.Survivor) bool { return !s.Idle }
	leftBehind := run.End.Survivors
	workIsOver := len(leftBehind) > 0 && (run.End.Exit != nil || !slices.ContainsFunc(leftBehind, isBusy))
	switch {
	case a.wasStopped():
		return run.End.Time, true
	case run.GoesOn() && !workIsOver:
		return run.End.Time, false
	case run.Start.Attached != "" && len(a.kernel.alive) > 0:
		return run.End.Time, true
	}
	return forever, false
}

// wasStopped reports whether acrec killed the tree at a finding. That is like detaching:
// it excuses what was not yet due, and nothing that was.
func (a *Audit) wasStopped() bool {
	return a.model.Run.End != nil && a.model.Run.End.Stopped == event.StoppedOnFinding
}

// GoesOn reports whether the last pass was of a recording that goes on: a live run, or a segment that has a next.
func (a *Audit) GoesOn() bool { return a.now != forever && !a.detached }

// AtSeam reports whether the last pass was at the end of a segment that has a next.
func (a *Audit) AtSeam() bool { return a.GoesOn() && a.finished }

// settledUntil is the time up to which every effect has had its window.
func (a *Audit) settledUntil() event.Time {
	if a.now == forever {
		return forever
	}
	return a.now.Add(-a.window)
}

// waitsUntil reports whether a time is still to come, and if so asks for a pass then.
func (a *Audit) waitsUntil(due event.Time) bool {
	if due <= a.now || a.detached {
		return false
	}
	a.Waiting++
	a.next = min(a.next, due)
	return true
}

// isDue reports whether an event's window has passed, and did not pass in an earlier segment.
func (a *Audit) isDue(seq uint64, due event.Time) bool {
	judgedEarlier := seq <= a.lastCarried && due < a.model.Start.Time
	return !judgedEarlier && !a.waitsUntil(due)
}

// IsDue reports whether it is time to report what is wrong with a claim. Ask only if something is.
func (a *Audit) IsDue(claim *Claim) bool { return a.isDue(claim.lastSeq(), claim.due()) }

// IsCarried reports whether all of a claim's records are in earlier segments.
func (a *Audit) IsCarried(claim *Claim) bool { return claim.lastSeq() <= a.lastCarried }

func (c *Claim) lastSeq() uint64 { return c.Events[len(c.Events)-1] }

// due is when no further record or effect can be expected for the claim.
func (c *Claim) due() event.Time {
	isRunning := c.Log.Agent && !decided(c.Outcome) && !c.answered
	switch {
	case isRunning:
		return forever
	case decided(c.Outcome) && !c.checkable():
		return min(c.begin.earliest, c.end.earliest)
	}
	return max(wide(c).to, c.disputedUntil)
}

// IsMissing reports whether it is time to report that an event has no record. Ask only if it has none.
// cutOff means that the recording ended before the record was due.
func (a *Audit) IsMissing(e Origin) (missing, cutOff bool) {
	due := e.Time.Add(a.window)
	if a.Unlogged(e) != nil {
		due = max(due, a.afterCall(e))
	}
	return a.isDue(e.Seq, due), a.cutOff(due)
}

func (a *Audit) cutOff(due event.Time) bool { return a.detached && due > a.now }

// afterCall is a window after the end of the tool call that an event is part of.
func (a *Audit) afterCall(e Origin) event.Time {
	due := e.Time.Add(a.window)
	if claim := a.Cause(e); claim != nil {
		return max(due, claim.due())
	}
	for l := a.launchAt(e); l != nil && l.omission != nil; l = l.within {
		due = max(due, a.afterExit(l.process()))
	}
	return due
}

func (a *Audit) afterExit(p *model.Process) event.Time {
	if p.Exit == nil {
		return forever
	}
	return p.Ended.Add(a.window)
}

// wasUnderWay reports whether a claim's effect may lie before acrec attached, or after the recording ended.
func (a *Audit) wasUnderWay(claim *Claim) bool {
	when := wide(claim)
	beganEarlier := a.model.Start.Attached != "" && when.from <= max(a.began(), a.attached)
	return beganEarlier || a.cutOff(when.to)
}
