// Package testsource knows where projects keep their tests, and reads test files:
// which tests they hold, and what those need. It runs nothing.
package testsource

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	testFolders = []string{"test", "tests", "__tests__", "spec"}
	// dataFolders lie beside tests that are kept with the code.
	dataFolders = []string{"testdata", "test_data", "fixtures", "__fixtures__", "__snapshots__", "__mocks__"}
	testName    = regexp.MustCompile(`^(test_.*\.py|conftest\.py|.*_test\.\w+|.*\.(test|spec)\.\w+)$`)
)

// IsTestFile reports whether a file of the project is a test, or is there for tests.
func IsTestFile(file string) bool {
	isForTests := func(folder string) bool {
		return slices.Contains(testFolders, folder) || slices.Contains(dataFolders, folder)
	}
	return testName.MatchString(path.Base(file)) || slices.ContainsFunc(strings.Split(path.Dir(file), "/"), isForTests)
}

// IsDataIn reports whether a file is in one of a folder's own folders of test data.
func IsDataIn(folder, file string) bool {
	return slices.ContainsFunc(dataFolders, func(data string) bool { return strings.HasPrefix(file, path.Join(folder, data)+"/") })
}

// IsPythonTest reports whether pytest takes a file for one of tests.
func IsPythonTest(file string) bool {
	return path.Ext(file) == ".py" && path.Base(file) != "conftest.py" && testName.MatchString(path.Base(file))
}

// Tests holds the text of each test, by its name.
type Tests map[string]string

// ChangedSince returns the names of the tests that are new, or have another text.
func (t Tests) ChangedSince(before Tests) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return t[name] == before[name] })
}

var (
	pythonBlock = regexp.MustCompile(`^(\s*)(?:async +)?(def|class) +(\w+)`)
	// pythonStatement matches a line at the margin that is no part of the function above it.
	pythonStatement = regexp.MustCompile(`^(\w+ *[=:]|(import|from|if) )`)
)

// Python returns the tests of a file, named as in pytest's node ids: Class::test_a.
func Python(source string) Tests {
	tests := Tests{}
	var class, current, decorators, indent string
	for line := range strings.Lines(source) {
		text, block := strings.TrimSpace(line), pythonBlock.FindStringSubmatch(line)
		isNested := current != "" && (strings.HasPrefix(line, indent+" ") || strings.HasPrefix(line, indent+"\t"))
		switch {
		case text == "" || text[0] == '#':
		case isNested:
			tests[current] += text + "\n"
		case block != nil:
			if indent = block[1]; indent == "" {
				class = ""
			}
			current = ""
			isTest := strings.HasPrefix(block[3], "test") && !strings.Contains(decorators, "fixture")
			if block[2] == "class" && indent == "" {
				class = block[3] + "::"
			} else if isTest && (indent == "" || class != "") {
				current = class + block[3]
				tests[current] = decorators + text + "\n"
			}
			decorators = ""
		case text[0] == '@' || decorators != "":
			current, decorators = "", decorators+text+"\n"
		case pythonStatement.MatchString(line):
			current = ""
		case current != "":
			tests[current] += text + "\n"
		}
	}
	return tests
}

var (
	scriptTest = regexp.MustCompile("(?m)^\\s*(?:test|it)(?:\\.\\w+)?\\(\\s*(?:'([^'\\\\\n]+)'|\"([^\"\\\\\n]+)\"|`([^`$\\\\\n]+)`)\\s*,")
	// scriptGroup matches the start of a group, and scriptClosers the ends of those that a test is the last of.
	scriptGroup   = regexp.MustCompile(`(?m)^\s*(describe|suite)\b`)
	scriptClosers = " \t\r\n});"
)

// JavaScript returns the tests of a file that have a fixed name.
func JavaScript(source string) Tests {
	tests := Tests{}
	matches := scriptTest.FindAllStringSubmatchIndex(source, -1)
	for i, match := range matches {
		end := len(source)
		if i+1 < len(matches) {
			end = matches[i+1][0]
		}
		name := string(scriptTest.ExpandString(nil, "$1$2$3", source, match))
		body := scriptGroup.Split(source[match[1]:end], 2)[0]
		tests[name] += name + strings.TrimRight(body, scriptClosers)
	}
	return tests
}
