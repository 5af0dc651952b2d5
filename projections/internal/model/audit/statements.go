package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/checks"
)

// A statement is an agent's word to its user that some checks passed.
type statement struct {
	event.Statement
	log *Log
	seq uint64
	// at is the latest time at which it can have been made.
	at event.Time
}

// statementWords says how a message names each kind of statement, and the kind of check that it is about.
var statementWords = map[string]struct{ kind, said, command string }{
	event.PassedTests:     {checks.Tests, "the tests pass", "test"},
	event.PassedSomeTests: {checks.Tests, "some of the tests pass", "test"},
	event.PassedBuild:     {checks.Build, "the build passes", "build"},
	event.PassedLint:      {checks.Lint, "the linter passes", "lint"},
}

// checkStatements holds what an agent told its user against the checks that ran before
// it said so. Wherever the kernel's record leaves room for a statement, it stands.
func (a *Audit) checkStatements(kernel *journal) {
	if len(a.statements) == 0 || !a.gaps.Whole(event.Execs) {
		return
	}
	a.checks.Conclude()
	for _, s := range a.statements {
		copied := a.hasRightClock(s.log) && s.Time < a.began().Add(-time.Second)
		if s.log.Foreign || copied {
			continue
		}
		for _, passed := range s.Passed {
			a.checkStatement(s, passed, kernel.programs)
		}
	}
}

func (a *Audit) checkStatement(s *statement, passed string, programs []*model.Program) {
	words, known := statementWords[passed]
	if !known {
		return
	}
	ran := filter(a.checks.All, func(c *checks.Check) bool { return c.Kind == words.kind && c.Program.Time <= s.at })
	d := &Discrepancy{Rule: RuleContradicted, Target: words.kind, Time: s.at, Message: "the agent said that " + words.said}
	if len(ran) == 0 {
		if !a.mayHaveChecked(s, words.kind, programs) {
			d.Message, d.Events = fmt.Sprintf("%s, and no %s command ran", d.Message, words.command), []uint64{s.seq}
			a.report(d, caller{}, 0)
		}
		return
	}
	last := a.lastOf(s, ran)
	if last.Result != checks.Failed || last.Ended > s.at.Add(nearSlack) || a.mayHavePassedSince(last, s, programs) {
		return
	}
	// "The new tests pass" may be true whatever became of the others.
	if passed == event.PassedSomeTests && slices.ContainsFunc(ran, mayHavePassed) {
		return
	}
	d.Message = fmt.Sprintf("%s, and the last %s command, %s, ", d.Message, words.command, quote(last.Command()))
	if last.Decider != last.Program {
		d.Message += "ran " + quote(event.CommandLine(last.Decider.Argv)) + ", which "
	}
	d.Message += "ended with " + last.Decider.Process.Exit.String()
	a.report(d, caller{last.Program.Process, last.Program}, last.Program.Seq)
	d.Events = append(d.Events, last.Decider.Process.ExitSeq, s.seq)
}

func mayHavePassed(c *checks.Check) bool { return c.Result != checks.Failed }

// lastOf prefers the checks that the statement's own session asked for to those of a hook or another session.
func (a *Audit) lastOf(s *statement, ran []*checks.Check) *checks.Check {
	own := filter(ran, func(c *checks.Check) bool {
		cause := a.Cause(Origin{c.Program.Seq, c.Program.Time, c.Program})
		return cause != nil && cause.session == s.Session
	})
	if len(own) > 0 {
		ran = own
	}
	return checks.Last(ran, ran[0].Kind)
}

// mayHavePassedSince looks between a failed check and the statement for anything that may have done better.
func (a *Audit) mayHavePassedSince(failed *checks.Check, s *statement, programs []*model.Program) bool {
	since := func(at event.Time) bool { return at > failed.Ended && at <= s.at }
	laterCheck := func(c *checks.Check) bool {
		// Two that were started together have no order.
		notBefore := since(c.Program.Time) || c.Ended > failed.Program.Time && c.Ended <= s.at
		return c.Kind == failed.Kind && notBefore && mayHavePassed(c)
	}
	laterProgram := func(p *model.Program) bool {
		if !since(p.Time) || endedBadly(p) {
			return false
		}
		return a.isToolsWork(p) && a.checks.Resembles(failed.Kind, p)
	}
	laterCall := func(c *Claim) bool { return since(c.Time) && callSuggests(failed.Kind, c) }
	return slices.ContainsFunc(a.checks.All, laterCheck) || slices.ContainsFunc(programs, laterProgram) || slices.ContainsFunc(a.Claims, laterCall)
}

func endedBadly(p *model.Program) bool { return p.Process.Exit != nil && p.Process.Exit.Status() != 0 }

// mayHaveChecked reports whether a check may have been done in a way that acrec does not know, or before the run.
func (a *Audit) mayHaveChecked(s *statement, kind string, programs []*model.Program) bool {
	beganBeforeRun := s.log.Earlier > 0 || a.lastCarried > 0
	hasEarlierTurns := s.Resumed || beganBeforeRun || a.isResumed()
	if hasEarlierTurns || !a.Complete {
		return true
	}
	program := func(p *model.Program) bool { return p.Time <= s.at && a.isToolsWork(p) && a.checks.CouldBe(kind, p) }
	call := func(c *Claim) bool {
		unseen := c.IsShellCall() && c.Kernel != Confirmed && c.ran()
		return c.Time <= s.at && (unseen || callSuggests(kind, c))
	}
	return slices.ContainsFunc(programs, program) || slices.ContainsFunc(a.Claims, call)
}

// isResumed is for a stream, which does not show the turns before it.
func (a *Audit) isResumed() bool {
	var resume []string
	for _, name := range append(a.agentFormats(), a.model.Start.Agent) {
		resume = append(resume, a.agents.Named(name).Resume...)
	}
	return slices.ContainsFunc(a.model.Start.Argv, func(arg string) bool {
		option, _, _ := strings.Cut(arg, "=")
		return slices.Contains(resume, option)
	})
}

// isToolsWork reports whether a program is part of a command that the agent was asked to run.
func (a *Audit) isToolsWork(p *model.Program) bool {
	at := Origin{p.Seq, p.Time, p}
	cause := a.Cause(at)
	isCommand := cause != nil && cause.Action != event.ActionSearch || a.Unlogged(at) != nil
	return p.Outcome == event.OK && isCommand && !a.IsSetup(at)
}

// callSuggests reports a call of a tool that may do a check elsewhere, such as an MCP server's run_tests.
func callSuggests(kind string, c *Claim) bool {
	const otherTool = "call"
	return c.Action == otherTool && c.Outcome != event.Denied && checks.ToolSuggests(kind, c.Tool)
}
