package compliance

import (
	"cmp"
	"fmt"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// exec judges a program and, if that is a script, also its interpreter.
func (j *Judge) exec(s *model.Step) {
	if s.Outcome == event.Failed || !j.policy.Exec.Judges() {
		return
	}
	for i := range s.Accesses {
		j.program(s, &s.Accesses[i])
	}
	if s.Succeeded() {
		j.ranCopy(s, &s.Accesses[0])
		j.startedInterpreter(s)
	}
}

func (j *Judge) program(s *model.Step, a *model.Access) {
	rule := j.policy.Exec.ForbidsProgram(j.model.Executable(a.Path, a.Given))
	if s.Existing() || rule != nil && j.isAcrecsHelper(s, a) {
		rule = cmp.Or(j.policy.Exec.Denies(a.Path), j.policy.Exec.Denies(a.Given))
	}
	if former, ok := j.formerNames.of(a.Path); ok && rule == nil {
		rule = j.policy.Exec.Denies(former.path)
	}
	pathLost := a.Path == "" && s.Flags&event.Anonymous == 0
	switch {
	case pathLost && j.policy.Exec.Denies(a.Given) == nil:
		j.gap(s.Seq, event.GapUnresolved, fmt.Sprintf("%s ran a program whose path is not known", processOf(s)), event.Execs)
	case rule != nil:
		j.reportByOutcome(s, j.accessBreach(s, a, Exec, rule), event.Execs)
	}
}
