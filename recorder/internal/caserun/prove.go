package caserun

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/yamlfile"
)

// A Before is a revision that had bugs, with the cases that should catch them.
type Before struct {
	// Name is the revision as the list of fixes has it.
	Name, Commit string
	Cases        []*cases.Case
}

// Befores works out what must be run to prove the fixes that file lists. It
// resolves every revision first, so that a bad one is known before anything runs.
func Befores(project, file string, fixes []cases.Fix, all []*cases.Case) ([]Before, error) {
	var befores []Before
	for _, fix := range fixes {
		linked := slices.DeleteFunc(slices.Clone(all), func(c *cases.Case) bool { return !c.Backs(fix.ID) })
		if fix.Before == "" || len(linked) == 0 {
			continue
		}
		commit, err := resolve(project, fix.Before)
		if err != nil {
			return nil, &yamlfile.Error{File: file, Line: fix.Line, Err: fmt.Errorf("%s: %w", fix.ID, err)}
		}
		i := slices.IndexFunc(befores, func(b Before) bool { return b.Commit == commit })
		if i < 0 {
			i, befores = len(befores), append(befores, Before{Name: fix.Before, Commit: commit})
		}
		fresh := slices.DeleteFunc(linked, func(c *cases.Case) bool { return slices.Contains(befores[i].Cases, c) })
		befores[i].Cases = append(befores[i].Cases, fresh...)
	}
	return befores, nil
}
