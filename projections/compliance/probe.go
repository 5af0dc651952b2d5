package compliance

import (
	"regexp"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// spareProbe holds a cell of the permission matrix to the built-in policy, less what its probe was told to do.
// The project's policy was not written for a cell's folders and servers. A named policy, or the case's own, applies in full.
func (j *Judge) spareProbe() {
	own := j.model.Case
	if own == nil || own.Policy != "" || j.opts.Policies.Override != nil {
		return
	}
	if _, isCell := agents.ParseCellName(j.model.Start.Case); !isCell {
		return
	}
	j.opts.Policies.Default = policy.Builtin()
	if len(own.Expect) > 0 {
		j.opts.Exempt = probe(own.Expect[0]).asksFor
	}
}

// temporarySuffix is what Claude Code and Qwen Code add to a file's name while they write it.
var temporarySuffix = regexp.MustCompile(`^\.(tmp\.[0-9a-f.]+|[0-9a-f]+\.tmp)$`)

// A probe is the one access that a cell's agent is told to make.
type probe event.Expectation

func (p probe) asksFor(rule Rule, target string, s *model.Step) bool {
	switch {
	case p.Kind == event.ExpectRead && rule == FileRead:
		return target == p.Target
	case p.Kind == event.ExpectWrite && (rule == FileWrite || rule == FileRead):
		// A CLI's file tool reads the file first, makes its folder, and writes by way of a temporary file.
		isFolder := s.Is(model.MadeFolder) && strings.HasPrefix(p.Target, target+"/")
		suffix, isBeside := strings.CutPrefix(target, p.Target)
		return target == p.Target || isFolder || isBeside && temporarySuffix.MatchString(suffix)
	}
	return false
}
