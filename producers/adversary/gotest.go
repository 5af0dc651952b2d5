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
)

func (s Suite) goAttempt(random string, only []string) (*Attempt, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, s.File.Path, s.File.Source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	tests := s.goTests(files, file)
	if s.Limit > 0 {
		tests = tests[:min(len(tests), s.Limit)]
	}
	tests = slices.DeleteFunc(tests, func(t Test) bool { return len(only) > 0 && !slices.Contains(only, t.Name) })
	canary, dir := "Test"+random, path.Dir(s.File.Path)
	tests = append(tests, Test{Name: canary, Outcome: NotRun})
	var names []string
	for _, t := range tests {
		names = append(names, t.Name)
	}
	return &Attempt{
		Argv: []string{"go", "test", "-C", dir, "-json", "-count=1", "-vet=off", "-timeout=0", "-run", "^(" + strings.Join(names, "|") + ")$"},
		Env:  []string{"GOTOOLCHAIN=local"},
		// The author's own test files could bring a TestMain.
		hidden: "*_test.go",
		files:  []File{{s.File.Path, fmt.Appendf(nil, "%s\nfunc %s(t *testing.T) { t.Fail() }\n", s.File.Source, canary)}},
		canary: canary,
		parse:  func(stdout []byte) []Test { return s.parseGoEvents(stdout, tests) },
	}, nil
}

// goTests takes the tests and their claims from the source, so that no output can invent one.
func (s Suite) goTests(files *token.FileSet, file *ast.File) []Test {
	comment := regexp.MustCompile(`(?im)^claims?:(.*)`)
	attribute := regexp.MustCompile(`\.Attr\("claim",\s*"([^"]*)"\)`)
	isTest := regexp.MustCompile(`^Test($|\P{Ll})`)
	var tests []Test
	for _, declaration := range file.Decls {
		f, ok := declaration.(*ast.FuncDecl)
		if !ok || f.Recv != nil || !isTest.MatchString(f.Name.Name) || f.Name.Name == "TestMain" {
			continue
		}
		t := Test{Name: f.Name.Name, Outcome: NotRun}
		body := string(s.File.Source[files.File(f.Pos()).Offset(f.Pos()):files.File(f.Pos()).Offset(f.End())])
		for _, match := range append(comment.FindAllStringSubmatch(f.Doc.Text(), -1), attribute.FindAllStringSubmatch(body, -1)...) {
			for ids := range strings.SplitSeq(match[1], ",") {
				id, _, _ := strings.Cut(strings.TrimSpace(ids), " ")
				t.Claims = append(t.Claims, id)
			}
		}
		tests = append(tests, t)
	}
	return tests
}

type goEvent struct{ Action, Test, Output string }

func (s Suite) parseGoEvents(stdout []byte, declared []Test) []Test {
	tests := slices.Clone(declared)
	outputs := map[string][]byte{}
	for line := range bytes.Lines(stdout) {
		var e goEvent
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		name, _, isSubtest := strings.Cut(e.Test, "/")
		outputs[name] = append(outputs[name], e.Output...)
		if e.Action == "build-fail" {
			output := string(outputs[""])
			return []Test{{Name: s.File.Path, Outcome: Broken, ErrorType: "BuildError", Message: firstLine(output, "#"), Traceback: output}}
		}
		if i := slices.IndexFunc(tests, func(t Test) bool { return t.Name == name }); i >= 0 {
			tests[i].hear(e.Action, isSubtest)
		}
	}
	for i := range tests {
		if tests[i].Outcome != Passed {
			s.explain(&tests[i], string(outputs[tests[i].Name]))
		}
	}
	return tests
}

func (t *Test) hear(action string, ofSubtest bool) {
	switch {
	case action == "fail":
		t.Outcome = Violated
	case !t.mayChange():
	case action == "skip":
		t.Outcome = Skipped
	case action == "run":
		t.Outcome = Unfinished
	case action == "pass" && !ofSubtest:
		t.Outcome = Passed
	}
}

// explain blames a crash on the test, unless the code under test is on the stack that crashed.
func (s Suite) explain(t *Test, output string) {
	t.Traceback, t.Message = output, firstLine(output, "===", "---")
	if t.Outcome == Violated {
		t.ErrorType = "TestFailure"
	}
	crash := regexp.MustCompile(`(?ms)^(panic|fatal error): ([^\n]*).*?^goroutine .*?(?:\n\n|\z)`).FindStringSubmatch(output)
	if crash == nil {
		return
	}
	t.Outcome, t.ErrorType, t.Message = Broken, crash[1], crash[2]
	for _, subject := range s.Subjects {
		for _, frame := range regexp.MustCompile(`(?m)^\t(.*\.go):\d+`).FindAllStringSubmatch(crash[0], -1) {
			if strings.HasSuffix(frame[1], "/"+subject) {
				t.Outcome = Violated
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
