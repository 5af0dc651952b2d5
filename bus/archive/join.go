package archive

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// Join makes one run of a series' segments, given oldest first, so that no projection sees
// a seam. It reads one segment at a time. Each wrong link is a gap that no policy can waive.
//
// Whether segments are missing before the first or after the last is the caller's question.
func Join(segments ...event.Run) event.Run {
	if len(segments) == 1 {
		return segments[0]
	}
	segments = slices.Clone(segments)
	for i := 1; i < len(segments); i++ {
		if problem := BrokenLink(&segments[i-1], &segments[i]); problem != "" {
			MarkIncomplete(&segments[i], problem)
		}
	}
	run := segments[0]
	run.Count, run.Parts, run.End = 0, nil, JoinEnds(segments)
	for i := range segments {
		s := &segments[i]
		run.Parts = append(run.Parts, event.Part{ID: s.Start.ID, FirstSeq: Place(s).EventsBefore + 1})
		run.Count, run.Head = run.Count+s.Count, s.Head
		run.Problem = cmp.Or(run.Problem, s.Problem)
		if run.State == event.Sealed && !watchesIdleHelpers(segments, i) {
			run.State = s.State
		}
		if s.Signer != "" && !s.Trusted {
			run.Signer, run.Trusted = s.Signer, false
		}
	}
	run.Events = joinEvents(segments)
	run.Events = withEnding(run)
	return run
}

// Place returns a segment's place in its series. A run that left processes behind has
// no Segment of its own, and is the first.
func Place(run *event.Run) event.Segment {
	if run.Start.Segment != nil {
		return *run.Start.Segment
	}
	return event.Segment{Series: run.Start.ID, Number: 1, Began: run.Start.Time}
}

// BrokenLink says why next is not the segment that follows previous. It is empty if it is.
func BrokenLink(previous, next *event.Run) string {
	before, place := Place(previous), Place(next)
	this := fmt.Sprintf("segment %d (%s)", place.Number, next.Start.ID)
	// A segment with no end has a gap of its own, and cannot name the next.
	namesAnother := previous.End != nil && previous.End.Next != next.Start.ID
	switch {
	case place.Series != before.Series:
		return fmt.Sprintf("%s is not of the series %s", this, before.Series)
	case place.Number > before.Number+1:
		return MissingBefore(next, before.Number+1)
	case place.Number <= before.Number:
		return fmt.Sprintf("%s is out of order: it comes after segment %d (%s)", this, before.Number, previous.Start.ID)
	case place.Previous != previous.Start.ID, namesAnother:
		return fmt.Sprintf("%s does not go on from %s: one of them was swapped", this, previous.Start.ID)
	case previous.State == event.Sealed && place.PreviousHead != previous.Head:
		return fmt.Sprintf("%s goes on from other events than %s holds: one of them was swapped", this, previous.Start.ID)
	case previous.Signer != "" && next.Signer != "" && previous.Signer != next.Signer:
		return fmt.Sprintf("%s was sealed by another key than the segment before it", this)
	default:
		return ""
	}
}

// MissingBefore says that the segments from a number up to a run are not there.
func MissingBefore(run *event.Run, from int) string {
	place := Place(run)
	if from == place.Number-1 {
		return fmt.Sprintf("segment %d (%s) of series %s is missing", from, place.Previous, place.Series)
	}
	return fmt.Sprintf("segments %d to %d of series %s are missing", from, place.Number-1, place.Series)
}

// MarkIncomplete gives a segment the gap for a fault of its series. Its own file may be whole.
func MarkIncomplete(run *event.Run, problem string) {
	run.Problem = cmp.Or(run.Problem, problem)
	run.AddGap(event.GapMissingRun, problem)
}

