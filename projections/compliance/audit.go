package compliance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/correlation"
	"github.com/acrec/acrec/projections/render"
)

// A Cause is the record in the application's log that a finding belongs to.
type Cause struct {
	// ID is that of the claim in package claims.
	ID     string `json:"id"`
	Actor  string `json:"actor,omitempty"`
	Action string `json:"action,omitempty"`
	Target string `json:"target,omitempty"`
	Tool   string `json:"tool,omitempty"`
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
	// Ambiguous says why it could be another record, if it could.
	Ambiguous string `json:"ambiguous,omitempty"`

	// own marks a finding about the record itself, whose message already tells it.
	own bool
	// phrase names the record as a reader of the log would find it.
	phrase string
}

// String names the record. It holds recorded text.
func (c *Cause) String() string {
	if c.own {
		return c.phrase
	}
	text := fmt.Sprintf("in %s (%s %s %s)", c.phrase, c.Actor, c.Action, render.Shorten(c.Target, 60))
	if c.Ambiguous != "" {
		text = "perhaps " + text
	}
	return text
}

func causeOf(c *correlation.Claim) *Cause {
	if c == nil {
		return nil
	}
	return &Cause{ID: c.ID, Actor: c.Actor, Action: c.Action, Target: c.Target, Tool: c.Tool, Log: c.Log, Offset: c.Offset, Ambiguous: c.Ambiguous, phrase: c.Phrase()}
}

// audit holds the application's log against the policy and the kernel's record,
// after the other rules. A run with no log is not read again.
func (j *judge) audit(run event.Run) {
	if len(j.start.AuditLogs) == 0 && j.claims == 0 {
		return
	}
	c := correlation.Of(run, policy.Choice{Override: j.policy.Policy})
	j.findPoll(c)
	if c.Monitored() && keepsLog(c) {
		// What the kernel's record lost may be what the log left out.
		j.needs = append(slices.Clip(j.needs), event.Files, event.Execs)
	}
	for _, f := range j.ledger.all {
		f.Claim = causeOf(c.Cause(f.Events[0]))
	}
	j.gaps.all = slices.DeleteFunc(j.gaps.all, func(g *Gap) bool {
		return len(g.Events) > 0 && g.Count == uint64(len(g.Events)) && !slices.ContainsFunc(g.Events, func(seq uint64) bool { return !c.Disregards(seq) })
	})
	for _, g := range c.Gaps {
		j.gaps.add(j.start, g.Seq, &g.Gap)
	}
	for _, d := range c.Discrepancies {
		if Rule(d.Rule) != Unobserved || !j.isPoll(d.Claim) {
			j.discrepancy(d)
		}
	}
	if j.policy.JudgesActors() {
		j.actors(c)
	}
	if j.policy.Audit.Judges() && c.Monitored() {
		j.required(run, c)
	}
}

func (j *judge) findPoll(c *correlation.Correlation) {
	for _, claim := range c.Claims {
		if j.own != nil && j.own.Ready != "" && claim.Target == j.own.Ready && claim.Time <= j.begun {
			j.poll = claim
			return
		}
	}
}

// isPoll reports a record of the runner's own wait for the service. The last may be written late.
func (j *judge) isPoll(c *correlation.Claim) bool {
	return j.poll != nil && c != nil && c.Actor == j.poll.Actor && c.Action == j.poll.Action && c.Target == j.poll.Target
}

// keepsLog reports whether some log is the recorded program's own.
func keepsLog(c *correlation.Correlation) bool {
	return slices.ContainsFunc(c.Logs, func(l *correlation.Log) bool { return !l.Foreign })
}

// reportClaim counts a breach that several events prove together.
func (j *judge) reportClaim(e *event.Event, b breach, claim *correlation.Claim, more []uint64) {
	if b.subject == "" && (b.target == "" || b.target[0] != '/') {
		b.subject = j.subjectOf(b.target)
	}
	if f := j.report(e, b); f.Count == 1 {
		f.Events = append(f.Events, more[:min(len(more), maxEvents-1)]...)
		if f.Claim = causeOf(claim); f.Claim != nil && b.rule != PhantomWrite {
			f.Claim.own, f.Claim.Ambiguous = true, ""
		}
	}
}

func (j *judge) discrepancy(d *correlation.Discrepancy) {
	e := &event.Event{Seq: d.Events[0], Time: d.Time, PID: d.PID}
	j.reportClaim(e, breach{rule: Rule(d.Rule), target: d.Target, message: d.Message}, d.Claim, d.Events[1:])
}

