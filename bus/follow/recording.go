package follow

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

// unmarkedWait is how long events wait for a mark. A recorder that was killed, or is of an earlier release, sends none.
const unmarkedWait = 2 * time.Second

// silencePatiences is how much longer marks are waited for than a next segment.
const silencePatiences = 3

// A recording is the reading of one run, or of a series.
type recording struct {
	follower *Follower
	listener Listener
	// last is the number and the time of the latest event that the listener was given.
	last  event.Event
	ended bool

	segment *listing
	tail    Tail
	merge   *Merge
	// deferred means that the segment is not read until it is sealed.
	deferred bool
	// heard is when the source last had something, and flowed when no event was last kept waiting.
	heard, flowed time.Time
	silent        bool
	// sealed is the segment once it has ended, and previous is the one before it.
	sealed, previous *event.Run
}

// read goes on to a segment.
func (r *recording) read(l *listing) {
	l.taken = true
	r.segment, r.tail, r.merge, r.deferred = l, l.Open(), new(Merge), false
	r.previous, r.sealed = r.sealed, nil
	r.heard, r.flowed = time.Now(), time.Now()
}

// step reads what is new, and reports whether more is ready.
func (r *recording) step(ctx context.Context) (more bool, err error) {
	if r.sealed != nil && !r.crossSeam() {
		return false, nil
	}
	batch, err := r.tail.Next(ctx)
	r.noteSilence(len(batch.Frames) == 0 && batch.Ended == nil && !batch.Gone)
	switch {
	case err != nil:
		return false, err
	case batch.Gone:
		r.vanish()
		return false, nil
	case batch.Ended != nil:
		r.seal(*batch.Ended, batch.Altered)
		return !r.ended, nil
	}
	if len(batch.Frames) > 0 {
		r.heard = time.Now()
	}
	for _, data := range batch.Frames {
		// Whether a frame that cannot be read is a fault of the run shows when that is sealed.
		r.deferred = r.deferred || r.merge.Add(data) != nil
	}
	if r.listener == nil && !r.deferred {
		r.beginLive()
	}
	if r.listener != nil && !r.deferred {
		r.deferred = r.release(batch.More) != nil
	}
	return batch.More, nil
}

// noteSilence tells of a recorder whose marks have ceased. One that is killed never ends its run on a hub.
// A quiet run sends them seldom, at an eighth of its silence.
func (r *recording) noteSilence(nothingCame bool) {
	leftOnlyIdle := r.previous != nil && archive.LeftOnlyIdle(r.previous)
	awaitsMarks := r.listener != nil && r.merge.marked != 0 && !leftOnlyIdle
	quiet := max(0, r.merge.marked.Sub(r.last.Time))
	silent := nothingCame && awaitsMarks && time.Since(r.heard) > silencePatiences*r.follower.patience+quiet/4
	if silent != r.silent {
		r.silent = silent
		r.listener.Silent(silent)
	}
}

// beginLive waits for what the segment carries, and defers it if there is no room for it.
func (r *recording) beginLive() {
	run, ready := r.merge.opening()
	switch {
	case ready && r.follower.hasRoom():
		r.begin(run)
	case ready || r.merge.held > 4*maxHeld:
		r.merge, r.deferred = new(Merge), true
	}
}

func (r *recording) begin(run event.Run) {
	r.follower.listeners++
	r.listener = r.follower.Begin(event.Run{Start: run.Start, State: event.Live, Carried: run.Carried})
}

func (r *recording) release(more bool) error {
	marked := r.merge.advanced
	if err := r.merge.Release(r); err != nil {
		return err
	}
	if r.merge.advanced > marked || !r.merge.isHolding() {
		r.flowed = time.Now()
	}
	if !more && time.Since(r.flowed) > unmarkedWait {
		return r.merge.Flush(r)
	}
	return nil
}

// Add implements Reader.
func (r *recording) Add(e *event.Event) {
	r.last.Seq, r.last.Time = e.Seq, e.Time
	r.listener.Add(e)
}

// Advance implements Reader.
func (r *recording) Advance(now event.Time) { r.listener.Advance(now) }

