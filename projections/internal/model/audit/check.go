package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/render"
)

func quote(command string) string { return "`" + render.Shorten(command, 120) + "`" }

// report adds a discrepancy that a claim's records prove, with a kernel's event if seq is not 0.
func (a *Audit) report(d *Discrepancy, by caller, seq uint64) *Discrepancy {
	if seq != 0 {
		d.PID, d.Program, d.Events = by.process.PID, by.program, []uint64{seq}
	}
	if d.Claim != nil {
		d.Time, d.Events = cmp.Or(d.Time, d.Claim.Time), append(d.Events, d.Claim.Events...)
	}
	a.Discrepancies = append(a.Discrepancies, d)
	return d
}

// unobserved reports a claim of which the kernel saw nothing, unless a gap could hide it.
func (a *Audit) unobserved(claim *Claim, target, what string, evidence ...event.Evidence) {
	switch {
	case a.wasUnderWay(claim):
	case claim.tooLate:
		a.doubtLateRecord(claim)
	case !a.gaps.Whole(evidence...):
		a.doubt(claim, "the log says that %s, and a gap in the kernel's record may hide it", what)
	case a.IsDue(claim):
		claim.answer(Unobserved)
		a.report(&Discrepancy{Rule: RuleUnobserved, Claim: claim, Target: target, Message: "the log says that " + what + ", and the kernel saw no such thing"}, caller{}, 0)
	}
}

// doubt marks a claim that the kernel's record can neither bear out nor refute.
func (a *Audit) doubt(claim *Claim, format string, args ...any) {
	claim.answer(Doubtful)
	a.unresolved(claim, format, args...)
}

func (a *Audit) doubtLateRecord(claim *Claim) {
	a.doubt(claim, "a record of %s came too late to be held against the kernel's; flush the log sooner, or raise audit.window", a.model.Names.Short(claim.Log.Path))
}

func (a *Audit) misreported(claim *Claim, target, message string, by caller, seq uint64) {
	if a.IsDue(claim) {
		claim.answer(Misreported)
		a.report(&Discrepancy{Rule: RuleMisreported, Claim: claim, Target: target, Message: message}, by, seq)
	}
}

// checkCommand holds a logged command against its last launch.
func (a *Audit) checkCommand(claim *Claim) {
	command := quote(claim.Target)
	if a.hasNoLaunch(claim) {
		if claim.Kernel = Absent; claim.Outcome == event.OK || claim.started {
			a.unobserved(claim, claim.Target, claim.who()+" ran "+command, event.Execs)
		} else if claim.tooLate {
			a.doubtLateRecord(claim)
		}
		return
	}
	l := slices.MaxFunc(a.launched[claim], inTime)
	last, outcome := l.last(), l.first().Outcome
	wrong := func(seq uint64, format string, args ...any) {
		a.misreported(claim, claim.Target, fmt.Sprintf(format, args...), caller{last.Process, last.Program}, seq)
	}
	failsWithNoStatus := !claim.Log.Agent && claim.Outcome == event.Failed && claim.Exit == nil
	switch claim.Reached = l.started(); {
	case !l.started():
		if claim.Outcome == event.OK && decided(outcome) {
			wrong(last.Seq, "the log says that %s ran, and the exec %s", command, outcome)
		}
	case claim.By == ByCallID && ranAnother(claim, l):
		wrong(last.Seq, "the log gives the command as %s, and it was %s", command, quote(last.text))
	case a.ranDespiteRefusal(claim, l):
		wrong(last.Seq, "the log says that %s was refused, and it ran", command)
	case exitDiffers(claim, l):
		wrong(last.Process.ExitSeq, "the log says that %s exited with %d, and it ended with %s", command, *claim.Exit, last.exit())
	case masksLeaveDoubt(claim, last):
		a.unresolved(claim, "%s logs %s, and pid %d ran %s: masking may hide a difference",
			claim.Phrase(), command, last.Process.PID, quote(last.text))
	case last.unquoted == claim.Target:
		a.doubt(claim, "the log gives a command as %s, without the quotes that would tell it from %s, which ran", command, quote(event.CommandLine(last.Argv)))
	case failsWithNoStatus && l.exited(0):
		a.doubt(claim, "the log says that %s failed, and it exited with 0", command)
	}
}

// exitDiffers reports whether the logged exit status is wrong. Any failure may stand for
// a signal, and an agent gives a status of its own to a command that it ended.
func exitDiffers(claim *Claim, l *launch) bool {
	const timedOut = 124
	exit := l.last().exit()
	switch {
	case claim.Exit == nil, exit == nil, l.exited(*claim.Exit):
		return false
	case *claim.Exit == 0:
		return true
	case exit.Signal != 0:
		return false
	}
	endedByAgent := *claim.Exit == timedOut || *claim.Exit > 128
	return l.exited(0) || !endedByAgent
}

