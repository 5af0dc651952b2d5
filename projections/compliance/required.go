package compliance

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// A requiredAccess is one that audit.require says must be in the log.
type requiredAccess struct {
	access  model.Access
	origin  audit.Origin
	rule    *policy.Rule
	time    event.Time
	pid     int32
	outcome event.Outcome
	// abandoned means that no record is awaited any more.
	abandoned bool
}

// noteRequired keeps the accesses that must be logged, until the log has been read.
func (j *Judge) noteRequired(s *model.Step) {
	listsFolder := s.Is(model.Opened) && s.Folder()
	accessesHostFile := !s.Private() && !listsFolder && s.Flags&event.Existing == 0
	if s.Unsuccessful() || !accessesHostFile {
		return
	}
	// Backwards, so that an open for both reading and writing is reported as a write.
	for _, a := range slices.Backward(s.Accesses) {
		isOwnAct := !a.Indirect || a.How == model.LinkedFrom
		if !isOwnAct || a.How == model.Interpreted || s.Privilege != nil {
			continue
		}
		if rule := denies(s, j.policy.Audit, &a, j.fileOf(s, &a)); rule != nil {
			j.required = append(j.required, requiredAccess{a, audit.At(s), rule, s.Time, s.PID, s.Outcome, false})
		}
	}
}

func (j *Judge) isAccounted(r *requiredAccess) bool {
	return j.log.Accounts(r.origin, r.access.Path) || j.log.IsLog(r.access.Path)
}

// checkRequired reports each of them that no record accounts for.
func (j *Judge) checkRequired() {
	if !j.log.HasOwnLog() {
		j.checkHasNoLog()
		return
	}
	for i := range j.required {
		r := &j.required[i]
		if j.isAccounted(r) {
			continue
		}
		switch missing, cutOff := j.log.IsMissing(r.origin); {
		case !missing:
		case cutOff:
			j.doubtAccess(r, "and the recording ended before that was due")
		case !j.log.MayHaveLost(r.time):
			s := &model.Step{Event: &event.Event{Seq: r.origin.Seq, Time: r.time, PID: r.pid, Outcome: r.outcome}, Program: r.origin.Program}
			b := j.accessBreach(s, &r.access, Unlogged, r.rule)
			b.note = ", and the log has no record of it"
			j.reportByOutcome(s, b, event.Files)
		default:
			j.doubtAccess(r, "which may be among what the log lost")
		}
	}
}

func (j *Judge) doubtAccess(r *requiredAccess, why string) {
	j.gap(r.origin.Seq, event.GapUnresolved, fmt.Sprintf("an access to %s has no record, %s", j.model.Names.Short(r.access.Path), why), event.Log)
}

// checkHasNoLog is for a program that has written no log. While it runs, it may yet do so.
func (j *Judge) checkHasNoLog() {
	isMissing := func(r requiredAccess) bool {
		missing, _ := j.log.IsMissing(r.origin)
		return missing
	}
	switch {
	case !j.log.GoesOn() && j.log.Complete:
		j.gap(0, event.GapLogMissing, "audit.require needs a log that the recorded program writes, and another program wrote this one", event.Log)
	case j.log.AtSeam() && slices.ContainsFunc(j.required, isMissing):
		j.gap(0, event.GapLogMissing, "audit.require needs a log that the recorded program writes, and it has written none yet", event.Log)
	}
}

// maxUnlogged bounds the accesses for which a series awaits a late record: so many
// that are the first to their file, and as many others.
const maxUnlogged = 4096

// unaccounted returns the seqs of the required accesses that have no record. Those
// beyond the limit become gaps, as a record could no longer be matched with them.
func (j *Judge) unaccounted() (seqs []uint64) {
	files, others := map[string]bool{}, 0
	for i := range j.required {
		r := &j.required[i]
		if j.isAccounted(r) {
			continue
		}
		switch missing, _ := j.log.IsMissing(r.origin); {
		case !missing:
		case !files[r.access.Path] && len(files) < maxUnlogged:
			files[r.access.Path] = true
		case others < maxUnlogged:
			others++
		default:
			j.gap(r.origin.Seq, event.GapUnresolved, "too many accesses have no record to await one for each", event.Log)
			r.abandoned = true
			continue
		}
		seqs = append(seqs, r.origin.Seq)
	}
	j.required = slices.DeleteFunc(j.required, func(r requiredAccess) bool { return r.abandoned })
	return seqs
}
