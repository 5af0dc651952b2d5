package compliance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/internal/naming"
)

// Limits that keep the memory flat. Nothing past them passes: it is counted.
const (
	maxFindings = 10_000 // in a run, and as many blocked attempts
	maxEvents   = 20     // kept for a finding
	maxAlso     = 5
	maxTargets  = 100_000 // remembered, so as not to work out their subjects again
)

// A breach is one event's breaking of one rule.
type breach struct {
	rule   Rule
	policy *policy.Rule
	target string
	// subject is worked out from a target that is a path, if it is empty.
	subject        string
	given, address string
	// verb says what was done, in the past and after "tried to".
	verb model.Verb
	// note follows the target in the message.
	note string
	// message replaces the sentence that would be made of process, verb, target and note.
	message string
	// attempt means that it did not happen, and doubtful that it may not have been forbidden.
	attempt, doubtful bool
	// role is the actor's [model.Role.Group]. report fills it in.
	role model.Role
}

// A ledger groups a run's breaches into findings.
type ledger struct {
	names     *naming.Namer
	all       []*Finding
	bySubject map[ledgerKey]*Finding
	byTarget  map[ledgerKey]*Finding
	attempts  int
}

func newLedger(names *naming.Namer) ledger {
	return ledger{names: names, bySubject: map[ledgerKey]*Finding{}, byTarget: map[ledgerKey]*Finding{}}
}

// has reports whether the ledger has a finding like another ledger's.
func (l *ledger) has(f *Finding) bool {
	return l.bySubject[f.key] != nil
}

type ledgerKey struct {
	rule    Rule
	attempt bool
	role    model.Role
	text    string
}

// key keeps the acts of different roles apart.
func (b *breach) key(text string) ledgerKey { return ledgerKey{b.rule, b.attempt, b.role, text} }

// report counts a breach that a step proves, and returns the finding that it belongs to, or nil if it is exempt.
func (j *Judge) report(s *model.Step, b breach) *Finding {
	if j.recalling || j.opts.Exempt != nil && j.opts.Exempt(b.rule, b.target, s) {
		return nil
	}
	b.role = s.Role().Group()
	f := j.findings.byTarget[b.key(b.target)]
	if f == nil || f.withdrawn {
		f = j.findings.find(&b, func() *Finding { return j.newFinding(s, &b) })
	}
	f.doubtful, f.last = f.doubtful && b.doubtful, max(f.last, s.Time)
	if len(f.Events) > 0 && f.Events[len(f.Events)-1] == s.Seq {
		return f // both ends of one rename
	}
	j.addActor(f, s)
	f.noteSegment(&j.model.Run, s.Seq)
	if f.Count++; len(f.Events) < maxEvents {
		f.Events = append(f.Events, s.Seq)
		if s.Process != nil && s.Process.Serving != 0 {
			f.serving = append(f.serving, s.Process.Serving)
		}
	}
	if j.opts.Each != nil {
		j.opts.Each(j.model.Start, s.Seq, f)
	}
	return f
}

func (l *ledger) find(b *breach, create func() *Finding) *Finding {
	if l.full(b.attempt) {
		return l.overflow(b, create)
	}
	if b.subject == "" {
		b.subject = l.names.Path(b.target)
	}
	f := l.bySubject[b.key(b.subject)]
	switch {
	case f == nil:
		f = l.keep(b, create())
	case len(f.Also) < maxAlso && f.Target != b.target && !slices.Contains(f.Also, b.target):
		f.Also = append(f.Also, b.target)
	}
	if f.Count == 0 || len(l.byTarget) < maxTargets {
		l.byTarget[b.key(b.target)] = f
	}
	return f
}

func (l *ledger) full(attempt bool) bool {
	if attempt {
		return l.attempts >= maxFindings
	}
	return len(l.all)-l.attempts >= maxFindings
}

