package compliance

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// dotenvDrafts holds the .env files that can tell an agent no secret: its file tool wrote them, or they are
// copies of an example. Any other writer, such as `sops -d > .env` or a CI step, may put secrets there.
type dotenvDrafts map[string]bool

const maxDrafts = 100

func (d *dotenvDrafts) note(s *model.Step, a *model.Access) {
	if !a.Action.Changes() || a.IsMetadata() || s.Unsuccessful() {
		return
	}
	maps.DeleteFunc(*d, func(file string, _ bool) bool { return pattern.Within(file, a.Path) })
	if !strings.HasPrefix(path.Base(a.Path), ".env") || a.Action == model.Delete || len(*d) >= maxDrafts {
		return
	}
	succeededOnHost := s.Succeeded() && !s.Private()
	if succeededOnHost && (isFileTool(s) || copiesExample(s.Program)) {
		if *d == nil {
			*d = dotenvDrafts{}
		}
		(*d)[a.Path] = true
	}
}

func (d *dotenvDrafts) isReadBack(s *model.Step, a *model.Access) bool {
	return a.Action == model.Read && (*d)[a.Path] && s.Role().Kind == policy.RoleToolCall
}

var plainCopyOptions = strings.Fields("-a -f -i -n -p -u -v -- --no-clobber --update=none")

// copiesExample reports a command such as `cp .env.example .env`.
func copiesExample(p *model.Program) bool {
	if p == nil || p.Name() != "cp" || len(p.Argv) < 3 {
		return false
	}
	names := slices.DeleteFunc(slices.Clone(p.Argv[1:]), func(arg string) bool { return slices.Contains(plainCopyOptions, arg) })
	return len(names) == 2 && pattern.Match("{,.}env*{example*,sample*,template*,dist,defaults}", path.Base(names[0]))
}
