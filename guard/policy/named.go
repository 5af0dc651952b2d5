package policy

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// IsProgram returns the test that a deny's `by` makes of a process, for a pattern that stands in no policy.
func IsProgram(p pattern.Path, run *event.RunStart) func(*Who) bool {
	var bound programPattern
	if p.Bare {
		bound = new(Bound).bindProgram(p, false)
	} else if glob, ok := p.Bind(run); ok {
		bound.paths = pattern.Globs{glob}
	}
	return bound.matchProcess
}