func (l *ledger) keep(b *breach, f *Finding) *Finding {
	l.all = append(l.all, f)
	f.key = b.key(f.Subject)
	l.bySubject[f.key] = f
	if b.attempt {
		l.attempts++
	}
	return f
}

// overflow returns the one finding for all of a rule's breaches beyond the limit.
func (l *ledger) overflow(b *breach, create func() *Finding) *Finding {
	b.subject, b.role = "(beyond the limit)", model.Role{}
	if f := l.bySubject[b.key(b.subject)]; f != nil {
		return f
	}
	f := create()
	f.overflow, f.doubtful = true, false
	f.Message = fmt.Sprintf("there are more than the %d that are listed, starting where %s", maxFindings, f.Message)
	return l.keep(b, f)
}

// withdraw takes back a finding that later events have excused. It does nothing for nil.
func (l *ledger) withdraw(f *Finding) {
	if f == nil || f.withdrawn || f.overflow {
		return
	}
	f.withdrawn = true
	l.all = slices.DeleteFunc(l.all, func(other *Finding) bool { return other == f })
	delete(l.bySubject, f.key)
	if f.key.attempt {
		l.attempts--
	}
}

func (l *ledger) sorted() []*Finding {
	slices.SortStableFunc(l.all, func(a, b *Finding) int { return cmp.Compare(a.Events[0], b.Events[0]) })
	return l.all
}

func (j *Judge) newFinding(s *model.Step, b *breach) *Finding {
	f := &Finding{
		ID: b.id(), Rule: b.rule, Case: j.model.Start.Case, Run: j.model.Run.SegmentOf(s.Seq),
		Target: b.target, Subject: b.subject, Address: b.address,
		Time: s.Time, Outcome: s.Outcome, Errno: s.Errno, Attempt: b.attempt, Process: processOf(s),
		Message: b.message, Policy: b.policy, doubtful: b.doubtful, origin: audit.At(s),
	}
	if s.Program != nil || s.Next != nil {
		f.Program, f.Role, f.RoleName = s.Program.Name(), s.Role().Kind, s.Role().Name
	}
	if b.given != b.target {
		f.Given = b.given
	}
	if f.Message == "" {
		f.Message = j.sentence(f, b)
	}
	return f
}

// id leaves the role of a plain command out, so that waivers which were written without roles still hold.
func (b *breach) id() string {
	if b.role.IsCommand() {
		return naming.FindingID(string(b.rule), b.subject)
	}
	return naming.FindingID(string(b.rule), b.subject+"\x00"+string(b.role.Kind)+"\x00"+b.role.Name)
}

func (j *Judge) sentence(f *Finding, b *breach) string {
	did := b.verb.Did
	if f.Attempt {
		did = "tried to " + b.verb.Try
	}
	line := fmt.Sprintf("%s %s %s", f.Process, did, j.model.Names.Short(f.Target))
	if f.Given != "" {
		line += " (as " + j.model.Names.Short(f.Given) + ")"
	}
	if f.Address != "" {
		line += " (" + f.Address + ")"
	}
	line += b.note
	if f.Attempt && f.Errno != 0 {
		line += ": " + f.Errno.String()
	}
	return line
}

// reportByOutcome reports a forbidden call by how it ended. One that failed for an
// ordinary reason, such as a missing file, breaks no rule.
func (j *Judge) reportByOutcome(s *model.Step, b breach, spoils event.Evidence) {
	switch s.Outcome {
	case event.OK:
		j.report(s, b)
	case event.Denied:
		b.attempt = true
		j.report(s, b)
	case event.Failed:
	default:
		if b.rule == EvidenceTouched {
			spoils = event.Everything
		}
		reason := fmt.Sprintf("%s began to %s %s, which is forbidden, and the result was never seen", processOf(s), b.verb.Try, j.model.Names.Short(b.target))
		j.gap(s.Seq, event.GapUnresolved, reason, spoils)
	}
}
