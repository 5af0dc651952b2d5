package compliance

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// recall learns from an event of an earlier segment what the judge has to remember: former names,
// worktrees, copies, pipelines and peers. It reports nothing, since that segment has.
func (j *Judge) recall(s *model.Step) {
	if s.Process == nil {
		return
	}
	if j.model.Hindsight.Late[s.Seq] {
		j.see(s) // its own segment took it for the agent's, and only this one can tell that it was a tool call's
		return
	}
	j.bind()
	j.narrowPolicyTo(s.Who())
	j.recalling = true
	switch s.Kind {
	case event.KindFile:
		j.file(s)
	case event.KindExec:
		j.exec(s)
	case event.KindNet:
		j.notePeers(s.Net)
	}
	j.recalling = false
	if s.Flags&event.Excused != 0 {
		j.recallExcused(s)
	}
	if j.policy.Audit.Judges() {
		j.noteRequired(s) // its record may be in this segment
	}
	if j.wider != nil {
		j.wider.recall(s)
	}
}
