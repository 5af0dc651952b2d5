package daemon

import (
	"os"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
)

// stampStart overwrites what the daemon knows better than the client.
func (s *session) stampStart(start event.RunStart, id string) event.RunStart {
	machine := event.RunStart{Host: s.server.Host, UID: os.Geteuid()}
	runner.Describe(&machine, nil)
	start.Host, start.Nodename, start.Version = machine.Host, machine.Nodename, s.server.Version
	start.Kernel, start.Arch, start.BootID = machine.Kernel, machine.Arch, machine.BootID

	start.ID, start.Time = id, event.At(time.Now())
	if start.Segment != nil {
		start.Segment = &event.Segment{Series: id, Number: 1, Began: start.Time}
	}
	start.Daemon = &event.Daemon{Version: s.server.Version, UID: int(s.caller.uid), User: s.user.name()}
	if !s.caller.isRoot() {
		start.UID = int(s.caller.uid)
	}
	if start.Monitor != string(sysmon.None) {
		start.Monitor, start.MonitorReason = string(sysmon.EBPF), "the daemon records"
	}
	// A recording without the daemon may be the tracer.
	start.Nested, start.Outer = start.Nested || s.caller.traced, ""
	return start
}

// noteNesting marks a run that is begun by a recorded process, and tells of it in the runs around it.
func (s *session) noteNesting(start *event.RunStart) {
	for i, attachment := range s.server.Monitor.Around(s.caller.pidfd) {
		start.Nested = true
		found, ok := s.server.trees.Load(attachment)
		if !ok {
			continue
		}
		outer := found.(*tree)
		if mayKnow := outer.run.caller.uid == s.caller.uid || s.caller.isRoot(); i == 0 && mayKnow {
			start.Outer = outer.run.id()
		}
		note := event.NewNote(event.SourceKernel, event.TopicNested, "a recorded process began the run "+start.ID)
		note.PID, note.Note.Run, note.Note.Quiet = int32(s.caller.pid), start.ID, true
		if !outer.run.caller.isRoot() && outer.run.caller.uid != s.caller.uid {
			note.Flags = event.OtherCredentials
		}
		outer.run.monitor.Sync() // so that the note comes after the caller's exec
		outer.Publish(note)
	}
}
