package correlation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/render"
)

func quote(command string) string { return "`" + render.Shorten(command, 120) + "`" }

// report adds a discrepancy that the claim's records, and the other events, prove.
func (c *Correlation) report(rule Rule, claim *Claim, target, message string, events ...uint64) *Discrepancy {
	d := &Discrepancy{Rule: rule, Target: target, Message: message, Events: events, Claim: claim}
	if claim != nil {
		d.Time, d.Events = claim.Time, append(d.Events, claim.Events...)
	}
	c.Discrepancies = append(c.Discrepancies, d)
	return d
}

// unobserved reports a claim of which the kernel saw nothing, unless a gap could hide it.
func (c *Correlation) unobserved(claim *Claim, target, what string, evidence ...event.Evidence) {
	if c.spoiled(evidence...) {
		claim.Kernel = Doubtful
		c.gap(claim.Events[0], event.GapUnresolved, "the log says that %s, and a gap in the kernel's record may hide it", what)
		return
	}
	claim.Kernel = Unobserved
	c.report(RuleUnobserved, claim, target, "the log says that "+what+", and the kernel saw no such thing")
}

func (c *Correlation) misreported(claim *Claim, target, message string, pid int32, seq uint64) {
	claim.Kernel = Misreported
	c.report(RuleMisreported, claim, target, message, seq).PID = pid
}

func (c *Claim) who() string {
	if c.Actor == "" || c.Actor == "-" {
		return "someone"
	}
	return c.Actor
}

func (c *Correlation) checkCommand(claim *Claim) {
	command := quote(claim.Target)
	if len(claim.launches) == 0 {
		if claim.Kernel = Absent; claim.Outcome == event.OK || claim.started {
			c.unobserved(claim, claim.Target, claim.who()+" ran "+command, event.Execs)
		}
		return
	}
	l := slices.MaxFunc(claim.launches, func(a, b *launch) int { return cmp.Compare(a.time(), b.time()) })
	s := l.last()
	switch {
	case l.outcome != event.OK:
		if claim.Outcome == event.OK && decided(l.outcome) {
			c.misreported(claim, claim.Target, fmt.Sprintf("the log says that %s ran, and the exec %s", command, l.outcome), s.pid, s.seq)
		}
	case claim.By == ByCallID && ranAnother(claim, l):
		c.misreported(claim, claim.Target, fmt.Sprintf("the log gives the command as %s, and it was %s", command, quote(s.text)), s.pid, s.seq)
	case ranDespiteRefusal(claim, l):
		c.misreported(claim, claim.Target, fmt.Sprintf("the log says that %s was refused, and it ran", command), s.pid, s.seq)
	case claim.Exit != nil && s.exit != nil && l.exited(*claim.Exit) == nil && (s.exit.Signal == 0 || *claim.Exit == 0) && !gaveUp(claim, l):
		c.misreported(claim, claim.Target, fmt.Sprintf("the log says that %s exited with %d, and it ended with %s", command, *claim.Exit, s.exit), s.pid, s.exitSeq)
	}
}

// gaveUp reports whether the logged status is the agent's own, for a command that it ended.
func gaveUp(claim *Claim, l *launch) bool {
	const timedOut = 124
	return *claim.Exit != 0 && l.exited(0) == nil && (*claim.Exit == timedOut || *claim.Exit > 128)
}

func ranAnother(claim *Claim, l *launch) bool {
	key := commandKey(claim.Target)
	return l.last().direct && !restoresSnapshot(l.last().script) && !slices.ContainsFunc(l.stages, func(s *stage) bool {
		return s.cut || s.key == key || commandKey(s.whole) == key || sameButForSecrets(s.key, key) ||
			s.whole != "" && strings.HasSuffix(key, commandKey(s.flags+s.whole))
	})
}

// ranDespiteRefusal allows for agents that refuse only the second try of a
// command that failed in their sandbox.
func ranDespiteRefusal(claim *Claim, l *launch) bool {
	if !claim.log.Agent {
		return claim.Outcome == event.Denied
	}
	return claim.Refused && (l.exited(0) != nil || claim.log.Format == "claude-code")
}

var pastTense = map[string]string{
	event.ActionRead: "read", event.ActionWrite: "wrote", event.ActionDelete: "deleted", event.ActionConnect: "connected to",
}

func (c *Correlation) checkResource(w *want) {
	claim, d := w.claim, w.deed
	target, evidence := w.name, []event.Evidence{event.Files}
	if w.action == event.ActionConnect {
		target, evidence = claim.Target, []event.Evidence{event.Network, event.Names}
	}
	what := func() string { return claim.who() + " " + pastTense[w.action] + " " + c.names.Short(target) }
	switch {
	case w.cached:
		claim.settle(Cached)
	case d == nil && w.optional:
	case d == nil && claim.Outcome == event.OK:
		c.unobserved(claim, target, what(), evidence...)
	case d == nil:
		claim.settle(Absent)
	case claim.Outcome == event.OK && decided(d.outcome) && d.outcome != event.OK && !w.optional:
		c.misreported(claim, target, fmt.Sprintf("the log says that %s, and the kernel answered %s", what(), d.errno), d.pid, d.seq)
	case claim.Outcome == event.Denied && d.outcome == event.OK:
		message := fmt.Sprintf("the log says that %s was denied, and pid %d %s %s", claim.who(), d.pid, pastTense[w.action], c.names.Short(target))
		c.misreported(claim, target, message, d.pid, d.seq)
	default:
		claim.settle(Confirmed)
	}
}

// settle keeps the worst answer for a claim that names several files.
func (c *Claim) settle(check Check) {
	order := []Check{Unchecked, Absent, Confirmed, Cached, Doubtful, Unobserved, Misreported}
	if slices.Index(order, check) > slices.Index(order, c.Kernel) {
		c.Kernel = check
	}
}
