package audit

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// A Log is one audit log of a run.
type Log struct {
	event.LogFile
	Claims int
	// Foreign means that the recorded program did not write it. If a wildcard
	// found it, its claims are counted and passed over.
	Foreign bool
	// Earlier counts the calls passed over as copied from before the run.
	Earlier int

	// written and hasRecords count earlier segments too.
	written, hasRecords bool
	// read counts all its claims, and described is the seq of the last note about it.
	read      int
	described uint64
	// lastRead is when its latest record was read.
	lastRead event.Time
}

// PassedOver reports whether the log is taken to be another program's.
func (l *Log) PassedOver() bool { return l.Foreign && l.Wildcard }

// logWriters knows which processes a log may be about.
type logWriters struct {
	// inherited means that some log needed no opening, so that any process may have written it.
	inherited bool
	// opened holds the processes that opened a log for writing, and above their ancestors.
	opened, above map[*model.Process]bool
	// below remembers whether a process is, or descends from, one that opened a log.
	below map[*model.Process]bool
	// first is the program that first opened a log.
	first *model.Program
}

// keepsLog reports whether a process, or one below it, opened a log.
func (w *logWriters) keepsLog(p *model.Process) bool { return w.opened[p] || w.above[p] }

// mayBeLogged reports whether a record may be about what a process did.
func (w *logWriters) mayBeLogged(p *model.Process) bool {
	return w.inherited || w.above[p] || w.isBelow(p)
}

func (w *logWriters) isBelow(p *model.Process) bool {
	if p == nil {
		return false
	}
	below, known := w.below[p]
	if !known {
		below = w.opened[p] || w.isBelow(p.Parent)
		w.below[p] = below
	}
	return below
}

// relays copy what another program prints into a log.
var relays = []string{"tee", "cat", "rotatelogs", "cronolog", "multilog", "svlogd"}

func (w *logWriters) add(by *caller) {
	p := by.process
	w.opened[p], w.first = true, cmp.Or(w.first, by.program)
	if p.Parent != nil && slices.Contains(relays, path.Base(by.program.File())) {
		w.opened[p.Parent] = true
	}
	for up := p.Parent; up != nil && !w.above[up]; up = up.Parent {
		w.above[up] = true
	}
}

// findLogWriters finds out which logs the run wrote, and by which processes.
func (a *Audit) findLogWriters(kernel *journal) {
	w := &a.writers
	w.opened, w.above, w.below = map[*model.Process]bool{}, map[*model.Process]bool{}, map[*model.Process]bool{}
	for _, l := range a.Logs {
		a.logNames[l.Path] = append(a.logNames[l.Path], l)
		if name, ok := event.Unrotated(l.Path); ok {
			a.logNames[name] = append(a.logNames[name], l)
		}
	}
	for name := range a.logNames {
		if name == event.StdoutLog || a.model.WasHanded(name, model.Write) {
			w.inherited = a.wrote(name)
		}
	}
	for e := range kernel.entries {
		if e.opensToWrite() && a.wrote(kernel.names[e.path]) {
			w.add(e.caller)
		}
	}
}

func (e *entry) opensToWrite() bool {
	opens := e.how == model.Opened || e.how == model.Created || e.how == model.MovedTo
	onHost := e.succeeded() && e.flags&event.Private == 0
	return e.action == model.Write && opens && onHost
}

// wrote notes a file that was written, and reports whether it is a log.
func (a *Audit) wrote(name string) bool {
	for _, l := range a.logNames[name] {
		l.written = true
	}
	return a.IsLog(name)
}

// attributeLogs decides which logs are the recorded program's, and drops the claims and
// gaps that are not this run's.
func (a *Audit) attributeLogs() {
	gaps, found := &a.gaps, map[string]bool{}
	for _, l := range a.Logs {
		// A log that stayed empty is nobody's; it is all that the program logged.
		hasRecords := l.hasRecords || a.GoesOn() && l.read > 0 // they are counted when it is closed
		maybeAnothers := hasRecords || l.Wildcard
		l.Claims, l.Earlier = 0, 0
		l.Foreign = a.model.Monitored() && !l.written && maybeAnothers
		a.passedOver[l.Path], found[l.Spec] = l.PassedOver(), found[l.Spec] || !l.PassedOver()
	}
	a.Claims = slices.DeleteFunc(slices.Clone(a.read), func(claim *Claim) bool {
		if a.copiedFromBefore(claim) {
			claim.Log.Earlier++
			return true
		}
		claim.Log.Claims++
		return claim.Log.PassedOver()
	})
	gaps.Drop(a.IsExcused)
	for _, l := range a.Logs {
		if !found[l.Spec] && !a.GoesOn() {
			found[l.Spec] = true
			a.gap(0, event.GapLogMissing, "the audit log %s never appeared: the recorded program wrote no file that matches it", l.Spec)
		}
	}
	a.Complete = len(a.Logs) > 0 && gaps.Whole(event.Log)
	hasNoPlace := func(g *model.Gap) bool { return g.Affects(event.Log) && !isTruncation(&g.Gap) }
	a.wholeButForLosses = len(a.Logs) > 0 && !slices.ContainsFunc(gaps.All, hasNoPlace)
	for _, l := range a.Logs {
		if l.Foreign && !gaps.Whole(event.Files) {
			a.gap(0, event.GapUnresolved, "whether the recorded program wrote %s is lost in a gap", l.Path)
		}
	}
}

// checkAgentHasLog keeps a segment from passing in which an agent ran tools, and had no log yet.
func (a *Audit) checkAgentHasLog() {
	if !a.AtSeam() || a.HasOwnLog() {
		return
	}
	for _, p := range a.kernel.programs {
		if p.Role.Kind == policy.RoleToolCall && a.isDue(p.Seq, a.afterExit(p.Process)) {
			a.gap(p.Seq, event.GapLogMissing, "the agent ran tools, and its log has not appeared")
			return
		}
	}
}

// copiedFromBefore recognises the calls that an agent copies into a new log when
// it resumes a conversation: they predate the run, in a log whose clock is right.
func (a *Audit) copiedFromBefore(claim *Claim) bool {
	predates := claim.Time < a.began().Add(-time.Second) && !claim.end.logged
	ofMonitoredAgent := claim.Log.Agent && a.model.Monitored()
	return predates && ofMonitoredAgent && a.hasRightClock(claim.Log)
}

// hasRightClock reports whether some record of a log dates from within the run.
// Only a log that has been closed says so, and any other has the benefit of the doubt.
func (a *Audit) hasRightClock(l *Log) bool { return l.Latest >= a.began() || a.GoesOn() }
