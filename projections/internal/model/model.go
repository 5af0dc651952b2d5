// Package model is the one reading of a run's events. It folds them, one at a time,
// into processes, the programs that they run and their roles, accesses and gaps. Every
// projection subscribes to it, and several can share one reading:
//
//	m := model.New(run)
//	m.OnStep(func(s *model.Step) { ... })
//	m.Read()
//
// Its memory follows the processes that are alive. Package audit, beneath it, adds the claims.
package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/naming"
)

// A Model is what is known of one run so far.
type Model struct {
	Run   event.Run
	Start *event.RunStart
	// Names shortens the run's paths, and names them as any other run would.
	Names *naming.Namer
	// Case is what the run was made from, or nil. It comes before the first process.
	Case *event.Case
	Gaps Gaps
	// Untracked holds the folders whose files are no longer remembered one by one.
	Untracked Untracked

	// Events counts all events so far, Records those of the application's log, and Processes the forks.
	Events, Records uint64
	Processes       int

	// Hindsight holds the roles that only an agent's log can tell. Package audit sets it before the run is read.
	Hindsight Hindsight

	// recorderStep began the recording of a CI job, and lastJobStep is the latest of its steps.
	recorderStep, lastJobStep *JobStep

	table     processTable
	agents    agents.Known
	written   writtenFiles
	step      Step
	accesses  [maxAccesses]Access
	onStep    []func(*Step)
	onCarried []func(*Step)
	onAdvance []func(event.Time)
	onFinish  []func()
}

// A Step is one event, with what it means. It is valid until the next event; its
// Process and Program may be kept.
type Step struct {
	*event.Event
	// Process is nil for an event of no process, such as a record of a log.
	Process *Process
	// Program is what the process ran at that moment. For an exec it is the caller.
	// It is nil until the run's first exec.
	Program *Program
	// Next is the program that an exec asked for, whether or not it started.
	Next *Program
	// Accesses are what the event did to files, programs and addresses, or tried to.
	Accesses []Access

	// Identifies marks the open of the script or the module that the Program was told to run.
	Identifies bool
	// Carried marks an event of an earlier segment, which has been judged there.
	Carried bool

	// role and who are set where they are not the Program's.
	role *Role
	who  *policy.Who
}

// New returns the model of a run, of which nothing has been read yet.
func New(run event.Run) *Model {
	m := &Model{Run: run, Untracked: Untracked{}, table: newProcessTable(), agents: agents.With(run.Start.AgentTraits), written: newWrittenFiles(&run.Start)}
	m.Start = &m.Run.Start
	m.Names = naming.Of(m.Start)
	return m
}

// OnStep subscribes to the events.
func (m *Model) OnStep(see func(*Step)) { m.onStep = append(m.onStep, see) }

// OnCarried subscribes to the events that a segment carries from earlier ones. They come before its own.
func (m *Model) OnCarried(see func(*Step)) { m.onCarried = append(m.onCarried, see) }

// OnAdvance subscribes to the passing of time in a live run, in the same order as OnFinish.
func (m *Model) OnAdvance(passed func(now event.Time)) { m.onAdvance = append(m.onAdvance, passed) }

// Advance tells the subscribers that every event up to now has been added. Whoever feeds
// a live run calls it a few times a second. No final result may depend on when it is called.
func (m *Model) Advance(now event.Time) {
	for _, passed := range m.onAdvance {
		passed(now)
	}
}

// OnFinish subscribes to the end of the run. Subscribers are called in the order
// in which they came, so one may use the result of an earlier one.
func (m *Model) OnFinish(finish func()) { m.onFinish = append(m.onFinish, finish) }

// Read folds the whole run.
func (m *Model) Read() {
	m.ReadCarried()
	for e := range m.Run.Events {
		m.Add(e)
	}
	m.Finish()
}

// ReadCarried folds what the run carries from earlier segments. Read begins with it.
func (m *Model) ReadCarried() {
	if m.Run.Carried == nil {
		return
	}
	for e := range m.Run.Carried {
		m.step = Step{Event: e, Accesses: m.accesses[:0], Carried: true}
		m.fold(&m.step, m.onCarried)
	}
	m.Processes, m.Records = 0, 0 // those were counted in their own segments
	for _, p := range m.Running() {
		if p.Program != nil && p.Program.doubt != nil {
			m.Gaps.Add(0, *p.Program.doubt)
		}
	}
}

