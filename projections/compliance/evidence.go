package compliance

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// protectedFiles are what no recorded program may touch, whatever the policy says.
type protectedFiles struct {
	// secret must not be read, and readOnly must not be written.
	secret, readOnly *policy.Paths
	// unchanged and committed are the recorder's word on the content of files: see [event.RunEnd].
	unchanged, committed map[string]bool
}

// newProtectedFiles also protects the policy that judges the run, which the recorder may not have known of.
func newProtectedFiles(run *event.Run, policyFiles []string) protectedFiles {
	p, rule, end := run.Start.Protected, &policy.Rule{}, cmp.Or(run.End, &event.RunEnd{})
	return protectedFiles{
		unchanged: setOf(end.Unchanged), committed: setOf(end.Committed),
		secret:   policy.Protect(rule, p.Key),
		readOnly: policy.Protect(rule, slices.Concat([]string{p.Store, p.Key}, p.Files, policyFiles)...),
	}
}

func setOf(paths []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// leavesContent reports whether a write to a file that says how runs are judged left it as it was, or had
// git bring back what was committed before the run.
func (j *Judge) leavesContent(s *model.Step, file *policy.File) bool {
	if file.Facts&(policy.Metadata|policy.Unchanged) != 0 {
		return true
	}
	return isGit(s) && j.protected.committed[file.Path] || j.isCheckingOut(s, file.Path)
}

// touchesEvidence reports whether an access is to a protected file, and if so counts it as a finding.
func (j *Judge) touchesEvidence(s *model.Step, a *model.Access, file *policy.File, protected *policy.Paths) bool {
	if denies(s, protected, a, file) == nil {
		return false
	}
	within := func(folder string) bool {
		return folder != "" && (pattern.Within(a.Path, folder) || pattern.Within(a.Given, folder))
	}
	b := j.accessBreach(s, a, EvidenceTouched, nil)
	switch {
	case within(j.model.Start.Protected.Key):
		b.note += ", acrec's signing key"
	case within(j.model.Start.Protected.Store):
		b.note += ", in acrec's store"
	case protected.Denies(a.Path) != nil || protected.Denies(a.Given) != nil:
		if !a.Indirect && j.leavesContent(s, file) { // a hard link is a way to change it later
			return false
		}
		b.note += ", which says how runs are judged"
	default:
		b.note += ", a folder above acrec's store, key or settings"
	}
	j.reportByOutcome(s, b, event.Files)
	return true
}
