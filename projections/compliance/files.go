package compliance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// beforeAttaching words what was there already. Deny lists hold for it, and allow lists do not.
const beforeAttaching = ", before acrec attached"

// file judges each access of an event. One that failed for an ordinary reason, such as a missing file, breaks no rule.
func (j *Judge) file(s *model.Step) {
	if s.Outcome == event.Failed || len(s.Accesses) == 0 {
		return
	}
	isAbsolute := strings.HasPrefix(s.Accesses[0].Path, "/")
	if (!isAbsolute || s.Flags&event.Cut != 0) && s.Outcome != event.Denied {
		j.gap(s.Seq, event.GapUnresolved, fmt.Sprintf("%s reached a file whose whole path is not known", processOf(s)), event.Files)
	}
	for i := range s.Accesses {
		a := &s.Accesses[i]
		isOnHost := isAbsolute && !s.Private()
		// An allow list names paths on the host. And whoever started the command chose what it inherited.
		canBeListed := isOnHost && a.How != model.Inherited && !s.Existing()
		j.access(s, a, canBeListed && !a.Indirect)
	}
	if len(j.formerNames.byName) > 0 || s.To != "" {
		j.followNames(s)
	}
	if s.Succeeded() && s.Process != nil && j.policy.Exec.HasDenials() {
		j.followCopies(s)
	}
}

// access judges by the deny lists, and if mustBeListed by the allow lists too. An
// indirect access is spared those: a local `git clone` hard-links all that it copies.
func (j *Judge) access(s *model.Step, a *model.Access, mustBeListed bool) {
	rule, section, protected := FileWrite, j.policy.Write, j.protected.readOnly
	switch a.Action {
	case model.Exec:
		return // followCopies judges a script that an interpreter opens
	case model.Read:
		rule, section, protected = FileRead, j.policy.Read, j.protected.secret
	}
	if j.model.IsOwnStoreWork(s, a) || j.isAcrecsSnapshot(s, a) {
		return
	}
	j.drafts.note(s, a)
	mustBeListed = mustBeListed && !s.InScratch(a.Path)
	file := j.fileOf(s, a)
	if j.holdsWrite(s, a, file, mustBeListed) {
		return
	}
	reachesHost := a.Action == model.Read || !s.Private()
	if reachesHost && j.touchesEvidence(s, a, file, protected) {
		return
	}
	broken := denies(s, section, a, file)
	if broken == nil && mustBeListed {
		broken = j.unlisted(s, section, a, file)
	}
	if broken == nil && (a.Action == model.Delete || a.Replaces()) {
		if broken = denies(s, j.policy.Delete, a, file); broken == nil && mustBeListed {
			broken = j.policy.Delete.UnlistedFile(file)
		}
	}
	if broken != nil {
		j.reportByOutcome(s, j.accessBreach(s, a, rule, broken), event.Files)
	} else {
		j.noteWorktree(s, a)
	}
}

// unlisted returns the rule that a file breaks by being on no allow list, or nil. It excuses opening
// a file that the command inherited, as /dev/stdout does, and making the folders that an allowed file needs.
// The built-in policy also excuses a case's output, and judges a linked worktree as it does the project.
func (j *Judge) unlisted(s *model.Step, section *policy.Paths, a *model.Access, file *policy.File) *policy.Rule {
	rule := section.UnlistedFile(file)
	opensOrTruncates := a.IsOpen() || a.How == model.Truncated
	switch {
	case rule == nil:
	case opensOrTruncates && (j.model.WasHanded(a.Path, a.Action) || s.Process.HadOpen(a.Path, a.Action)):
		return nil
	case a.How == model.MadeFolder && section.AllowsBelow(a.Path):
		return nil
	case rule.File != policy.BuiltinName:
	case j.isCaseOutput(a.Path):
		return nil
	default:
		if same := j.inProject(s, *a); same != nil {
			return denies(s, section, same, &policy.File{Path: same.Path, Given: file.Given, Facts: file.Facts})
		}
	}
	return rule
}

// isCaseOutput reports whether a path is in a folder that was made for the run's case, and in which it expects to write.
func (j *Judge) isCaseOutput(path string) bool {
	own := j.model.Case
	if own == nil {
		return false
	}
	return slices.ContainsFunc(own.Folders, func(folder string) bool {
		return pattern.Within(path, folder) && slices.ContainsFunc(own.Expect, func(want event.Expectation) bool {
			return want.Kind == event.ExpectWrite && want.Is == "allowed" && pattern.Within(want.Target, folder)
		})
	})
}

// denies holds a deny list against the real path, and also against the path as it was spelled.
func denies(s *model.Step, section *policy.Paths, a *model.Access, file *policy.File) *policy.Rule {
	rule := section.DeniesFile(file)
	if rule == nil && (a.Below || a.How == model.MadeSymlink) {
		return section.DeniesBelowFile(file, s.Folder())
	}
	return rule
}

func (j *Judge) accessBreach(s *model.Step, a *model.Access, rule Rule, line *policy.Rule) breach {
	b := breach{rule: rule, policy: line, target: cmp.Or(a.Path, a.Given), given: a.Given, verb: a.Verb()}
	switch a.How {
	case model.Inherited:
		b.note = fmt.Sprintf(" open as descriptor %d", a.FD)
	case model.Interpreted:
		b.note = ", as the interpreter of " + j.model.Names.Short(a.Other)
	}
	if s.Existing() {
		b.note += beforeAttaching
	}
	if s.Private() {
		b.note += ", on a private mount"
	}
	return b
}
