// Package testreport reads what test runners report, and tells a test that caught
// something from one that is itself at fault. It runs nothing.
package testreport

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/testrun"
)

// A Result is what became of one test.
type Result struct {
	Name    string
	Outcome testrun.Outcome
	Message string
}

// IsCode reports whether a file that a stack trace names is the project's own code,
// and not a test or a dependency.
type IsCode func(file string) bool

// frame matches a place in a stack trace: "lib.py:1: in f", "at f (lib.js:1:2)", or `File "app.py", line 1`.
var frame = regexp.MustCompile(`(?m)^[ \t]*(?:at [^\n(]*\(|at (?:async )?|❯ (?:\S+ )?|File ")?(?:file://)?([^\s():"][^\n():"]*\.\w+)(?::|", line )\d+`)

func (isCode IsCode) appearsIn(trace string) bool {
	return slices.ContainsFunc(frame.FindAllStringSubmatch(trace, -1), func(match []string) bool {
		fromURL, _ := url.PathUnescape(match[1]) // empty if it is none
		return isCode(match[1]) || isCode(fromURL)
	})
}

// choose keeps the results that any of the names is about, and adds one for each
// name that has none. With no names it keeps all. whyMissing may be empty.
func choose(all []Result, names []string, isAbout func(name string, i int) bool, whyMissing string) []Result {
	if len(names) == 0 {
		names, isAbout = []string{"*"}, func(string, int) bool { return true }
	}
	var chosen []Result
	found := map[string]bool{}
	for i, result := range all {
		about := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isAbout(name, i) })
		for _, name := range about {
			found[name] = true
		}
		if len(about) > 0 {
			chosen = append(chosen, result)
		}
	}
	for _, name := range names {
		if !found[name] {
			chosen = append(chosen, Result{name, testrun.NotRun, cmp.Or(whyMissing, "the runner reported no such test")})
		}
	}
	return chosen
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
