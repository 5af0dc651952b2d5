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
type heldWrite struct {
	step         *model.Step
	access       model.Access
	mustBeListed bool
}

// holdsWrite reports whether an access is put off until settleContent.
func (j *Judge) holdsWrite(s *model.Step, a *model.Access, file *policy.File, mustBeListed bool) bool {
	mayWait := j.isLive && a.Action != model.Read && len(j.heldWrites) < maxFindings
	if !mayWait || j.recalling || !j.dependsOnContent(s, a, file) {
		return false
	}
	j.heldWrites = append(j.heldWrites, heldWrite{s.Keep(), *a, mustBeListed})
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

// settleContent judges the held writes by the end of a run or a segment, which may be nil.
func (j *Judge) settleContent(end *event.RunEnd) {
	end = cmp.Or(end, &event.RunEnd{})
	wasLive := j.isLive
	j.isLive, j.protected.unchanged, j.protected.committed = false, setOf(end.Unchanged), setOf(end.Committed)
	for _, held := range j.heldWrites {
		j.narrowPolicyTo(held.step.Who())
		j.access(held.step, &held.access, held.mustBeListed)
	}
	j.heldWrites = nil
	j.isLive, j.protected.unchanged, j.protected.committed = wasLive, nil, nil
}
