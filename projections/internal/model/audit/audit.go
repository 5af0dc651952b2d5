// Package audit is the part of the model that holds an application's log against the
// kernel's record: which call or request caused each effect, what the log left out,
// and where it is wrong. It parses no log, and asks a policy only which commands are an agent's own.
//
// The log's records are gathered into claims, and the kernel's accesses into a journal. A pass
// matches all that has been gathered, commands first, and then files and addresses. It starts
// afresh each time, so a pass in mid-run leaves no trace in a later one, and a late record
// corrects an earlier answer. An ordinary run needs one pass, at its end. See due.go for
// what a pass reports while the recording goes on, and keep.go for what is kept of a series.
package audit

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/checks"
)

// An Audit is the logs and the kernel's record of one run, held together.
type Audit struct {
	Logs []*Log
	pass

	model    *model.Model
	policies policy.Choice
	agents   agents.Known
	checks   *checks.Checks

	reader *reader
	kernel *journal
	// read holds the claims of every log, even those that a pass leaves out.
	read       []*Claim
	statements []*statement
	losses     []lostSpan

	schedule
	forgotten
}

// A pass is one matching of the claims with the journal.
type pass struct {
	// Claims are in the order in which they were read.
	Claims        []*Claim
	Discrepancies []*Discrepancy
	// Complete means that the logs can be taken to hold all that was logged.
	Complete bool
	// wholeButForLosses means that they can, but for truncations.
	wholeButForLosses bool
	// Waiting counts what would be reported, but that its window has not passed.
	Waiting int

	// now is how far the run has been recorded. It is forever if nothing more can come.
	now event.Time
	// detached means that nothing more can come, although the program had not ended by itself.
	detached bool
	// window is the longest of the logs' windows.
	window time.Duration

	// gaps are the model's and those in found, less those that IsExcused tells.
	gaps  model.Gaps
	found []foundGap
	// passedOver holds the paths of other programs' logs, and idle means that no log was needed.
	passedOver map[string]bool
	idle       bool

	isStartup func(command string) bool
	// logNames holds the logs by each name under which they may have been opened.
	logNames map[string][]*Log
	writers  logWriters

	launches []*launch
	// layers finds the layer that each program runs in, by the program's seq.
	layers map[uint64]*layer
	// launched holds the launches that were matched to each claim.
	launched map[*Claim][]*launch
	// matched holds the claim that each event was paired with, by its seq.
	matched map[uint64]*Claim
	// unaccounted holds, for an event of which only half was logged, the path of the other half.
	unaccounted map[uint64]string
	// overtaken holds the accesses that the log has gone past, by their seq.
	overtaken map[uint64]bool

	// servers holds the program that each MCP server began as, and serverCalls the calls to them.
	servers     []*model.Program
	serverCalls []*Claim
	// hasAgent means that some program was taken for an agent without the help of the log.
	hasAgent bool
}

// A foundGap is one that a pass found. Its claim may be nil.
type foundGap struct {
	event.Gap
	seq   uint64
	claim *Claim
}

// Follow subscribes to a model. The audit is complete when the model is finished, and
// its gaps are then among the model's. Its time grows with the number of events and
// claims, times the logarithm of how often one file or command is repeated.
func Follow(m *model.Model, policies policy.Choice) *Audit {
	m.Hindsight = Hindsight(m.Run)
	return follow(m, policies)
}

func follow(m *model.Model, policies policy.Choice) *Audit {
	a := &Audit{model: m, policies: policies, agents: agents.With(m.Start.AgentTraits), kernel: newJournal()}
	a.reader, a.next = newReader(a), forever
	m.OnCarried(a.seeCarried)
	if a.expectsLog() {
		m.OnStep(a.see)
	} else {
		m.OnStep(a.reader.see)
	}
	if agents.IsSession(&m.Run) {
		a.checks = checks.Follow(m)
	}
	m.OnFinish(a.finish)
	return a
}

func (a *Audit) expectsLog() bool {
	return len(a.model.Start.AuditLogs) > 0 || agents.IsSession(&a.model.Run)
}

func (a *Audit) see(s *model.Step) {
	a.forgetIfFull(s.Time)
	a.reader.see(s)
	a.kernel.see(s)
	a.noteNews(s)
}

func (a *Audit) finish() {
	a.finished, a.reader.byID, a.kernel.ids = true, nil, nil
	a.match(a.end())
	a.model.Gaps.Drop(a.IsExcused)
	for _, g := range a.found {
		a.model.Gaps.Add(g.seq, g.Gap)
	}
}

// match makes a pass.
func (a *Audit) match(now event.Time, detached bool) {
	a.pass = pass{
		now: now, detached: detached, window: a.longestWindow(), gaps: model.Gaps{All: slices.Clone(a.model.Gaps.All)},
		passedOver: map[string]bool{}, logNames: map[string][]*Log{}, layers: map[uint64]*layer{}, launched: map[*Claim][]*launch{},
		matched: map[uint64]*Claim{}, unaccounted: map[uint64]string{}, overtaken: map[uint64]bool{},
	}
	if a.wasStopped() {
		a.gaps.Drop(func(g *model.Gap) bool { return g.Kind == event.GapCutShort })
	}
	maps.Copy(a.overtaken, a.longOvertaken)
	a.startAfresh()
	canCompare := len(a.Logs) > 0 && a.model.Monitored()
	if canCompare {
		a.readAgain()
		a.findLogWriters(a.kernel)
	}
	a.attributeLogs()
	a.excuseIdleSession(a.kernel)
	a.checkAgentHasLog()
	if !canCompare {
		return
	}
	a.isStartup = a.startupOf(a.policies)
	a.matchCommands(a.findLaunches(a.kernel.programs))
	a.findUnlogged()
	a.matchResources(a.kernel)
	a.findPhantoms(a.kernel)
	a.checkStatements(a.kernel)

	a.noteRoles(a.kernel.programs)
}

