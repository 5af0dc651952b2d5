package adversary

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/testrun"
)

func (s Suite) goAttempt(random string, only []string, p *probes) (*Attempt, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, s.File.Path, s.File.Source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	tests := s.goTests(files, file)
	if s.Limit > 0 {
		tests = tests[:min(len(tests), s.Limit)]
	}
	tests = slices.DeleteFunc(tests, func(t testrun.Test) bool { return len(only) > 0 && !slices.Contains(only, t.Name) })
	canary, dir := "Test"+random, path.Dir(s.File.Path)
	tests = append(tests, testrun.Test{Name: canary, Outcome: testrun.NotRun})
	var names []string
	for _, t := range tests {
		names = append(names, t.Name)
	}
	source := s.File.Source
	if p.isOn {
		source = p.inGoTests(files, file, source)
	}
	each := p.add("each.sh", fmt.Appendf(nil, eachGoTest, strings.Join(names, " "), logName, canary))
	return &Attempt{
		Argv: []string{"go", "test", "-C", dir, "-json", "-count=1", "-vet=off", "-timeout=0", "-exec", "sh " + quoteForGo(each)},
		Env:  []string{"GOTOOLCHAIN=local"},
		// The author's own test files could bring a TestMain.
		hidden: "*_test.go",
		files:  []File{{s.File.Path, fmt.Appendf(nil, "%s\nfunc %s(t *testing.T) { t.Fail() }\n", source, canary)}},
		canary: canary,
		parse:  func(stdout []byte) []testrun.Test { return s.parseGoEvents(stdout, tests, canary) },
	}, nil
}

// eachGoTest is given the test binary. It gives each test a process of its own, so that
// what the probes log is that test's alone, even if the tests are parallel.
const eachGoTest = `for name in %s; do
	printf '\ntest %%s\n' "$name" >>"${0%%/*}/%s"
	"$@" "-test.run=^($name|%s)\$"
done
`

// goTests takes the tests and their claims from the source, so that no output can invent one.
func (s Suite) goTests(files *token.FileSet, file *ast.File) []testrun.Test {
	var tests []testrun.Test
	for _, declaration := range file.Decls {
		f, ok := declaration.(*ast.FuncDecl)
		if !ok || !isGoTest(f) {
			continue
		}
		at := files.File(f.Pos())
		t := testrun.Test{Name: f.Name.Name, Outcome: testrun.NotRun}
		t.Claims = goClaims(f.Doc.Text(), s.File.Source[at.Offset(f.Pos()):at.Offset(f.End())])
		tests = append(tests, t)
	}
	return tests
}

func isGoTest(f *ast.FuncDecl) bool {
	hasTestName := regexp.MustCompile(`^Test($|\P{Ll})`).MatchString(f.Name.Name) && f.Name.Name != "TestMain"
	return hasTestName && f.Recv == nil && f.Body != nil
}

// goClaims returns the ids that a test names in the comment above it, or with t.Attr.
func goClaims(doc string, source []byte) (claims []string) {
	comments := regexp.MustCompile(`(?im)^claims?:(.*)`).FindAllStringSubmatch(doc, -1)
	attributes := regexp.MustCompile(`\.Attr\("claim",\s*"([^"]*)"\)`).FindAllStringSubmatch(string(source), -1)
	for _, match := range append(comments, attributes...) {
		for ids := range strings.SplitSeq(match[1], ",") {
			id, _, _ := strings.Cut(strings.TrimSpace(ids), " ")
			claims = append(claims, id)
		}
	}
	return claims
}

type goEvent struct{ Action, Test, Output string }

func (s Suite) parseGoEvents(stdout []byte, declared []testrun.Test, canary string) []testrun.Test {
	running := slices.Clone(declared)
	outputs := map[string][]byte{}
	for line := range bytes.Lines(stdout) {
		var e goEvent
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		name, _, _ := strings.Cut(e.Test, "/")
		outputs[name] = append(outputs[name], e.Output...)
		if e.Action == "build-fail" {
			output := string(outputs[""])
			return []testrun.Test{{Name: s.File.Path, Outcome: testrun.Broken, ErrorType: "BuildError", Message: firstLine(output, "#"), Traceback: output}}
		}
		if e.Test == canary && e.Action == "pass" { // in any of the processes
			return []testrun.Test{{Name: canary, Outcome: testrun.Passed}}
		}
		if i := slices.IndexFunc(running, func(t testrun.Test) bool { return t.Name == name }); i >= 0 {
			e.applyTo(&running[i])
		}
	}
	for i, t := range running {
		if t.Outcome != testrun.Passed {
			s.explain(&running[i], string(outputs[t.Name]))
		}
	}
	return running
}

// applyTo takes an event of the test, or of one of its subtests.
func (e goEvent) applyTo(t *testrun.Test) {
	switch {
	case e.Action == "fail":
		t.Outcome = testrun.Violated
	case !mayChange(t.Outcome):
	case e.Action == "skip":
		t.Outcome = testrun.Skipped
	case e.Action == "run":
		t.Outcome = testrun.Unfinished
	case e.Action == "pass" && e.Test == t.Name:
		t.Outcome = testrun.Passed
	}
}

// explain blames a crash on the test, unless the code under test is on the stack that crashed.
func (s Suite) explain(t *testrun.Test, output string) {
	t.Traceback, t.Message = output, firstLine(output, "===", "---")
	if t.Outcome == testrun.Violated {
		t.ErrorType = "TestFailure"
	}
	crash := regexp.MustCompile(`(?ms)^(panic|fatal error): ([^\n]*).*?^goroutine .*?(?:\n\n|\z)`).FindStringSubmatch(output)
	if crash == nil {
		return
	}
	t.Outcome, t.ErrorType, t.Message = testrun.Broken, crash[1], crash[2]
	for _, subject := range s.Subjects {
		for _, frame := range regexp.MustCompile(`(?m)^\t(.*\.go):\d+`).FindAllStringSubmatch(crash[0], -1) {
			if strings.HasSuffix(frame[1], "/"+subject.Path) {
				t.Outcome = testrun.Violated
			}
		}
	}
}

// firstLine returns the first line that begins with none of the prefixes.
func firstLine(text string, prefixes ...string) string {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(line, p) }) {
			return line
		}
	}
	return ""
}
