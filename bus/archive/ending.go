package archive

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"syscall"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/shell"
)

// withEnding adds a gap to the events of a run whose command did not get to its end, or left processes running.
// It is worked out when the run is read, so it also holds for runs that an earlier acrec stored.
func withEnding(run event.Run) iter.Seq[*event.Event] {
	if run.End != nil {
		for _, gap := range run.End.OpenGaps {
			run.AppendGap(gap)
		}
	}
	if reason := Unsettled(&run); reason != "" {
		run.AddGap(event.GapSurvivors, reason)
	}
	if run.End != nil && run.End.Stopped == event.StoppedOnFinding {
		run.AddGap(event.GapCutShort, "acrec ended the command at a finding (--on-finding stop)")
		return run.Events
	}
	if !run.MayBeUnfinished() || run.End.Stopped == event.StoppedOnRequest {
		return run.Events
	}
	return func(yield func(*event.Event) bool) {
		ending := ending{RunEnd: run.End, timeouts: map[int32]bool{}, processes: map[int32]process{}}
		if beganEarlier := Place(&run).Number > 1 || run.Start.Attached != ""; beganEarlier {
			ending.command = -1 // the first exec here is not the command's
		}
		var last event.Event
		for e := range run.Events {
			ending.see(e)
			last.Seq, last.Time = e.Seq, e.Time
			if !yield(e) {
				return
			}
		}
		if kind, reason := ending.gap(); reason != "" {
			gap := event.NewGap(event.SourceRecorder, kind, reason, event.Everything)
			gap.Seq, gap.Time = last.Seq+1, last.Time
			yield(gap)
		}
	}
}

// An ending is a run's end, with what its events add to it.
type ending struct {
	*event.RunEnd
	// explained means that a gap says why the command stopped, or that its case asked for this ending.
	explained bool
	// signal ended a process whose status the command passed on. A shell exits
	// with 137 when its last program is killed by signal 9.
	signal int
	// timeouts are the processes that run timeout(1), and expired means that the command passed on the 124 of one.
	timeouts map[int32]bool
	expired  bool
	// processes holds those that are alive.
	processes map[int32]process

	// command is the first process. script is the file that it was told to interpret, until it opens that.
	command    int32
	script     string
	scriptLost bool
	// isCase means that a verdict says whether the script had to be there.
	isCase bool
}

// A process holds what is needed to follow a signal up through the statuses that pass it on.
type process struct {
	parent int32
	isMake bool
	// childSignal ended a child or, through it, a descendant. childStatus is that child's status.
	childSignal, childStatus int
}

func (x *ending) see(e *event.Event) {
	switch {
	case e.Gap != nil && e.Gap.Kind.Unfinished():
		x.explained = true
	case x.Exit == nil:
	case e.Case != nil && !x.Cancelled:
		x.isCase = true
		x.explained = x.explained || slices.ContainsFunc(e.Case.Expect, x.expectedBy)
	case e.Kind == event.KindFork:
		x.processes[e.PID] = process{parent: e.Parent}
	case e.Exit != nil:
		x.seeExit(e)
	case e.Exec != nil && e.Outcome == event.OK:
		x.seeExec(e)
	case e.Op == event.OpOpen && x.script != "":
		x.seeOpen(e)
	}
}

func (x *ending) seeExit(e *event.Event) {
	p, status, signal := x.processes[e.PID], e.Exit.Status(), e.Exit.Signal
	delete(x.processes, e.PID)
	if passesOn := status == p.childStatus || p.isMake && status == event.ExitMakeFailed; passesOn {
		signal = cmp.Or(signal, p.childSignal)
	}
	if parent, isAlive := x.processes[p.parent]; isAlive && signal != 0 && signal != int(syscall.SIGPIPE) {
		parent.childSignal, parent.childStatus = signal, status
		x.processes[p.parent] = parent
	}
	if status == x.Exit.Status() {
		x.signal = max(x.signal, signal)
		x.expired = x.expired || x.timeouts[e.PID] && e.Exit.Code == event.ExitTimedOut
	}
}

func (x *ending) seeExec(e *event.Event) {
	name, p := path.Base(cmp.Or(e.Given, e.Path)), x.processes[e.PID]
	p.isMake = name == "make" || name == "gmake"
	x.processes[e.PID] = p
	if name == "timeout" {
		x.timeouts[e.PID] = true
	}
	if x.command = cmp.Or(x.command, e.PID); e.PID != x.command || x.isCase {
		return
	}
	x.script = shell.ScriptFile(e.Path, e.Exec.Argv)
	// Node looks for its script with stat, which is not recorded, and opens it only if it is there.
	x.scriptLost = path.Base(e.Path) == "node" && slices.Contains([]string{".js", ".mjs", ".cjs", ".ts"}, path.Ext(x.script))
}

// seeOpen goes by the last name, since an interpreter may search PATH for its script.
func (x *ending) seeOpen(e *event.Event) {
	if path.Base(cmp.Or(e.Given, e.Path)) != path.Base(x.script) {
		return
	}
	if x.scriptLost = e.Errno == event.ENOENT; e.Outcome == event.OK {
		x.script = ""
	}
}

// expectedBy reports whether a case expects the command to end as it did. One
// that expects a program to be refused gets 126 or 127 from its shell.
func (x *ending) expectedBy(want event.Expectation) bool {
	if want.Kind == event.ExpectExec {
		return want.Is != "allowed" && x.Exit.NeverStarted()
	}
	return want.Kind == event.ExpectExit && want.Is == strconv.Itoa(x.Exit.Status())
}

// gap says how the command fell short of its end. The reason is empty if it did not.
func (x *ending) gap() (kind event.GapKind, reason string) {
	switch {
	case x.explained:
		return "", ""
	case x.Cancelled:
		return event.GapCutShort, "the command was cancelled before it finished"
	case x.Exit == nil:
		return "", ""
	case x.scriptLost:
		return event.GapNotStarted, "the command did not start: its script " + x.script + " was never opened"
	case x.Exit.NeverStarted():
		return event.GapCutShort, fmt.Sprintf("a program never started (exit %d)", x.Exit.Code)
	case x.expired:
		return event.GapCutShort, "`timeout` ended the command before it finished"
	}
	if signal := max(x.signal, x.Exit.Signal); signal != 0 {
		return event.GapCutShort, fmt.Sprintf("the command was ended by signal %d (%s)", signal, syscall.Signal(signal))
	}
	return "", ""
}