// startAfresh undoes what the last pass wrote into the claims and the journal.
func (a *Audit) startAfresh() {
	for _, c := range a.read {
		c.Judgement = Judgement{}
	}
	for e := range a.kernel.entries {
		e.claim = nil
	}
	if own := a.model.Case; own != nil {
		a.reader.start.markEarly(a.read)
		a.reader.start.markPolls(a.read, own.Ready)
	}
}

// readAgain gathers what was not kept, because the run's start announced no log, or no agent.
func (a *Audit) readAgain() {
	lacksJournal, lacksChecks := !a.expectsLog(), a.checks == nil && len(a.statements) > 0
	if !lacksJournal && !lacksChecks {
		return
	}
	again := model.New(a.model.Run)
	again.Hindsight = a.model.Hindsight
	if lacksChecks {
		a.checks = checks.Follow(again)
	}
	if lacksJournal {
		a.kernel = newJournal()
		again.OnCarried(a.kernel.see)
		again.OnStep(a.kernel.see)
	}
	again.Read()
}

// An Origin is an event, with the program that its process was running.
type Origin struct {
	Seq     uint64
	Time    event.Time
	Program *model.Program
}

// At returns the origin of a step.
func At(s *model.Step) Origin { return Origin{s.Seq, s.Time, s.Program} }

// Cause returns the claim that caused an event, or nil.
func (a *Audit) Cause(e Origin) *Claim {
	if l := a.launchAt(e); l != nil && l.owner != nil {
		return l.owner
	}
	if claim := a.matched[e.Seq]; claim != nil {
		return claim
	}
	return a.serverCall(e)
}

// Matched returns the claim that names the very file, address or command of an event, or nil.
func (a *Audit) Matched(seq uint64) *Claim { return a.matched[seq] }

// Accounts reports whether the log accounts for what an event did to a path,
// which is one of the two if the event is a rename or a link.
func (a *Audit) Accounts(e Origin, path string) bool {
	if l := a.launchAt(e); l != nil && l.owner != nil {
		return true
	}
	return a.matched[e.Seq] != nil && a.unaccounted[e.Seq] != path
}

// Unlogged returns the discrepancy for the tool command that an event is part of, if that was not logged.
func (a *Audit) Unlogged(e Origin) *Discrepancy {
	if l := a.launchAt(e); l != nil {
		return l.omission
	}
	return nil
}

// IsSetup reports whether an event is the work of a sandbox on the way to the command.
func (a *Audit) IsSetup(e Origin) bool {
	at := a.layerAt(e)
	if at == nil || at.launch.nested && !at.launch.hasToolMark() {
		return false // `xargs sh -c` within a command is that command's own work
	}
	holdsCommand := at.whole != "" || at.launch.callID != ""
	return at != at.launch.last() || !at.direct && holdsCommand
}

// IsLog reports whether a path is that of a log. Keeping it is not an access to log.
func (a *Audit) IsLog(path string) bool { return a.logNames[path] != nil }

// HasOwnLog reports whether some log is the recorded program's own.
func (a *Audit) HasOwnLog() bool {
	return slices.ContainsFunc(a.Logs, func(l *Log) bool { return !l.Foreign })
}

// HasAgentLog reports whether some log is an agent's, whoever wrote it.
func (a *Audit) HasAgentLog() bool {
	return slices.ContainsFunc(a.Logs, func(l *Log) bool { return l.Agent })
}

// Shells returns the shells that were started to run a claim's very command.
func (a *Audit) Shells(claim *Claim) (shells []*model.Program) {
	for _, l := range a.launched[claim] {
		if last := l.last(); last.direct && last.runs(claim, claim.Target) {
			shells = append(shells, last.Program)
		}
	}
	return shells
}

// layerAt counts a successful exec as part of the program that it starts.
func (a *Audit) layerAt(e Origin) *layer {
	if started, ok := a.layers[e.Seq]; ok {
		return started
	}
	return a.layerOf(e.Program)
}

func (a *Audit) layerOf(p *model.Program) *layer {
	if p == nil {
		return nil
	}
	return a.layers[p.Seq]
}

func (a *Audit) launchAt(e Origin) *launch {
	if at := a.layerAt(e); at != nil {
		return at.launch
	}
	return nil
}

// Found returns the gaps that the last pass found. They join the model's only when that is finished.
func (a *Audit) Found() []*model.Gap {
	var gaps model.Gaps
	for _, g := range a.found {
		gaps.Add(g.seq, g.Gap)
	}
	return gaps.All
}

// IsExcused reports a gap of the model's that says nothing about the recorded program.
func (a *Audit) IsExcused(g *model.Gap) bool {
	foundNoLog := g.Kind == event.GapLogMissing && g.Log == ""
	return a.passedOver[g.Log] || a.idle && foundNoLog
}

// gap records what keeps the log from being judged.
func (a *Audit) gap(seq uint64, kind event.GapKind, format string, args ...any) {
	g := event.Gap{Kind: kind, Spoils: []event.Evidence{event.Log}, Reason: fmt.Sprintf(format, args...)}
	a.found = append(a.found, foundGap{Gap: g, seq: seq})
	a.gaps.Add(seq, g)
}

// unresolved records what keeps one claim from being judged, once it is due.
func (a *Audit) unresolved(claim *Claim, format string, args ...any) {
	if a.IsDue(claim) {
		a.gap(claim.Events[0], event.GapUnresolved, format, args...)
		a.found[len(a.found)-1].claim = claim
	}
}
