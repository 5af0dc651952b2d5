package learn

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/activity"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/internal/wording"
)

// A section is what one key of the policy, such as files.read, allows.
type section struct {
	// anyone holds the sets that every role may use.
	anyone list
	byRole map[model.Role]*list
	// exceptions lift built-in denials.
	exceptions []*exception
}

func (s *section) of(role model.Role) *list {
	if s.byRole == nil {
		s.byRole = map[model.Role]*list{}
	}
	if s.byRole[role] == nil {
		s.byRole[role] = new(list)
	}
	return s.byRole[role]
}

func (s *section) roles() []model.Role {
	roles := slices.SortedFunc(maps.Keys(s.byRole), activity.CompareRoles)
	slices.Reverse(roles)
	return roles
}

// A list is what one role is allowed.
type list struct {
	// patterns are final, each with its remark.
	patterns map[string]string
	// foldable subjects may be widened to their folder, and exact ones may not.
	foldable, exact []string
}

// put reports whether the pattern is new.
func (l *list) put(pattern, remark string) bool {
	if _, known := l.patterns[pattern]; known || pattern == "" {
		return false
	}
	if l.patterns == nil {
		l.patterns = map[string]string{}
	}
	l.patterns[pattern] = cmp.Or(remark, remarks[pattern])
	return true
}

// all returns the list's patterns, without the subjects that lie in a folder which it allows whole.
func (l *list) all(closed func(folder string) bool) []string {
	isCovered := func(subject string) bool {
		for ; strings.Contains(subject[1:], "/"); subject = path.Dir(subject) {
			if _, whole := l.patterns[naming.Pattern(subject)+"/**"]; whole {
				return true
			}
		}
		return false
	}
	always := func(string) bool { return true }
	return slices.Concat(slices.Sorted(maps.Keys(l.patterns)),
		fold(slices.DeleteFunc(slices.Clone(l.exact), isCovered), always), fold(slices.DeleteFunc(slices.Clone(l.foldable), isCovered), closed))
}

// An exception lets some programs in one role do one thing that the built-in policy denies.
type exception struct {
	role    model.Role
	pattern string
	by      []string
	// reason is what the run did.
	reason string
	// round is the one in which it was made.
	round int
}

// except reports whether it changed anything. If a finding comes back, its programs'
// names did not match, as that of a script which the run wrote does not, and the role must do.
func (s *section) except(role model.Role, text string, f *compliance.Finding, round int) bool {
	i := slices.IndexFunc(s.exceptions, func(e *exception) bool { return e.role == role && e.pattern == text })
	if i < 0 {
		i, s.exceptions = len(s.exceptions), append(s.exceptions, &exception{role: role, pattern: text, reason: f.Message, round: round})
	}
	e := s.exceptions[i]
	if e.round < round {
		hadPrograms := e.by != nil
		e.by = nil
		return hadPrograms
	}
	names := slices.DeleteFunc(slices.Concat(e.by, f.Programs), func(name string) bool { return !naming.IsPlainName(name) })
	e.by = wording.Distinct(names)
	return true
}
