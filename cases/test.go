package cases

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Test names tests of the project's own, which must run and pass. One of Pytest,
// Go and Run is set. Its paths are relative to the project.
type Test struct {
	// Pytest holds files, folders and node ids.
	Pytest []string `yaml:"pytest"`
	// Go is the folder of a package.
	Go string `yaml:"go"`
	// Run is a test runner, and JUnit the report that it writes, or a glob of them.
	Run   Command `yaml:"run"`
	JUnit string  `yaml:"junit"`
	// Names choose among the tests of Go or Run. In them, * stands for any text.
	Names []string `yaml:"name"`
	// Files are globs of further files that the tests need at an older revision.
	Files []string `yaml:"files"`
}

// Paths returns the files and folders that Pytest or Go names.
func (t *Test) Paths() []string {
	if t.Go != "" {
		return []string{filepath.Clean(t.Go)}
	}
	var paths []string
	for _, id := range t.Pytest {
		file, _, _ := strings.Cut(id, "::")
		paths = append(paths, filepath.Clean(file))
	}
	return paths
}

func (t *Test) validate() error {
	runners := slices.DeleteFunc([]bool{len(t.Pytest) > 0, t.Go != "", !t.Run.isEmpty()}, func(given bool) bool { return !given })
	switch {
	case len(runners) != 1:
		return errors.New("give one of pytest, go and run")
	case t.Run.isEmpty() != (t.JUnit == ""):
		return errors.New("run and junit go together: the command, and the report that it writes")
	case len(t.Pytest) > 0 && len(t.Names) > 0:
		return errors.New(`name does not go with pytest; write "FILE::NAME"`)
	case strings.HasSuffix(t.Go, "..."):
		return errors.New("go takes the folder of one package; use a matrix for several")
	case slices.Contains(slices.Concat(t.Pytest, t.Names), ""):
		return errors.New("a test's name is empty")
	}
	for _, path := range slices.Concat(t.Paths(), t.Files) {
		switch {
		case strings.HasPrefix(path, "-"):
			return fmt.Errorf("%q is no path; give options in env, as PYTEST_ADDOPTS or GOFLAGS", path)
		case !filepath.IsLocal(path) || len(namesIn(path)) > 0:
			return fmt.Errorf("%q must be a path from the project's folder, such as tests/test_a.py", path)
		}
	}
	for _, glob := range append([]string{t.JUnit}, t.Files...) {
		if err := validatePattern(glob); glob != "" && err != nil {
			return err
		}
	}
	return nil
}

func (c *Case) validateTest() error {
	if c.Test == nil {
		return nil
	}
	if err := c.Test.validate(); err != nil {
		return c.Fault("test", err)
	}
	for name := range c.Files {
		isInFolder := slices.ContainsFunc(c.Folders, func(folder string) bool { return strings.HasPrefix(name, "${"+folder+"}/") })
		if !isInFolder && !strings.HasPrefix(name, "~/") {
			return c.errorf("files", "files: a test runs in the project, where %q would stay; put it in one of the case's folders", name)
		}
	}
	return nil
}
