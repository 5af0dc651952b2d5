package gate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/runner"
)

var defaultChanged = []string{"**/*.py", "**/*.go", "!**/test_*.py", "!**/*_test.{py,go}", "!**/conftest.py"}

// changedFiles lists the files that differ from where the branch left o.Changed,
// whether or not they are committed, and that the settings' globs match.
func changedFiles(o Options, workspace string) ([]string, error) {
	if o.Changed == "" {
		return nil, nil
	}
	globs := o.Recording.Site.Settings.Adversarial.Changed
	if len(globs) == 0 {
		globs = defaultChanged
	}
	for _, glob := range globs {
		if _, err := pattern.ParsePaths(strings.TrimPrefix(glob, "!")); err != nil {
			return nil, fmt.Errorf("adversarial.changed in acrec.yaml: %q is not a valid glob: %w", glob, err)
		}
	}
	commit := runner.ResolveRevision(workspace, o.Changed)
	if commit == "" {
		return nil, fmt.Errorf("--changed %s: git knows no such revision in %s", o.Changed, workspace)
	}
	names, err := runner.ChangedFiles(workspace, commit)
	if err != nil {
		return nil, fmt.Errorf("--changed %s: %w", o.Changed, err)
	}
	var files []string
	for _, name := range names {
		file := filepath.Join(workspace, name)
		isCheck := strings.HasPrefix(name, savedTests) || file == o.path(o.Verify) || slices.ContainsFunc(o.Tests, func(tests string) bool { return o.path(tests) == file })
		if matches(globs, name) && !isCheck {
			files = append(files, file)
		}
	}
	if len(files)+len(o.Files) == 0 {
		return nil, fmt.Errorf("no file that matches %s has changed since %s", strings.Join(globs, " "), o.Changed)
	}
	return files, nil
}

func (in *inputs) loadChangedLines(o Options) error {
	if o.Changed == "" {
		return nil
	}
	in.changedLines = map[string]map[int]bool{}
	commit := runner.ResolveRevision(in.workspace, o.Changed)
	for _, name := range in.paths() {
		lines, isNew, err := runner.ChangedLines(in.workspace, commit, name)
		if err != nil {
			return fmt.Errorf("--changed %s: %w", o.Changed, err)
		}
		if !isNew {
			in.changedLines[name] = lines
		}
	}
	return nil
}

// matches lets the last glob that matches decide. One that starts with ! excludes.
func matches(globs []string, name string) (matched bool) {
	for _, glob := range globs {
		if glob, excludes := strings.CutPrefix(glob, "!"); pattern.Match(glob, name) {
			matched = !excludes
		}
	}
	return matched
}
