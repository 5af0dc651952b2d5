package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/internal/forward"
	"github.com/acrec/acrec/recorder/internal/standin"
)

// standIn prepares for --survivors follow, under which the process that the shell waits for leaves
// the recording to another. In that one it returns nil. In the first it returns how to end.
func (r *record) standIn() error {
	if r.service != nil || cases.IsFile(r.opts.Argv[0]) {
		return nil
	}
	// A sandbox takes its processes with it, and without a monitor no survivor is seen.
	canFollow := !r.confined && r.opts.Monitor != sysmon.None && standin.Possible()
	r.command.Survivors = cmp.Or(r.command.Survivors, sysmon.FollowSurvivors)
	if r.command.Survivors != sysmon.FollowSurvivors {
		return nil
	}
	if !canFollow {
		r.command.Survivors = sysmon.KillSurvivors
		return nil
	}
	link, err := standin.Connect(forward.Relay)
	if link != nil || err != nil {
		r.returnEarly = func(run event.Run) {
			if r.live.commandEnded(r.wholeRecording(run)) {
				link.Detach(r.finishEarly(run))
			}
		}
		return err
	}
	ended, err := standin.Become(forward.Relayed())
	if err != nil {
		return err
	}
	return endLike(&event.RunEnd{Exit: &ended}, ended.Status())
}

// finishEarly reports a run whose survivors are still being recorded, and returns how `record` ends.
func (r *record) finishEarly(run event.Run) event.Exit {
	if busy := event.Busy(run.End.Survivors); len(busy) > 0 {
		say("still running: %s; recording goes on in the background (pid %d), and the result is inconclusive until that ends",
			event.NameSurvivors(busy), os.Getpid())
	} else {
		say("still running, and idle: %s; recording goes on in the background (pid %d)", event.NameSurvivors(run.End.Survivors), os.Getpid())
	}
	r.returned = true
	ending := r.finish(run, nil)
	if sig, ok := errors.AsType[killedBy](ending); ok {
		return event.Exit{Signal: int(sig)}
	}
	code, _ := errors.AsType[exit](ending)
	return event.Exit{Code: int(code)}
}
