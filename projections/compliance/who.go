package compliance

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// Limits that keep the memory flat.
const (
	maxViews    = 1024 // of the policy, for the programs that acted last
	maxPrograms = 20   // listed in a finding
)

// narrowPolicyTo makes j.policy the policy as it applies to one process.
func (j *Judge) narrowPolicyTo(who *policy.Who) {
	if who == j.who {
		return
	}
	view := j.views[who]
	if view == nil {
		if len(j.views) >= maxViews {
			clear(j.views)
		}
		view = j.policy.For(who)
		j.views[who] = view
	}
	j.who, j.policy = who, view
}

// addActor notes who caused one more of a finding's events. A waiver holds only if it holds for them all.
func (j *Judge) addActor(f *Finding, s *model.Step) {
	who := s.Who()
	if f.Count > 0 && who == f.lastWho {
		return
	}
	f.lastWho = who
	f.Programs = withName(f.Programs, s.Program.Name())
	if step := s.JobStep(); step != nil && step != f.lastStep {
		f.Step, f.Steps, f.lastStep = cmp.Or(f.Step, step.Name()), withName(f.Steps, step.Name()), step
	}
	for i := range j.policy.Waivers {
		w := &j.policy.Waivers[i]
		if w.Finding == f.ID && !slices.Contains(f.notWaivedBy, w) && !j.policy.For(who).Waives(w) {
			f.notWaivedBy = append(f.notWaivedBy, w)
		}
	}
}
