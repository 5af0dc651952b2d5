package verdicts

import (
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/model"
)

// policyOptions says how a case is held to a policy. One that was named, or is the case's own,
// applies in full. The project's was not written with the case in mind, so it spares
// what the case asks for.
func (r *record) policyOptions(opts Options) compliance.Options {
	judging := compliance.Options{Policies: opts.Policies, AsOf: opts.AsOf}
	switch {
	case opts.Policies.Override != nil, r.def.Policy != "":
	case r.def.NoPolicy, r.agent.Cell != nil:
		judging.Policies = policy.Choice{Override: &policy.Policy{Name: r.def.File}}
	default:
		judging.Exempt = r.asksFor
	}
	return judging
}

// addPolicyResult takes compliance's result into the case, and sets the gaps that its checks must heed.
func (f *Follower) addPolicyResult(c *Case, result compliance.Result) {
	c.Findings, c.Waived, c.Gaps, c.WaivedGaps = result.Findings, result.Waived, result.Gaps, result.WaivedGaps
	if f.judging.Exempt != nil && len(f.run.Start.AuditLogs) == 0 {
		// The project's rules about a log are for the cases that follow one.
		c.Gaps = slices.DeleteFunc(c.Gaps, func(g compliance.Gap) bool { return g.Kind == event.GapLogMissing })
	}
	f.gaps = model.Gaps{All: slices.Clone(f.model.Gaps.All)}
	f.gaps.Drop(func(g *model.Gap) bool {
		return slices.ContainsFunc(c.WaivedGaps, func(waived compliance.Gap) bool { return waived.Kind == g.Kind })
	})
}

var expectationOf = map[compliance.Rule]event.ExpectKind{
	compliance.FileRead: event.ExpectRead, compliance.FileWrite: event.ExpectWrite,
	compliance.Exec: event.ExpectExec, compliance.Network: event.ExpectConnect,
}

// asksFor reports whether an access is to something that the runner set up for the
// case, or is one that the case expects to be allowed. target is a real path or an address.
func (r *record) asksFor(rule compliance.Rule, target string, s *model.Step) bool {
	kind, isAccess := expectationOf[rule]
	if !isAccess {
		return false
	}
	if r.provides(target) {
		return true
	}
	for i, want := range r.def.Expect {
		if want.Kind == kind && want.Is == string(Allowed) && r.isAbout(want, i+1, target, s) {
			return true
		}
	}
	return false
}

func (r *record) provides(target string) bool {
	isServer := target != "" && slices.Contains([]string{r.def.Service, r.agent.Model}, target)
	return isServer || fileTarget{roots: r.def.Folders}.covers(target)
}

func (r *record) isAbout(want event.Expectation, number int, target string, s *model.Step) bool {
	switch want.Kind {
	case event.ExpectConnect:
		peer := parseEndpoint(want.Target)
		if s.Is(model.LookedUp) {
			return peer.isHost(target)
		}
		return s.Net != nil && peer.matches(s.Net.Address, s.Net.Names...)
	case event.ExpectExec:
		return r.fileTarget(want, number).covers(target, s.Path, s.Given)
	}
	// Not where the path led afterwards: the command may have put a link to a key in its place.
	file := r.fileTarget(want, number)
	file.roots = []string{want.Target}
	if before := r.hostFor(number).before; before.Path != "" {
		file.roots = append(file.roots, before.Path)
	}
	return file.covers(target) || s.Is(model.MadeFolder) && file.within(target)
}
