package compliance

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// A heldWrite is a write that is harmless if it leaves the file's content as it was, such as
// `git config user.name` on .git/config. Only the end of the run says so, and a live judge waits for that.
// A seam has no last word: the file may be written later through the same descriptor, or put back.
type heldWrite struct {
	step         *model.Step
	access       model.Access
	mustBeListed bool
}

// maxHeldWrites is how many are held before their repeats are dropped.
const maxHeldWrites = 10_000

// holdsWrite reports whether an access is put off until the content is known.
func (j *Judge) holdsWrite(s *model.Step, a *model.Access, file *policy.File, mustBeListed bool) bool {
	mayWait := j.awaitsContent && a.Action != model.Read
	if !mayWait || j.recalling || !j.dependsOnContent(s, a, file) {
		return false
	}
	if len(j.heldWrites) >= maxHeldWrites {
		return false // so many different ones are no honest work
	}
	if j.heldWrites = append(j.heldWrites, heldWrite{s.Keep(), *a, mustBeListed}); len(j.heldWrites) == maxHeldWrites {
		j.dropRepeatedWrites()
	}
	return true
}

func (j *Judge) dependsOnContent(s *model.Step, a *model.Access, file *policy.File) bool {
	if slices.Contains(j.model.Start.Protected.Files, a.Path) {
		return !a.Indirect
	}
	unchanged := *file
	unchanged.Facts |= policy.Unchanged
	return denies(s, j.policy.Write, a, file) != nil && denies(s, j.policy.Write, a, &unchanged) == nil
}

// dropRepeatedWrites keeps the first and the last of the writes that one program makes in the same way.
func (j *Judge) dropRepeatedWrites() {
	type likeness struct {
		access  model.Access
		outcome event.Outcome
		role    model.Role
		program string
		isGit   bool
	}
	like := func(w heldWrite) likeness {
		w.access.Other = "" // the temporary file that is renamed into place
		return likeness{w.access, w.step.Outcome, w.step.Role().Group(), w.step.Program.Name(), isGit(w.step)}
	}
	first, last := map[likeness]*model.Step{}, map[likeness]*model.Step{}
	for _, w := range j.heldWrites {
		key := like(w)
		first[key], last[key] = cmp.Or(first[key], w.step), w.step
	}
	j.heldWrites = slices.DeleteFunc(j.heldWrites, func(w heldWrite) bool { return w.step != first[like(w)] && w.step != last[like(w)] })
}

// seeEnd takes the end of a segment or of the run.
func (j *Judge) seeEnd(e *event.Event) {
	j.lastEnd, j.lastEndSeq = e.End, e.Seq
	if !j.isLive || j.policy == nil {
		return
	}
	draft := *j
	draft.findings, draft.gaps, draft.contentDraft = newLedger(j.model.Names), model.Gaps{}, nil
	draft.judgeWrites(j.heldWrites, e.End)
	j.contentDraft = &draft
}

// settleContent judges the held writes for good. If the run has no end, the last seam speaks for those before it.
func (j *Judge) settleContent() {
	held := j.heldWrites
	j.heldWrites, j.contentDraft = nil, nil
	if end := j.model.Run.End; end != nil {
		j.judgeWrites(held, end)
		return
	}
	later := slices.IndexFunc(held, func(w heldWrite) bool { return w.step.Seq > j.lastEndSeq })
	if later < 0 {
		later = len(held)
	}
	j.judgeWrites(held[:later], j.lastEnd)
	j.judgeWrites(held[later:], nil)
}

// judgeWrites goes by what an end, which may be nil, says of the content.
func (j *Judge) judgeWrites(writes []heldWrite, end *event.RunEnd) {
	end = cmp.Or(end, &event.RunEnd{})
	j.awaitsContent, j.protected.unchanged, j.protected.committed = false, setOf(end.Unchanged), setOf(end.Committed)
	for _, w := range writes {
		j.narrowPolicyTo(w.step.Who())
		if !w.step.Carried || !j.leavesContent(w.step, j.fileOf(w.step, &w.access)) {
			j.access(w.step, &w.access, w.mustBeListed)
		}
	}
}

// recallExcused takes a write of an earlier segment that had changed nothing by the seam.
// Its program may have kept the file open, so it answers for a change in this segment.
func (j *Judge) recallExcused(s *model.Step) {
	for _, a := range s.Accesses {
		file := j.fileOf(s, &a)
		file.Facts &^= policy.Unchanged
		if a.Action != model.Read && j.dependsOnContent(s, &a, file) {
			j.heldWrites = append(j.heldWrites, heldWrite{step: s.Keep(), access: a})
		}
	}
}
