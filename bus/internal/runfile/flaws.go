package runfile

import "github.com/acrec/acrec/bus/event"

// Flaws returns a gap for each thing that keeps a run from being whole and authentic.
func Flaws(run event.Run) []*event.Event {
	var gaps []*event.Event
	add := func(kind event.GapKind, reason string) {
		gaps = append(gaps, event.NewGap(event.SourceRecorder, kind, reason, event.Everything))
	}
	switch run.State {
	case event.Sealed:
	case event.Live:
		add(event.GapLive, "the run is still being recorded")
	case event.Interrupted:
		add(event.GapInterrupted, "the recording was interrupted, so its end is missing")
	default:
		add(event.GapDamaged, "the run's file is damaged: "+run.Problem)
	}
	if run.Signer != "" && !run.Trusted {
		add(event.GapUntrusted, "the run was sealed by an unknown key; if it is yours, add --trust "+run.Signer)
	}
	return gaps
}

// Spoil marks a run as damaged, for a fault that lies outside its file. The run need have no Events.
func Spoil(run event.Run, problem string) event.Run {
	events := run.Events
	run.State, run.Problem = event.Damaged, problem
	run.Events = func(yield func(*event.Event) bool) {
		last := event.Event{Time: run.Start.Time}
		if events != nil {
			for e := range events {
				if last.Seq, last.Time = e.Seq, e.Time; !yield(e) {
					return
				}
			}
		}
		gap := Flaws(run)[0]
		gap.Seq, gap.Time = last.Seq+1, last.Time
		yield(gap)
	}
	return run
}