// withReadersGaps returns a segment's events, with those of the gaps after them that hold for the whole
// recording. At a seam they take no number, as the next segment has that.
func (r *recording) withReadersGaps(run event.Run) iter.Seq[*event.Event] {
	lastStored := archive.Place(&run).EventsBefore + run.Count
	watchesIdleHelpers := r.previous != nil && archive.LeftOnlyIdle(r.previous)
	return func(yield func(*event.Event) bool) {
		for e := range run.Events {
			if e.Gap != nil && e.Seq > lastStored {
				isLeftToNext := e.Gap.Kind == event.GapSurvivors || run.End.LeavesOpen(e.Gap) && !r.leavesHelpers(&run)
				if isLeftToNext || watchesIdleHelpers && e.Gap.Kind == event.GapInterrupted {
					continue
				}
				if run.GoesOn() {
					e.Seq = lastStored
				}
			}
			if !yield(e) {
				return
			}
		}
	}
}

func (r *recording) addGap(reason string) {
	gap := event.NewGap(event.SourceRecorder, event.GapMissingRun, reason, event.Everything)
	gap.Seq, gap.Time = r.last.Seq, r.last.Time
	r.listener.Add(gap)
}

// seal gives the listener the rest of a segment that has ended.
func (r *recording) seal(run event.Run, altered bool) {
	r.tail.Close()
	if r.listener == nil {
		r.begin(run)
	}
	if altered {
		r.follower.Say("what was read of run %s while it was live is not what was sealed", run.Start.ID)
	}
	if r.previous != nil {
		if problem := archive.BrokenLink(r.previous, &run); problem != "" {
			archive.MarkIncomplete(&run, problem)
		}
	}
	run.Events = r.withReadersGaps(run)
	r.sealed, r.heard = &run, time.Now()
	match := Exact
	if inOrder := r.merge.End(run, r); altered {
		match = Altered
	} else if !inOrder {
		match = Reordered
	}
	r.listener.Sealed(run, match)
	r.merge, run.Events, run.Carried = nil, nil, nil
	if r.leavesHelpers(&run) {
		for _, l := range r.follower.waiting {
			l.taken = l.taken || l.isAfter(r.segment)
		}
	}
	if r.leavesHelpers(&run) || !run.GoesOn() {
		r.follower.finish(r.segment)
		r.end(false)
	}
}

// leavesHelpers reports whether the reading ends with a segment that only idle helpers outlive.
// They live until the machine is shut down, so whoever waits for a run does not wait for them.
func (r *recording) leavesHelpers(run *event.Run) bool {
	return r.follower.Only != nil && archive.LeftOnlyIdle(run)
}

// crossSeam goes on to the next segment if that is there, and ends the recording if it will not come.
// A segment is done only then, so that a restart also misses the next.
func (r *recording) crossSeam() bool {
	f, id := r.follower, r.sealed.End.Next
	key := f.Source.Key(r.sealed.Start.Host, id)
	next := f.listed[key]
	switch {
	case f.Progress.done[key], next != nil && next.taken:
	case next != nil && next.describe():
		f.finish(r.segment)
		r.read(next)
		return true
	case time.Since(r.heard) < f.patience:
		return false
	case !archive.LeftOnlyIdle(r.sealed):
		place := archive.Place(r.sealed)
		r.addGap(fmt.Sprintf("segment %d (%s) of series %s is missing", place.Number+1, id, place.Series))
	}
	f.finish(r.segment)
	r.end(true)
	return false
}

// vanish ends the recording of a run that was deleted. It is not done, since a recorder that is alive stores it again.
func (r *recording) vanish() {
	r.tail.Close()
	delete(r.follower.listed, r.segment.Key)
	// A recorder that cannot start its witnesses discards its run, which has only its start.
	discarded := r.last.Seq <= 1 && r.segment.Live && !r.deferred
	if discarded && r.follower.Only == nil {
		r.ended = true
		if r.listener != nil {
			r.follower.listeners--
		}
		return
	}
	if r.listener == nil {
		r.begin(r.segment.run)
	}
	r.addGap("run " + r.segment.run.Start.ID + " was deleted before it could be read to its end")
	r.end(true)
}

func (r *recording) end(goesOn bool) {
	r.listener.End(goesOn)
	r.ended = true
	r.follower.listeners--
}
