// Package decode turns the calls of one process tree into events. Both monitors
// feed it, so that they report a call in the same way. It never looks at
// a process, which may be gone by the time that its calls arrive.
package decode

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
	"github.com/acrec/acrec/producers/sysmon/internal/names"
)

// A Decoder is for one goroutine, and wants calls in the order that they ended.
type Decoder struct {
	pub       event.Publisher
	executors []daemon
	// idVariables are the only variables that are kept. Agents set them to name a tool call or a conversation.
	idVariables, hookVariables []string
	// now is the latest time that the backend gave. It stays zero if the backend
	// leaves stamping to the publisher.
	now      event.Time
	scratch  event.Event
	reported map[string]bool

	programs map[int32]string // the path that each live process last executed
	// buildServers holds the server that a live process is a client of.
	buildServers map[int32]*daemon
	watches      map[uint64]*watch
	bound        map[endpoint]bool
	udpTargets   map[uint16]bool // the ports that the tree has addressed by UDP
	names        *names.Cache
	// hiddenLookups says how the tree may have resolved names out of sight.
	hiddenLookups string
	hostsFile     string
	// opaqueProxies holds the addresses that names.OpaqueProxies has found.
	opaqueProxies map[string]bool
}

// New makes a decoder for one tree. It knows the shipped agents, and agent too unless that is nil.
func New(pub event.Publisher, agent *event.AgentTraits) *Decoder {
	known := agents.With(agent)
	return &Decoder{
		pub: pub, executors: slices.Concat(executors, known.Daemons()), hookVariables: known.HookVariables(),
		idVariables: append(known.IDVariables(), event.NPMLifecycleEvent, event.NPMPackageName, event.GitHubAction, event.GitHubActionPath),
		reported:    map[string]bool{}, programs: map[int32]string{},
		buildServers: map[int32]*daemon{}, watches: map[uint64]*watch{}, bound: map[endpoint]bool{}, udpTargets: map[uint16]bool{},
		names: names.NewCache(), hostsFile: realHostsFile(), opaqueProxies: map[string]bool{},
	}
}

// At moves the decoder's clock on, for the methods that take no Call.
func (d *Decoder) At(t event.Time) { d.now = max(d.now, t) }

// Fork reports a new process. The command's own has parent 0.
func (d *Decoder) Fork(pid, parent int32) {
	d.programs[pid] = d.programs[parent]
	d.publish(&event.Event{Kind: event.KindFork, PID: pid, Parent: parent})
}

// Exit reports the end of a process's last thread.
func (d *Decoder) Exit(pid int32, exit event.Exit) {
	delete(d.programs, pid)
	delete(d.buildServers, pid)
	d.publish(&event.Event{Kind: event.KindExit, PID: pid, Detail: event.Detail{Exit: &exit}})
}

// Call reports a call that has ended.
func (d *Decoder) Call(c *calls.Call) {
	d.At(c.Time)
	switch c.Spec.Class {
	case calls.Open:
		d.open(c)
	case calls.Change:
		d.change(c)
	case calls.TypeInput:
		d.typeInput(c)
	case calls.Queue:
		d.queue(c)
	case calls.Exec:
		d.exec(c)
	case calls.Socket:
		d.socket(c)
	case calls.Connect, calls.Send:
		d.connectOrSend(c)
	case calls.Bind, calls.Listen:
		d.bind(c)
	case calls.Accept:
		d.accept(c)
	case calls.SetUID, calls.SetGID, calls.Capset, calls.Namespace, calls.Mount, calls.Sandbox, calls.Trace, calls.Privileged:
		d.privilege(c)
	}
	if c.Spec.HidesFiles != "" && c.Succeeded() {
		d.Gap(c.PID, event.GapBlind, c.Spec.HidesFiles, event.Files)
	}
}

// Gap reports missing evidence, with no spoils meaning all that a monitor supplies.
// The reason follows the name of the process. Repeats are for the recorder to drop, which knows where segments begin.
func (d *Decoder) Gap(pid int32, kind event.GapKind, reason string, spoils ...event.Evidence) {
	if len(spoils) == 0 {
		spoils = event.KernelEvidence()
	}
	reason = d.Program(pid) + " " + reason
	e := event.NewGap(event.SourceKernel, kind, reason, spoils...)
	e.PID = pid
	d.publish(e)
}

// Note reports something that spoils no evidence. A repeat is dropped.
func (d *Decoder) Note(pid int32, note event.Note) {
	if d.isNew(note.Text, note.Topic) {
		d.publish(&event.Event{Kind: event.KindNote, PID: pid, Detail: event.Detail{Note: &note}})
	}
}

// isNew reports whether a text is new. After 200 texts, only the first of each sort counts as new.
func (d *Decoder) isNew(text, sort string) bool {
	const most = 200
	if len(d.reported) >= most {
		text = sort
	}
	repeat := d.reported[text]
	d.reported[text] = true
	return !repeat
}

// Program names a process for a person.
func (d *Decoder) Program(pid int32) string {
	if program := d.programs[pid]; program != "" {
		return program
	}
	return fmt.Sprintf("process %d", pid)
}

// newEvent returns an event for a call, which is valid until the next.
func (d *Decoder) newEvent(c *calls.Call, kind event.Kind) *event.Event {
	d.scratch = event.Event{Kind: kind, PID: c.PID, Op: c.Spec.Op, Outcome: c.Outcome(), Errno: c.Errno()}
	return &d.scratch
}

func (d *Decoder) publish(e *event.Event) {
	e.Source, e.Time = event.SourceKernel, d.now
	d.pub.Publish(e)
}
