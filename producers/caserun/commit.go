package caserun

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/producers/caserun/internal/testsource"
	"github.com/acrec/acrec/producers/runner"
)

// A Commit is one that fixed a bug.
type Commit struct {
	ID, Parent, Subject string

	project string
	// changed are the test files that it added or changed, and that are still there.
	changed []string
}

// ReadCommit describes a commit. A merge is held against its first parent.
func ReadCommit(project, revision string) (*Commit, error) {
	id, err := Resolve(project, revision)
	if err != nil {
		return nil, err
	}
	c := &Commit{ID: id, Parent: runner.ResolveRevision(project, id+"^"), project: project}
	if c.Parent == "" {
		return nil, fmt.Errorf("%s has no parent here, so nothing had the bug; in a shallow clone, run `git fetch --unshallow`", revision)
	}
	if c.Subject, err = git(project, "log", "-1", "--no-show-signature", "--format=%s", id); err != nil {
		return nil, err
	}
	changed, err := git(project, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", c.Parent, id)
	c.changed = slices.DeleteFunc(strings.Split(changed, "\x00"), func(file string) bool {
		return !testsource.IsTestFile(file) || !exists(filepath.Join(project, file))
	})
	return c, err
}

// text is empty for a file that the revision lacks.
func (c *Commit) text(revision, file string) string {
	text, _ := git(c.project, "cat-file", "blob", revision+":"+file)
	return text
}

func (c *Commit) today(file string) string {
	text, _ := os.ReadFile(filepath.Join(c.project, file)) // then it has no tests
	return string(text)
}

// Tests returns the tests that the commit added or changed: one entry for each Go package, one for
// pytest, and one for any other runner. own holds that runner's Run and JUnit, if the user gave them.
func (c *Commit) Tests(own cases.Test) ([]cases.Test, error) {
	if own.JUnit != "" {
		own.Names, own.Files = c.scriptNames(), c.changed
		return []cases.Test{own}, nil
	}
	tests := c.goTests()
	if ids := c.pytestIDs(); len(ids) > 0 {
		tests = append(tests, cases.Test{Pytest: ids})
	}
	if files := c.scripts(); len(files) > 0 {
		test, err := c.scriptTest(files)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if len(tests) == 0 {
		return nil, fmt.Errorf("%.12s adds or changes no test of pytest, Go, vitest or node:test that is still there; "+
			"for another runner give --run and --junit, or write the case by hand", c.ID)
	}
	return tests, nil
}

// changedTests returns those of a file's tests that the commit changed, and that it still has.
func (c *Commit) changedTests(file string, read func(string) testsource.Tests) []string {
	return stillIn(read(c.today(file)), read(c.text(c.ID, file)).ChangedSince(read(c.text(c.Parent, file))))
}

func stillIn(today testsource.Tests, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return today[name] == "" })
}

func (c *Commit) pytestIDs() (ids []string) {
	for _, file := range c.changed {
		if !testsource.IsPythonTest(file) {
			continue
		}
		names := c.changedTests(file, testsource.Python)
		for _, name := range names {
			ids = append(ids, file+"::"+name)
		}
		// What changed is then a table or a helper, which any of its tests may use.
		if len(names) == 0 && len(testsource.Python(c.today(file))) > 0 {
			ids = append(ids, file)
		}
	}
	return ids
}

func (c *Commit) goTests() (tests []cases.Test) {
	// A package is listed with true if its data changed.
	packages := map[string]bool{}
	for _, file := range c.changed {
		if folder, _, isData := strings.Cut("./"+file, "/testdata/"); isData {
			packages[path.Clean(folder)] = true
		} else if isGoTest(file) && !packages[path.Dir(file)] {
			packages[path.Dir(file)] = false
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(packages)) {
		today := c.goPackage("HEAD", folder)
		names := stillIn(today, c.goPackage(c.ID, folder).ChangedSince(c.goPackage(c.Parent, folder)))
		if len(names) > 0 || packages[folder] && len(today) > 0 {
			tests = append(tests, cases.Test{Go: strings.TrimSuffix("./"+folder, "/."), Names: names})
		}
	}
	return tests
}

// goPackage is empty for a package that a revision lacks, or that cannot be parsed.
func (c *Commit) goPackage(revision, folder string) testsource.Tests {
	listed, _ := git(c.project, "ls-tree", "-z", "--name-only", revision, folder+"/")
	sources := map[string][]byte{}
	for file := range strings.SplitSeq(listed, "\x00") {
		if isGoTest(file) {
			sources[file] = []byte(c.text(revision, file))
		}
	}
	parsed, err := testsource.ParseGo(sources)
	if err != nil {
		return nil
	}
	return parsed.Tests()
}

var scriptExtensions = []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx"}

func (c *Commit) scripts() []string {
	return slices.DeleteFunc(slices.Clone(c.changed), func(file string) bool {
		return !slices.Contains(scriptExtensions, path.Ext(file)) || len(testsource.JavaScript(c.today(file))) == 0
	})
}

func (c *Commit) scriptNames() (names []string) {
	for _, file := range c.scripts() {
		names = append(names, c.changedTests(file, testsource.JavaScript)...)
	}
	return names
}

const scriptReport = "acrec-junit.xml"

// scriptRunners are known by a word in a test file or in package.json.
var scriptRunners = []struct {
	sign string
	argv []string
}{
	{"node:test", []string{"node", "--test", "--test-reporter=junit", "--test-reporter-destination=" + scriptReport}},
	{"vitest", []string{"node_modules/.bin/vitest", "run", "--reporter=junit", "--outputFile=" + scriptReport}},
}

func (c *Commit) scriptTest(files []string) (cases.Test, error) {
	for _, file := range []string{files[0], "package.json"} {
		for _, known := range scriptRunners {
			if strings.Contains(c.today(file), known.sign) {
				return cases.Test{Run: cases.Command{Argv: slices.Concat(known.argv, files)}, JUnit: scriptReport, Names: c.scriptNames()}, nil
			}
		}
	}
	return cases.Test{}, fmt.Errorf("acrec cannot tell what runs %s; give --run with a command that writes JUnit XML, and --junit with its file", files[0])
}
