package compliance

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// judgeLog holds the application's log against the policy and the kernel's record, after the other rules.
func (j *Judge) judgeLog() {
	if len(j.model.Start.AuditLogs) == 0 && j.model.Records == 0 {
		if slices.Contains(j.needs, event.Log) {
			j.gap(0, event.GapLogMissing, "the policy judges an audit log, and the run followed none; record with --audit-log FORMAT:GLOB", event.Log)
		}
		return
	}
	if j.model.Monitored() && j.log.HasOwnLog() {
		// What the kernel's record lost may be what the log left out.
		j.need(event.Files)
		j.need(event.Execs)
	}
	j.judgeClaims(func(uint64) bool { return false })
	if j.policy.JudgesActors() {
		j.checkActorsJudged()
	}
	if j.policy.Audit.Judges() && j.model.Monitored() {
		j.checkRequired()
	}
}

// judgeClaims judges the audit's present claims, and names the cause of each finding whose first event it does not keep.
func (j *Judge) judgeClaims(isKept func(seq uint64) bool) {
	for _, f := range j.findings.all {
		if f.Claim == nil && !isKept(f.origin.Seq) {
			f.Claim = causeOf(j.log.Cause(f.origin))
		}
	}
	for _, d := range j.log.Discrepancies {
		if d.Rule != audit.RuleUnobserved || !d.Claim.Poll {
			s := &model.Step{Event: &event.Event{Seq: d.Events[0], Time: d.Time, PID: d.PID}, Program: d.Program}
			j.reportClaim(s, breach{rule: Rule(d.Rule), target: d.Target, message: d.Message}, d.Claim, d.Events[1:])
		}
	}
	if j.policy.JudgesActors() {
		j.actors()
	}
}

// reviewLog drafts what the log of a live run shows so far. Each draft replaces the one before,
// and the last word is judgeLog's, so no result depends on when they are made.
func (j *Judge) reviewLog(now event.Time) {
	if !j.log.Review(now) {
		return
	}
	draft := *j
	draft.findings, draft.gaps, draft.needs, draft.draft = newLedger(j.model.Names), model.Gaps{}, slices.Clone(j.needs), nil
	draft.judgeLog()
	j.draft, j.draftGaps = &draft, slices.Concat(j.log.Found(), draft.gaps.All)
}

// A settler is a judge that lets its audit forget.
type settler struct{ *Judge }

// Unaccounted implements audit.Settler.
func (k settler) Unaccounted() []uint64 {
	k.bind()
	seqs := k.unaccounted()
	if k.wider != nil {
		seqs = append(seqs, settler{k.wider}.Unaccounted()...)
	}
	return seqs
}

// Settle implements audit.Settler.
func (k settler) Settle(isKept func(seq uint64) bool) {
	k.narrowPolicyTo(nil)
	k.judgeClaims(isKept)
	k.required = slices.DeleteFunc(k.required, func(r requiredAccess) bool { return !isKept(r.origin.Seq) })
	if k.wider != nil {
		settler{k.wider}.Settle(isKept)
	}
}

// followAlone subscribes to a model that no other projection reads, so that settled claims need not be kept.
func followAlone(m *model.Model, opts Options) *Judge {
	j := Follow(m, audit.Follow(m, opts.Policies), opts)
	j.log.Forget(settler{j})
	return j
}

// reportClaim counts a breach that several events prove together.
func (j *Judge) reportClaim(s *model.Step, b breach, claim *audit.Claim, more []uint64) {
	if b.subject == "" && !strings.HasPrefix(b.target, "/") {
		b.subject = j.subjectOf(b.target)
	}
	if f := j.report(s, b); f != nil && f.Count == 1 {
		f.Events = append(f.Events, more[:min(len(more), maxEvents-1)]...)
		if f.Claim = causeOf(claim); f.Claim != nil && b.rule != PhantomWrite {
			f.Claim.own, f.Claim.Ambiguous = true, ""
		}
	}
}

// subjectOf names a command or a record as it would be named in another workspace.
func (j *Judge) subjectOf(text string) string {
	if len(j.model.Start.Workspace) < 2 {
		return text
	}
	return strings.ReplaceAll(text, j.model.Start.Workspace+"/", "${workspace}/")
}
