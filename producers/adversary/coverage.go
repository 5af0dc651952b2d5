package adversary

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/testrun"
)

// Coverage is what tests have reached of each subject, which is named by its place
// in the list. A test that checked nothing reaches nothing. The zero Coverage is ready.
type Coverage struct {
	entries map[entry]bool
}

// An entry is a line of the probes' log.
type entry struct {
	kind           string
	file, from, to int
}

// A trace is what the probes saw of one test.
type trace struct {
	checked bool
	uses    []entry
}

// judge reads an attempt's log, and marks each passed test that supports no claim as hollow.
func (c *Coverage) judge(tests []testrun.Test, log []byte) {
	traces := c.read(log)
	for i := range tests {
		t, seen := &tests[i], traces[tests[i].Name]
		if seen.checked || t.Outcome == testrun.Violated {
			for _, use := range seen.uses {
				c.entries[use] = true
			}
		}
		switch {
		case t.Outcome != testrun.Passed, len(t.Claims) == 0:
		case !seen.checked:
			t.Outcome, t.Message = testrun.Hollow, "it executed no check, so it supports no claim"
		case len(seen.uses) == 0:
			t.Outcome, t.Message = testrun.Hollow, "it executed none of the implementation, so it supports no claim"
		}
	}
}

// read keeps what a log says of the files, and returns what it says of each test.
func (c *Coverage) read(log []byte) map[string]trace {
	if c.entries == nil {
		c.entries = map[entry]bool{}
	}
	traces, test := map[string]trace{}, ""
	for line := range strings.Lines(string(log)) {
		kind, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		e, seen := entry{kind: kind}, traces[test]
		_, _ = fmt.Sscan(rest, &e.file, &e.from, &e.to) // most kinds have fewer numbers
		switch kind {
		case "test":
			test = rest
		case "check":
			traces[test] = trace{true, seen.uses}
		case "ran", "named":
			traces[test] = trace{seen.checked, append(seen.uses, e)}
		case "init", "loaded", "body", "top":
			c.entries[e] = true
		}
	}
	return traces
}

// Reached reports whether a test executed some of a file. For one that leaves nothing
// for a test to call, such as a file of constants, it is enough that it was loaded.
func (c *Coverage) Reached(file int) bool {
	isLoaded, hasUncalled := false, false
	for e := range c.entries {
		switch {
		case e.file != file:
		case e.kind == "ran":
			return true
		case e.kind == "loaded", e.kind == "init":
			isLoaded = true
		case e.kind == "body" && !c.executed(e):
			hasUncalled = true
		}
	}
	return isLoaded && !hasUncalled
}

// Missed returns the lines of a file's statements that were not executed, in order.
func (c *Coverage) Missed(file int) (lines []int) {
	const mostLines = 1 << 22 // a file has no more, whatever the log says
	missed := map[int]bool{}
	for e := range c.entries {
		isStatement := e.kind == "body" || e.kind == "top"
		if e.file == file && isStatement && !c.executed(e) {
			for line := max(e.from, 1); line <= min(e.to, mostLines); line++ {
				missed[line] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(missed))
}

func (c *Coverage) executed(statement entry) bool {
	const longest = 1 << 16
	has := func(kind string, line int) bool { return c.entries[entry{kind, statement.file, line, 0}] }
	for line := statement.from; line <= statement.to && line-statement.from < longest; line++ {
		isLoaded := statement.kind == "top" && has("loaded", line)
		if isLoaded || has("ran", line) || has("init", line) {
			return true
		}
	}
	return false
}