// Add folds one event. Events must come in the order of their Seq.
func (m *Model) Add(e *event.Event) {
	m.Events++
	m.step = Step{Event: e, Accesses: m.accesses[:0]}
	m.fold(&m.step, m.onStep)
}

func (m *Model) fold(s *Step, subscribers []func(*Step)) {
	e := s.Event
	if e.PID != 0 {
		m.table.before(s)
	}
	switch e.Kind {
	case event.KindFile:
		s.addFileAccesses()
		m.followFiles(s)
		m.followScratch(s)
	case event.KindExec:
		s.addExecAccesses()
		m.assignRole(s)
	case event.KindNet:
		s.addNetworkAccess()
	case event.KindPrivilege:
		s.addPrivilegeAccess()
	default:
		m.addRunEvent(s)
	}
	if len(m.Hindsight.Events) > 0 {
		m.attributeToFileTool(s)
	}
	for _, see := range subscribers {
		see(s)
	}
	if s.Process != nil {
		m.table.after(s)
	}
}

func (m *Model) addRunEvent(s *Step) {
	switch e := s.Event; e.Kind {
	case event.KindFork:
		m.Processes++
	case event.KindClaim:
		m.Records++
	case event.KindCase:
		m.Case = cmp.Or(m.Case, e.Case)
	case event.KindGap:
		if !m.endsAgentsOwn(s) && !isAptsUpkeep(s) {
			m.Gaps.Add(e.Seq, *e.Gap)
		}
	case event.KindNote:
		if s.Carried {
			m.Untracked.read(e.Note)
		}
		m.readDaemonsNote(s)
	}
}

// Finish settles what depends on the whole run, and tells the subscribers.
func (m *Model) Finish() {
	saysNoMonitor := func(g *Gap) bool {
		return g.Kind == event.GapNoMonitor && slices.Equal(g.Spoils, event.KernelEvidence())
	}
	if !m.Monitored() && !slices.ContainsFunc(m.Gaps.All, saysNoMonitor) {
		m.Gaps.Add(0, event.Gap{Kind: event.GapNoMonitor, Reason: "no syscall monitor ran", Spoils: event.KernelEvidence()})
	}
	m.checkJobEnded()
	for _, finish := range m.onFinish {
		finish()
	}
	m.onStep, m.onCarried, m.onAdvance, m.onFinish = nil, nil, nil, nil
}

// Monitored reports whether the run has a kernel's record.
func (m *Model) Monitored() bool { return m.Start.Monitor != "none" }

// Inherited returns a step for each file that the command was handed open, as
// its standard output may be. No monitor sees those opened. They belong to a series' first segment.
func (m *Model) Inherited() []*Step {
	if m.Start.Segment != nil && m.Start.Segment.Number > 1 {
		return nil
	}
	var steps []*Step
	for _, d := range m.Start.Descriptors {
		if !strings.HasPrefix(d.Path, "/") {
			continue // a pipe or a socket
		}
		s := &Step{Event: &event.Event{Seq: 1, Time: m.Start.Time, Outcome: event.OK}}
		s.addOpen(&Access{Path: pattern.Clean(d.Path), FD: d.FD}, Inherited, d.Access)
		steps = append(steps, s)
	}
	return steps
}

// WasHanded reports whether the command inherited a file that is open for an action.
func (m *Model) WasHanded(path string, action Action) bool {
	wanted := event.Write
	if action == Read {
		wanted = event.Read
	}
	return slices.ContainsFunc(m.Start.Descriptors, func(d event.Descriptor) bool { return d.Path == path && d.Access&wanted != 0 })
}

// Succeeded reports whether the call is known to have worked.
func (s *Step) Succeeded() bool { return s.Outcome == event.OK }

// Unsuccessful reports whether the call is known not to have worked. A call whose
// end was never seen is neither.
func (s *Step) Unsuccessful() bool { return s.Outcome == event.Denied || s.Outcome == event.Failed }

// Private reports whether the event's file is on a mount that the host does not see.
func (s *Step) Private() bool { return s.Flags&event.Private != 0 }

// Folder reports whether the event's file is known to be a folder.
func (s *Step) Folder() bool { return s.Flags&event.Folder != 0 }

// Keep returns a copy of the step that outlives the next event.
func (s *Step) Keep() *Step {
	kept := *s
	kept.Event, kept.Accesses = new(*s.Event), slices.Clone(s.Accesses)
	return &kept
}
