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
	if around := s.treesAround(); len(around) > 0 {
		start.Nested, start.Outer = true, s.outerID(around[0])
	}
	return start
}
