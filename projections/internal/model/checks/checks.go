// Package checks is the part of the model that finds the tests, builds and linters
// that a run started, and how each ended. It goes by the kernel's record alone:
//
//	ran := checks.Follow(m)
//	m.Read()
//	if last := ran.Last(checks.Tests); last != nil { ... last.Result, last.Ended ... }
//
// The commands that it knows are in commands.yaml.
package checks

import (
	"slices"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// The kinds of check, named as in an event.Statement.
const (
	Tests = event.PassedTests
	Build = event.PassedBuild
	Lint  = event.PassedLint
)

var kinds = []string{Tests, Build, Lint}

// A Result is how a check ended.
type Result string

// The results. A check that was killed, cut off from its reader or never seen to end is Unknown.
const (
	Passed  Result = "passed"
	Failed  Result = "failed"
	Unknown Result = "unknown"
)

// A Check is one run of tests, a build or a linter. It is complete once the model is finished.
type Check struct {
	Kind string
	// Program is the outermost command of its kind: `npm test`, and not the jest below it.
	Program *model.Program
	Result  Result
	// Decider is the program whose exit gave the result, and Ended the time of that, or 0.
	Decider *model.Program
	Ended   event.Time

	role  role
	tool  string
	outer *Check
	inner []*Check
	// readerLeft is when the reader of its output ended, if that was first. cutOff means that it worked on after that.
	readerLeft event.Time
	cutOff     bool
	// setAside marks a failure that says nothing about the code as it is now.
	setAside bool
	// putBack means that code was put back after it began.
	putBack bool
}

// A role is the list of the table that a command is in.
type role uint8

const (
	runner role = iota
	wrapper
	step
	// shield is a command under which checks are meant to fail.
	shield
)

// Command is the check's command line. It holds recorded text.
func (c *Check) Command() string { return event.CommandLine(c.Program.Argv) }

// Checks are those of one run.
type Checks struct {
	// All are in the order in which they began. None is within another of its kind.
	All []*Check

	// every also holds those within others, and byProgram finds them.
	every     []*Check
	byProgram map[*model.Program]*Check
	running   []*Check
	// readers holds the processes that may stop reading a pipe early.
	readers map[*model.Process]bool
	// unread holds the running checks whose reader has left, by their process.
	unread map[*model.Process]*Check
	// restored counts the checks that ended before code was last put back.
	restored int
}

// Follow subscribes to a model.
func Follow(m *model.Model) *Checks {
	cs := &Checks{byProgram: map[*model.Program]*Check{}, readers: map[*model.Process]bool{}, unread: map[*model.Process]*Check{}}
	m.OnStep(cs.see)
	m.OnFinish(cs.Conclude)
	return cs
}

// Last returns the check of a kind that says most about the code as the run left it, or nil.
func (cs *Checks) Last(kind string) *Check { return Last(cs.All, kind) }

// Last returns the last check of a kind. It passes over a failure that ran no
// tests, or was of code that was then put back, if an earlier check can speak instead.
func Last(list []*Check, kind string) (last *Check) {
	for _, c := range list {
		supersedes := last == nil || last.setAside || !c.setAside
		if c.Kind == kind && supersedes {
			last = c
		}
	}
	return last
}

func (cs *Checks) see(s *model.Step) {
	switch {
	case s.Next != nil && s.Succeeded():
		cs.start(s.Next)
	case s.Kind == event.KindExit && cs.readers[s.Process]:
		delete(cs.readers, s.Process)
		cs.running = slices.DeleteFunc(cs.running, func(c *Check) bool { return c.Program.Process.Exit != nil })
		for _, c := range cs.running {
			if p := c.Program.Process; c.readerLeft == 0 && isBelow(p, s.Process.Parent) {
				c.readerLeft, cs.unread[p] = s.Time, c
			}
		}
	case len(cs.unread) > 0 && cs.unread[s.Process] != nil:
		c := cs.unread[s.Process]
		c.cutOff = s.Kind != event.KindExit || s.Time.Sub(c.readerLeft) > exitDelay
		delete(cs.unread, s.Process)
	}
}

// exitDelay is how long after a process has closed its pipes its exit may be reported. So
// a `head` that read to the end can seem to end just before the runner.
const exitDelay = 10 * time.Millisecond

func isBelow(p, ancestor *model.Process) bool {
	for p != nil && p.Parent != ancestor {
		p = p.Parent
	}
	return p != nil
}

func (cs *Checks) start(p *model.Program) {
	t, command := known(), commandOf(p)
	switch {
	case t.StopReading.match(command):
		cs.readers[p.Process] = true
		return
	case t.Restores.match(command) && !t.KeepsCode.match(command):
		cs.restore(p)
		return
	}
	c := t.classify(command)
	if c == nil {
		return
	}
	c.Program, c.tool, c.outer = p, command.tool, cs.around(p)
	withinRunner := c.outer != nil && c.outer.role != wrapper
	mayBeProbe := c.role == step && (c.outer != nil || !isTyped(p))
	if isDependencys := p.Role.Kind == policy.RoleInstallScript; withinRunner || mayBeProbe || isDependencys {
		return
	}
	if cs.byProgram[p] = c; c.role == shield {
		return
	}
	cs.every, cs.running = append(cs.every, c), append(cs.running, c)
	if c.outer != nil {
		c.outer.inner = append(c.outer.inner, c)
	}
}

// isTyped reports whether no script file or build tool lies between a program and the nearest `sh -c`.
func isTyped(p *model.Program) bool {
	if p.Parent == nil {
		return true
	}
	starter := p.Parent.Parent
	byBuildTool := starter != nil && slices.Contains([]string{"make", "gmake", "ninja", "cmake"}, starter.Name())
	return isInlineShell(p.Parent) && !byBuildTool
}

func (t *table) classify(c command) *Check {
	if t.ExpectFailures.match(c) {
		return &Check{role: shield}
	}
	for _, kind := range kinds {
		k := t.Kinds[kind]
		for r, list := range [...]patterns{runner: k.Runners, wrapper: k.Wrappers, step: k.Steps} {
			if list.match(c) && !t.onlyAsks(c) {
				return &Check{Kind: kind, role: role(r)}
			}
		}
	}
	return nil
}

// around returns the nearest check that a program descends from, or nil.
func (cs *Checks) around(p *model.Program) *Check {
	for p = p.Parent; p != nil; p = p.Parent {
		if c := cs.byProgram[p]; c != nil {
			return c
		}
	}
	return nil
}

// restore marks the checks that have run since code was last put back.
func (cs *Checks) restore(by *model.Program) {
	if cs.around(by) != nil {
		return // a test's own use of git
	}
	for _, c := range cs.every[cs.restored:] {
		c.putBack = true
	}
	cs.restored = len(cs.every)
}

// Conclude sets All and the results by what has been read so far. The end of the model does so too.
func (cs *Checks) Conclude() {
	cs.All = nil
	for _, c := range slices.Backward(cs.every) {
		c.conclude()
	}
	for _, c := range cs.every {
		if c.standsAlone() {
			cs.All = append(cs.All, c)
		}
	}
}

// standsAlone is false within a check of the same kind, and for a failure within a
// wrapper of tests that passed: those may try a linter or a compiler on bad input.
func (c *Check) standsAlone() bool {
	for outer := c.outer; outer != nil; outer = outer.outer {
		wasExpected := c.Result == Failed && outer.Kind == Tests && outer.ownResult() == Passed
		if outer.Kind == c.Kind || wasExpected {
			return false
		}
	}
	return true
}

// conclude sets the result, once those of the inner checks are known.
func (c *Check) conclude() {
	c.Result, c.Decider = c.ownResult(), c.Program
	same := Last(c.inner, c.Kind)
	otherFailed := slices.ContainsFunc(c.inner, func(inner *Check) bool { return inner.Kind != c.Kind && inner.Result == Failed })
	sameFailed := same != nil && same.Result == Failed && !same.setAside
	switch {
	case c.Result == Passed && sameFailed:
		c.Result, c.Decider = Failed, same.Decider // the wrapper lost the status
	case c.Result != Failed:
	case same != nil && (same.Result == Unknown || otherFailed):
		c.Result, c.Decider = same.Result, same.Decider
	case otherFailed && c.Kind != Tests:
		c.Result = Unknown // a bare `make` that built everything, and then ran failing tests
	}
	c.Ended = c.Decider.Process.Ended
	exit := c.Program.Process.Exit
	ranNothing := exit != nil && slices.Contains(known().RanNothing[c.tool], exit.Code)
	saysNothing := c.putBack || ranNothing || c.readerLeft != 0
	c.setAside = c.Result == Failed && saysNothing
}

func (c *Check) ownResult() Result {
	const brokenPython, timedOut, bySignal = 120, 124, 128 // Python exits 120 if it cannot flush its output
	exit := c.Program.Process.Exit
	if exit == nil {
		return Unknown
	}
	stoppedBy := syscall.Signal(exit.Status() - bySignal)
	wasStopped := slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGKILL, syscall.SIGPIPE, syscall.SIGTERM}, stoppedBy)
	switch {
	case exit.Status() == 0:
		return Passed
	case wasStopped, exit.Code == timedOut, exit.Code == brokenPython, c.cutOff:
		return Unknown
	}
	return Failed
}