// JoinEnds returns the end of consecutive segments. If they outlast their command, it has
// the command's exit and the revision that the command left.
func JoinEnds(segments []event.Run) *event.RunEnd {
	last := len(segments) - 1
	if segments[last].End == nil && followsSurvivors(segments, last) {
		last--
	}
	if segments[last].End == nil {
		return nil
	}
	end := *segments[last].End
	if i := slices.IndexFunc(segments[:last], hasExit); i >= 0 {
		command := segments[i].End
		end.Exit, end.Revision, end.Error = command.Exit, command.Revision, command.Error
		end.TimedOut, end.Cancelled, end.OutOfMemory = command.TimedOut, command.Cancelled, command.OutOfMemory
		if end.Stopped != event.StoppedOnFinding {
			end.Stopped = command.Stopped
		}
	}
	end.Agents = nil
	for _, s := range segments {
		if s.End != nil {
			end.Agents = append(end.Agents, s.End.Agents...)
		}
	}
	slices.Sort(end.Agents)
	end.Agents = slices.Compact(end.Agents)
	return &end
}

func hasExit(run event.Run) bool { return run.End != nil && run.End.Exit != nil }

// followsSurvivors reports whether segment i records what a command left behind.
func followsSurvivors(segments []event.Run, i int) bool {
	return i > 0 && segments[i-1].End != nil && len(segments[i-1].End.Survivors) > 0
}

// watchesIdleHelpers reports whether segment i records only such as gpg-agent, and has not
// ended. Those live until the machine is shut down, so nobody waits for that end.
func watchesIdleHelpers(segments []event.Run, i int) bool {
	unended := segments[i].State == event.Live || segments[i].State == event.Interrupted
	return unended && i > 0 && LeftOnlyIdle(&segments[i-1])
}

// joinEvents yields the segments' events. The gaps that a reader added to each come last,
// so that they take no event's number.
func joinEvents(segments []event.Run) iter.Seq[*event.Event] {
	return func(yield func(*event.Event) bool) {
		var last event.Event
		var gaps []event.Gap
		for i := range segments {
			var read uint64
			for e := range segments[i].Events {
				read++
				// A damaged segment may yield fewer events than its seal counts.
				if e.Gap != nil && (read > segments[i].Count || e.Gap.Kind == event.GapDamaged) {
					gaps = addSeriesGap(gaps, *e.Gap, segments, i)
					continue
				}
				last.Seq, last.Time = e.Seq, e.Time
				if !yield(e) {
					return
				}
			}
		}
		for _, gap := range gaps {
			e := event.NewGap(event.SourceRecorder, gap.Kind, gap.Reason, gap.Spoils...)
			last.Seq++
			if e.Seq, e.Time = last.Seq, last.Time; !yield(e) {
				return
			}
		}
	}
}

// addSeriesGap adds what a gap of segment i means for the whole.
func addSeriesGap(gaps []event.Gap, gap event.Gap, segments []event.Run, i int) []event.Gap {
	unended := gap.Kind == event.GapLive || gap.Kind == event.GapInterrupted
	switch {
	case gap.Kind.Unfinished(), gap.Kind == event.GapSurvivors, segments[i].End.LeavesOpen(&gap):
		return gaps // withEnding works these out for the whole
	case unended && watchesIdleHelpers(segments, i):
		return gaps
	case gap.Kind == event.GapLive && followsSurvivors(segments, i):
		return gaps // the gap that names the survivors says more
	case gap.Kind == event.GapLive:
		gap.Reason = fmt.Sprintf("segment %s is still being recorded; --sealed judges those before it", segments[i].Start.ID)
	case gap.Kind == event.GapDamaged, gap.Kind == event.GapInterrupted:
		gap.Reason = fmt.Sprintf("in segment %s, %s", segments[i].Start.ID, gap.Reason)
	}
	if slices.ContainsFunc(gaps, func(other event.Gap) bool { return other.Reason == gap.Reason }) {
		return gaps
	}
	return append(gaps, gap)
}

// LoadSegment is Load for one of many segments. Its run holds no index of the file's
// frames, and makes one each time that it is read, so a series of any length takes little memory.
func (e Entry) LoadSegment() event.Run {
	run := e.Load()
	if run.State != event.Sealed {
		return run
	}
	id, head, load := run.Start.ID, run.Head, e.Load
	run.Events = func(yield func(*event.Event) bool) {
		again := load()
		if again.Head != head {
			again.AddGap(event.GapMissingRun, "segment "+id+" was deleted or replaced while it was being read")
		}
		again.Events(yield)
	}
	if run.Carried != nil {
		run.Carried = func(yield func(*event.Event) bool) {
			if carried := load().Carried; carried != nil {
				carried(yield)
			}
		}
	}
	return run
}
