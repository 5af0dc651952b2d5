package cases

import (
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/yamlfile"
)

// FixesFile is where a project lists its fixes, in its root folder.
const FixesFile = "acrec.fixes.yaml"

// A Fix is a bug that was fixed. Cases link to it by its ID.
type Fix struct {
	ID    string `yaml:"id"`
	Title string `yaml:"title"`
	// Before is a revision that had the bug.
	Before string `yaml:"before"`
	Line   int    `yaml:"-"`
}

type fixList struct {
	Version yamlfile.At[int]   `yaml:"version"`
	Fixes   []yamlfile.At[Fix] `yaml:"fixes"`
}

// LoadFixes reads a list of fixes. The error for a missing file matches fs.ErrNotExist.
func LoadFixes(file string) ([]Fix, error) {
	var list fixList
	if err := yamlfile.Read(file, &list); err != nil {
		return nil, err
	}
	if err := checkVersion(file, list.Version); err != nil {
		return nil, err
	}
	if len(list.Fixes) == 0 {
		return nil, yamlfile.Errorf(file, list.Version.Line, "the file lists no fixes")
	}
	fixes, lines := make([]Fix, len(list.Fixes)), map[string]int{}
	for i, entry := range list.Fixes {
		fix := entry.Value
		fix.ID, fix.Before, fix.Line = strings.TrimSpace(fix.ID), strings.TrimSpace(fix.Before), entry.Line
		if fix.ID == "" {
			return nil, yamlfile.Errorf(file, fix.Line, "the fix needs an id")
		}
		if line, ok := lines[FixKey(fix.ID)]; ok {
			return nil, yamlfile.Errorf(file, fix.Line, "the id %q is already used on line %d", fix.ID, line)
		}
		fixes[i], lines[FixKey(fix.ID)] = fix, fix.Line
	}
	return fixes, nil
}

// FixKey is the same for all spellings of a fix's id.
func FixKey(id string) string { return strings.ToUpper(strings.TrimSpace(id)) }

// Backs reports whether the case is linked to a fix.
func (c *Case) Backs(id string) bool {
	return slices.ContainsFunc(c.Fixes, func(linked string) bool { return FixKey(linked) == FixKey(id) })
}