// ranAnother reports whether a launch with the claim's id ran something else than was logged.
func ranAnother(claim *Claim, l *launch) bool {
	if !l.last().direct || l.last().preamble {
		return false
	}
	if slices.ContainsFunc(l.layers, func(at *layer) bool { return at.runs(claim, claim.Target) }) {
		return false
	}
	// A stream may log the shell too: bash -lc 'COMMAND'.
	words, _ := shell.Split(claim.Target)
	script, ok := shell.ScriptIndex(words)
	return !ok || !l.last().runs(claim, words[script])
}

// runs reports whether the layer runs this command, as far as can be told.
func (at *layer) runs(claim *Claim, command string) bool {
	key := shell.Key(command)
	if at.key == key || shell.Key(at.whole) == key {
		return !claim.fingerprint.SecretsDiffer(at.Fingerprint)
	}
	return at.Cut || at.maskedInAnotherWay(claim, command)
}

// ranDespiteRefusal allows for agents that refuse only the second try of a
// command that failed in their sandbox.
func (a *Audit) ranDespiteRefusal(claim *Claim, l *launch) bool {
	if !claim.Log.Agent {
		return claim.Outcome == event.Denied
	}
	return claim.Refused && (l.exited(0) || a.agents.ShellOf(claim.Log.Format).RefusesFirst)
}

var pastTense = map[model.Action]string{model.Read: "read", model.Write: "wrote", model.Delete: "deleted", model.Connect: "connected to"}

// checkResource holds a logged access against the entry that it was paired with.
func (a *Audit) checkResource(c *claimedAccess) {
	claim, seen := c.claim, c.entry
	target, evidence := c.resource.name, []event.Evidence{event.Files}
	if c.action == model.Connect {
		target, evidence = claim.Target, []event.Evidence{event.Network, event.Names}
	}
	did := func() string { return pastTense[c.action] + " " + a.model.Names.Short(target) }
	if seen != nil && isOK(claim.Outcome) != seen.succeeded() {
		claim.disputedUntil = max(claim.disputedUntil, seen.time.Add(a.window))
	}
	reached := seen != nil && seen.succeeded() && seen.flags&event.Folder == 0
	switch claim.Reached = claim.Reached || reached; {
	case c.cached:
		claim.answer(Cached)
	case seen == nil && claim.tooLate:
		a.doubtLateRecord(claim)
	case seen == nil && c.optional:
	case seen == nil && claim.Outcome == event.OK && a.mayBeOpenSinceLong(c):
		a.doubt(claim, "the log says that %s %s, and the program has opened too many files to tell whether it did so earlier", claim.who(), did())
	case seen == nil && claim.Outcome == event.OK:
		a.unobserved(claim, target, claim.who()+" "+did(), evidence...)
	case seen == nil:
		claim.answer(Absent)
	case claim.Outcome == event.OK && isBad(seen.outcome) && !c.optional:
		a.misreported(claim, target, fmt.Sprintf("the log says that %s %s, and the kernel answered %s", claim.who(), did(), seen.errno), *seen.caller, seen.seq)
	case claim.Outcome == event.Denied && seen.succeeded():
		a.misreported(claim, target, fmt.Sprintf("the log says that %s was denied, and pid %d %s", claim.who(), seen.process.PID, did()), *seen.caller, seen.seq)
	case claim.Outcome == event.Failed && reached && c.failsWithItsCall():
		a.checkFailure(c, target)
	default:
		claim.answer(Confirmed)
		isOneRead := c.action == model.Read && len(claim.Files) < 2 && !claim.Log.Agent
		claim.complete = isOneRead && claim.Outcome == event.OK
	}
}

// failsWithItsCall reports whether the logged failure is that of the access itself.
// A request, an agent's tool or an act on several files often fails after a good open.
func (c *claimedAccess) failsWithItsCall() bool {
	isWholeClaim := c.claim.Action == c.action.String() && len(c.claim.Files) < 2
	return isWholeClaim && !c.optional && !c.claim.Log.Agent
}

// checkFailure judges a logged failure whose call succeeded. A deletion is that one
// call. Reading, writing or a handshake can still fail later, which no monitor sees.
func (a *Audit) checkFailure(c *claimedAccess, target string) {
	claim, seen, name := c.claim, c.entry, a.model.Names.Short(target)
	if c.action == model.Delete {
		message := fmt.Sprintf("the log says that %s failed to delete %s, and pid %d deleted it", claim.who(), name, seen.process.PID)
		a.misreported(claim, target, message, *seen.caller, seen.seq)
		return
	}
	verb, did := c.action.String(), "opened it"
	if c.action == model.Connect {
		verb, did = "connect to", "connected"
	}
	a.doubt(claim, "the log says that %s failed to %s %s, yet the program %s, and what followed is not recorded", claim.who(), verb, name, did)
}