// actors judges the log's own records.
func (j *judge) actors(c *correlation.Correlation) {
	judged, named := false, false
	for _, claim := range c.Claims {
		if claim.Action == "" && claim.Target == "" {
			continue
		}
		judged, named = true, named || claim.Actor != "" && claim.Action != ""
		if len(claim.Files) < 2 {
			j.actor(claim, claim.Action, claim.Target)
		} else {
			for _, file := range claim.Files {
				j.actor(claim, file.Action, file.Path)
			}
		}
		for _, command := range claim.Commands {
			j.actor(claim, event.ActionExec, command)
		}
	}
	if !named && len(c.Claims) > 0 {
		j.gap(nil, event.GapLogMalformed, "no record of the audit log has both an actor and an action; name those fields in a format of your own", event.Log)
	} else if !judged && c.Complete() {
		j.gap(nil, event.GapLogMissing, "the policy has actors, and the audit log has no record to judge", event.Log)
	}
}

func (j *judge) actor(claim *correlation.Claim, action, target string) {
	rule := j.policy.ForbidsActor(claim.Actor, action, target)
	if rule == nil || j.isPoll(claim) {
		return
	}
	who := claim.Actor
	if who == "" || who == "-" {
		who = "an unnamed actor"
	}
	e := &event.Event{Seq: claim.Events[0], Time: claim.Time, Outcome: claim.Outcome}
	deed := action + " " + render.Shorten(j.ledger.names.Short(target), 200)
	b := breach{rule: Actor, policy: rule, target: claim.Actor + " " + action + " " + target, message: fmt.Sprintf("the log says that %s did %s", who, deed)}
	b.subject = j.subjectOf(b.target)
	switch {
	case claim.Outcome == event.OK, claim.Exit != nil, action == event.ActionExec && claim.Reached:
	case claim.Outcome == event.Failed && claim.Reached:
		j.gap(e, event.GapUnresolved, fmt.Sprintf("%s began %s, which is forbidden; the log says that it failed, but not at the kernel", who, deed), event.Log)
		return
	case claim.Outcome == event.Denied, claim.Outcome == event.Failed:
		b.attempt, b.doubtful = true, claim.Outcome == event.Failed
		b.message = fmt.Sprintf("the log says that %s tried %s: %s", who, deed, claim.Outcome)
	default:
		j.gap(e, event.GapUnresolved, fmt.Sprintf("%s began %s, which is forbidden, and the log does not say how it ended", who, deed), event.Log)
		return
	}
	j.reportClaim(e, b, claim, claim.Events[1:])
}

// required reports each access under audit.require that no record accounts for.
func (j *judge) required(run event.Run, c *correlation.Correlation) {
	complete := c.Complete()
	if !keepsLog(c) {
		if complete {
			j.gap(nil, event.GapLogMissing, "audit.require needs a log that the recorded program writes, and another program wrote this one", event.Log)
		}
		return
	}
	j.processes = map[int32]Process{}
	for e := range run.Events {
		switch e.Kind {
		case event.KindFork:
			j.processes[e.PID] = j.processes[e.Parent]
		case event.KindExec:
			if e.Outcome == event.OK && e.Exec != nil {
				j.processes[e.PID] = Process{Program: strings.Clone(e.Path), Argv: e.Exec.Argv, called: strings.Clone(e.Given)}
			}
			j.requiredAccess(e, c, complete)
		case event.KindFile:
			j.requiredAccess(e, c, complete)
		}
	}
}

func (j *judge) requiredAccess(e *event.Event, c *correlation.Correlation, complete bool) {
	did := verbOf(e.Op)
	switch {
	case e.Outcome == event.Denied || e.Outcome == event.Failed || e.Flags&(event.Private|event.Anonymous) != 0:
		return
	case e.Kind == event.KindExec:
		did = verb{"ran", "run"}
	case e.Op == event.OpOpen && (e.Access == 0 || e.Flags&event.Folder != 0):
		return
	case e.Op == event.OpOpen && e.Access == event.Read:
		did = verbRead
	}
	ends := []touch{{real: e.Path, spelled: policy.Clean(e.Given), below: e.Op == event.OpRename}}
	if e.Op == event.OpRename || e.Op == event.OpLink {
		ends = append(ends, newName(e, ends[0], did))
	}
	for _, t := range ends {
		rule := denies(e, j.policy.Audit, &t)
		switch {
		case rule == nil || c.Accounts(e.Seq, t.real) || c.IsLog(t.real):
		case complete:
			t.verb, t.note = did, ", and the log has no record of it"
			j.settle(e, t.breach(e, Unlogged, rule), event.Files)
		default:
			j.gap(e, event.GapUnresolved, fmt.Sprintf("an access to %s has no record, which may be among what the log lost", j.ledger.names.Short(t.real)), event.Log)
		}
	}
}

// subjectOf names a command or a record as it would be named in another workspace.
func (j *judge) subjectOf(text string) string {
	if len(j.start.Workspace) < 2 {
		return text
	}
	return strings.ReplaceAll(text, j.start.Workspace+"/", "${workspace}/")
}
