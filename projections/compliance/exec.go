package compliance

import (
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
)

// exec judges a script and also its interpreter.
func (j *judge) exec(e *event.Event) {
	if e.Outcome == event.Failed {
		return
	}
	var detail event.Exec
	if e.Exec != nil {
		detail = *e.Exec
	}
	if j.policy.Exec.Judges() {
		j.program(e, policy.Clean(e.Path), policy.Clean(e.Given), "")
		if detail.Interpreter != "" {
			j.program(e, policy.Clean(detail.Interpreter), "", ", as the interpreter of "+j.ledger.names.Short(e.Path))
		}
	}
	if e.Outcome == event.OK {
		j.processes[e.PID] = Process{Program: strings.Clone(e.Path), Argv: detail.Argv, called: strings.Clone(e.Given)}
	}
}

func (j *judge) program(e *event.Event, resolved, spelled, note string) {
	rule := j.policy.Exec.Forbids(resolved, spelled)
	if from, ok := j.origins.of(resolved); ok && rule == nil {
		rule = j.policy.Exec.Denies(from.path)
	}
	t := touch{real: resolved, spelled: spelled, verb: verb{"ran", "run"}, note: note}
	switch {
	case resolved == "" && e.Flags&event.Anonymous == 0 && j.policy.Exec.Denies(spelled) == nil:
		j.gap(e, event.GapUnresolved, fmt.Sprintf("%s ran a program whose path is not known", j.process(e.PID)), event.Execs)
	case rule != nil:
		j.settle(e, t.breach(e, Exec, rule), event.Execs)
	}
}

func (j *judge) privilege(e *event.Event) {
	p := e.Privilege
	if p == nil || j.policy.Privilege == nil {
		return
	}
	b := breach{rule: Privilege, policy: j.policy.Privilege, verb: verb{"gained privilege by", "gain privilege by"}}
	b.target = strings.TrimSpace(p.Call + " " + p.Args)
	b.subject = b.target
	if e.Path != "" {
		b.target, b.subject = b.target+" "+e.Path, b.target+" "+j.ledger.names.Path(e.Path)
	}
	switch {
	case p.Gain && e.Outcome == event.Unknown && p.Call == "execve":
		reason := fmt.Sprintf("%s would have gained %s, and the monitor kept it from that; record with --monitor ebpf to see what it does", e.Path, p.Args)
		j.gap(e, event.GapUnresolved, reason, event.Privileges)
	case p.Gain:
		j.settle(e, b, event.Privileges)
	case j.start.Sandbox != "" && e.Op == event.OpSetID && refused(e) && (p.Args == "uid 0" || p.Args == "gid 0"):
		// Nothing is a gain inside the sandbox's user namespace, but the same call outside would be.
		b.attempt = true
		j.report(e, b)
	}
}
