package testreport

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/cases/testrun"
)

func isCode(file string) bool {
	return slices.Contains([]string{"lib.py", "src/lib.py", "/my w/lib.js", "src/lib.js", "/w/lib.go"}, file)
}

func outcomes(results []Result) string {
	var words []string
	for _, r := range results {
		words = append(words, r.Name+" "+string(r.Outcome))
	}
	return strings.Join(words, ", ")
}

func read(t *testing.T, tests string) *JUnit {
	t.Helper()
	j := &JUnit{IsCode: isCode, IsFile: func(name string) bool { return strings.HasSuffix(name, ".js") }}
	if err := j.Read(strings.NewReader(`<testsuites><testsuite name="s">` + tests + "</testsuite></testsuites>")); err != nil {
		t.Fatal(err)
	}
	return j
}

func TestWhoseFaultAFailureIs(t *testing.T) {
	for _, c := range []struct {
		element, kind, message, text string
		want                         testrun.Outcome
	}{
		{"failure", "", "assert 1 == 2", "t.py:2: in test_a\nE   assert 1 == 2", testrun.Violated},
		{"failure", "", "Failed: DID NOT RAISE", "E   Failed: DID NOT RAISE", testrun.Violated},
		{"failure", "", "KeyError: 1", "t.py:2: in test_a\n    f()\nsrc/lib.py:1: in f\nE   KeyError: 1", testrun.Violated},
		{"failure", "", "AttributeError: no g", "t.py:2: in test_a\n    assert lib.g()\nE   AttributeError: no g", testrun.Broken},
		{"failure", "", "StopIteration", "t.py:2: in test_a\nE   StopIteration", testrun.Broken},
		{"failure", "", "ModuleNotFoundError: x", "lib.py:1: in f\nE   ModuleNotFoundError: x", testrun.Broken},
		{"failure", "", "SystemExit: 2", "lib.py:1: in main\nE   SystemExit: 2", testrun.Broken},
		{"failure", "", "TypeError: x", "lib.py:1: in wrap\n    return f(*a, **k)\nE   TypeError: f() got an unexpected keyword argument", testrun.Broken},
		{"failure", "", "AttributeError: x", "lib.py:1: in each\ntest_a.py:2: in f\nE   AttributeError: module 'lib' has no attribute 'g'", testrun.Broken},
		{"failure", "", "AssertionError: Regex", "test_a.py:2: in f\nE   TypeError: f() got an unexpected keyword argument 'x'\ntest_a.py:1: in f", testrun.Broken},
		{"failure", "", "AttributeError: x", "test_a.py:2: in f\nlib.py:1: in g\nE   AttributeError: module 'os' has no attribute 'pth'", testrun.Violated},
		{"error", "", "failed on setup with KeyError", "lib.py:1: in f", testrun.Broken},
		{"failure", "testCodeFailure", "1 == 2", "  cause: AssertionError [ERR_ASSERTION]: 1 == 2", testrun.Violated},
		{"failure", "testCodeFailure", "x", "  cause: TypeError: x\n    at f (file:///my%20w/lib.js:1:18)", testrun.Violated},
		{"failure", "testCodeFailure", "g is not a function", "  cause: TypeError: x\n    at /w/a.test.js:1:18", testrun.Broken},
		{"failure", "testCodeFailure", "x", "  cause: TypeError: x\n    at /my w/lib.js:1:18", testrun.Violated},
		{"failure", "cancelledByParent", "it did not finish", "", testrun.Broken},
		{"failure", "TypeError", "x", "TypeError: x\n ❯ Module.f src/lib.js:1:2", testrun.Violated},
		{"failure", "Error", "Test timed out in 5000ms.", "", testrun.Broken},
		{"failure", "", "", "Error: expect(received).toBe(expected)", testrun.Violated},
		{"failure", "org.opentest4j.AssertionFailedError", "expected: 1", "", testrun.Violated},
		{"error", "java.lang.NoSuchMethodError", "g", "", testrun.Broken},
	} {
		test := fmt.Sprintf(`<testcase name="a"><%s type=%q message=%q>%s</%[1]s></testcase>`, c.element, c.kind, c.message, c.text)
		if got := read(t, test).Named(nil)[0].Outcome; got != c.want {
			t.Errorf("%+v is %s", c, got)
		}
	}
}

func TestEveryNameGetsAResult(t *testing.T) {
	j := read(t, `<testcase classname="t.a" name="x[1/2]"/><testcase classname="t.a" name="xy"><skipped/></testcase><testcase name="empty.js"/>
		<testcase classname="" name="t.b"><error message="collection failure">E   ImportError: g</error></testcase>`)
	for ids, want := range map[string]string{
		"t/a.py::x": "t.a.x[1/2] passed", "./t/a.py::x[1/2] t/c.py": "t.a.x[1/2] passed, t/c.py not run",
		"t/b.py::x": "t.b not run", "t/": "t.a.x[1/2] passed, t.a.xy skipped, t.b not run",
	} {
		if got := outcomes(j.Pytest(strings.Fields(ids))); got != want {
			t.Errorf("%s: got %s, want %s", ids, got, want)
		}
	}
	if got := outcomes(j.Named([]string{"s > xy", "*.js"})); got != "xy skipped, *.js not run" {
		t.Error(got)
	}
}

func TestAStatusAndStderrCount(t *testing.T) {
	j := read(t, `<testcase name="a" status="run"/><testcase name="b" status="notrun"/>
		<testcase name="c"><failure message="assert 2 == 0"/><system-err>app: error: unrecognized arguments: --new</system-err></testcase>
		<testcase name="d"><failure message="assert 2 == 0"/><system-err>app: error: no such user</system-err></testcase>`)
	if got := outcomes(j.Named(nil)); got != "a passed, b skipped, c broken, d violated" {
		t.Error(got)
	}
}

func TestGoResults(t *testing.T) {
	const crash = "run A|run A/x|output A/x panic: x\n|output A \ngoroutine 1:\n|output A \t/w/%s:3 +0x1\n|fail A/x|fail A"
	for _, c := range []struct{ events, name, want string }{
		{"run A|run A/x|pass A/x|run A/y|fail A/y|fail A", "A", "A/x passed, A/y violated"},
		{"run A|pass A", "A/x", "A/x not run"},
		{"run A|skip A", "A/x", "A skipped"},
		{"run A|run A/x|pass A/x|fail A", "A/x", "A violated, A/x passed"},
		{"run A", "A", "A unfinished"},
		{fmt.Sprintf(crash, "lib.go"), "A", "A/x violated"},
		{fmt.Sprintf(crash, "a_test.go"), "A", "A/x broken"},
		{"build-output  a.go:1:2: undefined: g", "A", "A not run"},
	} {
		g := GoTest{IsCode: isCode, Plain: io.Discard}
		for e := range strings.SplitSeq(c.events, "|") {
			words := strings.SplitN(e+"  ", " ", 3)
			fmt.Fprintf(&g, `{"Action":%q,"Test":%q,`, words[0], words[1])
			fmt.Fprintf(&g, `"Output":%q}`+"\n", strings.TrimRight(words[2], " "))
		}
		if got := outcomes(g.Named([]string{c.name})); got != c.want {
			t.Errorf("%q: got %s, want %s", c.events, got, c.want)
		}
	}
}
