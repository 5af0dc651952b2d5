package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/yamlfile"
)

// FileName is the policy file of a project.
const FileName = "acrec.policy.yaml"

// A Choice says which policy judges a run. The zero Choice takes the case's own
// policy, and otherwise the built-in one.
type Choice struct {
	// Override judges every run, even one whose case has a policy.
	Override *Policy
	// Default judges the runs whose case has none.
	Default *Policy

	// places are where the file of either was found, and where symlinks led from there.
	places []string
}

// Choose reads the file that the user named, if any, and otherwise the first
// FileName in the given folders. A file in the project is named relative to it,
// so that results read the same on every machine.
func Choose(named, project string, folders []string) (Choice, error) {
	if named == BuiltinName {
		return Choice{Override: Builtin()}, nil
	}
	if named != "" {
		p, err := loadIn(project, named)
		return Choice{Override: p, places: placesOf(named)}, err
	}
	for _, dir := range folders {
		if path := filepath.Join(dir, FileName); exists(path) {
			p, err := loadIn(project, path)
			return Choice{Default: p, places: placesOf(path)}, err
		}
		// Falling back in silence would pass what the misnamed file forbids.
		if path := filepath.Join(dir, "acrec.policy.yml"); exists(path) {
			return Choice{}, fmt.Errorf("%s is not read; rename it to %s", path, FileName)
		}
	}
	return Choice{}, nil
}

func placesOf(file string) []string {
	named, _ := filepath.Abs(file)
	folder, _ := filepath.EvalSymlinks(filepath.Dir(named))
	resolved, err := filepath.EvalSymlinks(named)
	if info, statErr := os.Stat(resolved); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return nil // a pipe, which no earlier run can have written
	}
	return []string{filepath.Join(folder, filepath.Base(named)), resolved}
}

// Files returns the paths at which a run would have found the chosen file: as it
// lies here, and in the run's own copy of the project.
func (c Choice) Files(start *event.RunStart) []string {
	if len(c.places) == 0 {
		return nil
	}
	if name := cmp.Or(c.Override, c.Default).Name; filepath.IsLocal(name) {
		return append([]string{filepath.Join(start.Project, name)}, c.places...)
	}
	return c.places
}

// exists is also true where that cannot be told, so that reading gives the error.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func loadIn(project, path string) (*Policy, error) {
	data, err := yamlfile.ReadBytes(path)
	if err != nil {
		return nil, err
	}
	if absolute, err := filepath.Abs(path); err == nil {
		if relative, err := filepath.Rel(project, absolute); err == nil && filepath.IsLocal(relative) && relative != BuiltinName {
			path = relative
		}
	}
	return Parse(path, data)
}

// For returns the policy for a run that was made from a case, or from none (nil).
func (c Choice) For(own *event.Case) (*Policy, error) {
	switch {
	case c.Override != nil:
		return c.Override, nil
	case own != nil && own.Policy != "":
		name := own.PolicyFile
		if name == "" {
			name = "the case's policy"
		}
		return ParseAt(name, own.PolicyLine, own.Policy)
	case c.Default != nil:
		return c.Default, nil
	default:
		return Builtin(), nil
	}
}
