package caserun

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/caserun/internal/testsource"
)

// TestFiles holds, for each case with a test, the files of today's project that
// make up that test: its source and its data.
type TestFiles map[*cases.Case]testFiles

type testFiles struct {
	// names are relative to the project.
	names  []string
	digest string
}

// FindTestFiles is called before any test runs, since one may leave files behind.
func FindTestFiles(project string, all []*cases.Case) TestFiles {
	found := TestFiles{}
	var listed []string
	digests := map[string]string{}
	for _, c := range all {
		if c.Test == nil {
			continue
		}
		if listed == nil {
			listed = projectFiles(project)
		}
		names := slices.DeleteFunc(slices.Clone(listed), func(file string) bool { return !belongsTo(c.Test, file) })
		names = append(names, namedFiles(project, c.Test.Files)...)
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		var parts []string
		if c.Test.Go != "" {
			parts = append(parts, goDefinition(project, c.Test, names))
		}
		for _, name := range names {
			if isAnotherTest(c.Test, name) {
				continue
			}
			if digests[name] == "" {
				digests[name] = cases.DigestFile(os.DirFS(project), name)
			}
			parts = append(parts, name, digests[name])
		}
		found[c] = testFiles{names, cases.Digest(parts...)}
	}
	return found
}

// isAnotherTest reports whether a file can change without the case counting as edited.
func isAnotherTest(test *cases.Test, file string) bool {
	isNamed := slices.ContainsFunc(test.Paths(), func(named string) bool { return named == "." || pattern.Within(file, named) })
	isOtherPytest := len(test.Pytest) > 0 && testsource.IsPythonTest(file) && !isNamed
	return isGoTest(file) || isOtherPytest
}

// goDefinition is empty for tests that cannot be read, which will not build either.
func goDefinition(project string, test *cases.Test, names []string) string {
	parsed, err := parseGoTests(project, test, names)
	if err != nil {
		return ""
	}
	return parsed.Text(test.Names)
}

// parseGoTests reads those of a test's files that are its package's own.
func parseGoTests(project string, test *cases.Test, names []string) (_ *testsource.GoPackage, err error) {
	sources := map[string][]byte{}
	for _, name := range names {
		if isGoTest(name) && path.Dir(name) == test.Paths()[0] {
			if sources[name], err = os.ReadFile(filepath.Join(project, name)); err != nil {
				return nil, err
			}
		}
	}
	return testsource.ParseGo(sources)
}

// names returns the files of all the cases.
func (t TestFiles) names(all []*cases.Case) []string {
	names := map[string]bool{}
	for _, c := range all {
		for _, name := range t[c].names {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// projectFiles lists the files that git does not ignore or, outside git, all that are no tool's own.
func projectFiles(project string) []string {
	listed, err := git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return filesBeneath(project, ".")
	}
	return slices.DeleteFunc(strings.Split(listed, "\x00"), func(file string) bool {
		info, err := os.Lstat(filepath.Join(project, file))
		return err != nil || info.IsDir() || cases.InClutter(file)
	})
}

func filesBeneath(project, folder string) (files []string) {
	_ = fs.WalkDir(os.DirFS(project), folder, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // a test cannot read it either
		case cases.InClutter(file) && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir():
			files = append(files, file)
		}
		return nil
	})
	return files
}

// namedFiles returns what a test's files key matches, whether or not git ignores it.
func namedFiles(project string, globs []string) (files []string) {
	for _, glob := range globs {
		glob = path.Clean(glob)
		folder, _ := cases.SplitPattern(glob)
		for _, file := range filesBeneath(project, path.Clean(folder)) {
			if pattern.Match(glob, file) || pattern.Match(glob+"/**", file) {
				files = append(files, file)
			}
		}
	}
	return files
}

func belongsTo(test *cases.Test, file string) bool {
	if test.Go == "" {
		isNamed := slices.Contains(test.Paths(), file) && path.Ext(file) != ""
		return isNamed || testsource.IsTestFile(file) && !isGoTest(file)
	}
	folder := test.Paths()[0]
	isPackageTest := isGoTest(file) && path.Dir(file) == folder
	return isPackageTest || testsource.IsDataIn(folder, file) || testsource.IsDataIn(".", file)
}

func isGoTest(file string) bool { return strings.HasSuffix(file, "_test.go") }
