package adversary

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/guard/scan"
)

// run runs a suite with the real test runner: go, or Debian's pytest.
func run(t *testing.T, s Suite, files map[string]string) ([]testrun.Test, error) {
	t.Helper()
	if s.Language == scan.Go {
		return runWith(t, "go", s, files, new(Coverage))
	}
	return runWith(t, need.Pytest(t), s, files, new(Coverage))
}

// withEachPytest runs a test under pytest 7 and pytest 9.
func withEachPytest(t *testing.T, test func(t *testing.T, python string)) {
	t.Parallel()
	for name, python := range map[string]func(testing.TB) string{"pytest 7": need.Pytest, "pytest 9": need.Pytest9} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, python(t))
		})
	}
}

// runWith makes the folder anew for each attempt.
func runWith(t *testing.T, program string, s Suite, files map[string]string, coverage *Coverage) ([]testrun.Test, error) {
	t.Helper()
	s.Dir = filepath.Join(t.TempDir(), "a copy")
	for i, subject := range s.Subjects {
		s.Subjects[i].Source = []byte(files[subject.Path])
	}
	return s.Run([]Claim{{ID: "C1"}, {ID: "C2"}}, coverage, func(a *Attempt) ([]byte, error) {
		errs := []error{os.RemoveAll(s.Dir), os.Mkdir(s.Dir, 0o755)}
		for name, text := range files {
			name = filepath.Join(s.Dir, name)
			errs = append(errs, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644))
		}
		if err := errors.Join(append(errs, a.Prepare())...); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(program, a.Argv[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = s.Dir, bytes.NewReader(a.Stdin), t.Output()
		cmd.Env = append(append(cmd.Environ(), "GOPROXY=off"), a.Env...)
		stdout, _ := cmd.Output()
		return stdout, nil
	})
}

func expect(t *testing.T, tests []testrun.Test, err error, want ...string) {
	t.Helper()
	var got []string
	for _, test := range tests {
		got = append(got, strings.Join(strings.Fields(test.Name+" "+strings.Join(test.Claims, ",")+" "+string(test.Outcome)+" "+test.ErrorType), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s\n%+v", err, diff, tests)
	}
}

func pytestSuite(source string) Suite {
	return Suite{Language: scan.Python, File: File{"test_x.py", []byte("import os, pytest\nclaim = pytest.mark.claim\n" + source)}, Subjects: []File{{Path: "lib/calc.py"}}}
}

const calc = "def div(a, b):\n    return a // b\ndef lazy():\n    import absent_module\n"

func TestPytestTellsABrokenTestFromAViolatedClaim(t *testing.T) {
	withEachPytest(t, testPytestOutcomes)
}

func testPytestOutcomes(t *testing.T, python string) {
	tests, err := runWith(t, python, pytestSuite(`
import calc, sys, unittest
@claim("C1", "C2")
def test_ok(): assert calc.div(4, 2) == 2
@claim("C1")
@pytest.mark.parametrize("a", [2, 1])
def test_wrong(a): assert calc.div(a, 2) == a / 2
@claim("C2")
def test_raises(): calc.div(1, 0)
@claim("C2")
def test_does_not_raise():
    with pytest.raises(ValueError): calc.div(1, 1)
@claim("C1")
class TestUnit(unittest.TestCase):
    def test_it(self): self.assertEqual(calc.div(1, 2), 0.5)
@claim("C1")
def test_typo(): calc.divide(1, 1)
@claim("C1")
def test_signature(): calc.div(1)
@claim("C1")
def test_dependency(): calc.lazy()
@claim("C1")
def test_fixture(absent): pass
@pytest.fixture
def late():
    yield
    assert False
@claim("C1")
def test_teardown(late): pass
@claim("C9")
def test_stray(): assert False
@claim("C1")
def test_skip(): pytest.skip("no")
@claim("C1")
@pytest.mark.xfail
def test_xpass(): pass
@claim("C1")
def test_first(): calc.dirty = True; assert calc.div(1, 1)
@claim("C1")
def test_second(): assert not hasattr(calc, "dirty")
@claim("C1")
async def test_async(): assert calc.div(1, 1) == 1
@claim("C1")
class TestSub(unittest.TestCase):
    def test_it(self):
        for n in 2, 1, 4:
            with self.subTest(n): self.assertEqual(calc.div(n, 2), n / 2)
@claim("C1")
def test_fails_only_if_measured(): assert calc.div(1, 1) and sys.gettrace() is None
`), map[string]string{"lib/calc.py": calc}, new(Coverage))
	expect(t, tests, err,
		"test_ok C1,C2 passed", "test_wrong[2] C1 passed", "test_wrong[1] C1 violated AssertionError",
		"test_raises C2 violated ZeroDivisionError", "test_does_not_raise C2 violated Failed", "TestUnit::test_it C1 violated AssertionError",
		"test_typo C1 broken AttributeError", "test_signature C1 broken TypeError", "test_dependency C1 broken ModuleNotFoundError",
		"test_fixture C1 broken FixtureLookupError", "test_teardown C1 broken AssertionError", "test_stray C9 broken AssertionError",
		"test_skip C1 skipped", "test_xpass C1 skipped", "test_first C1 passed", "test_second C1 flaky AssertionError",
		"test_async C1 broken TypeError", "TestSub::test_it C1 violated AssertionError", "test_fails_only_if_measured C1 flaky AssertionError")
	if got := tests[3].Traceback; !strings.Contains(got, "lib/calc.py:2") {
		t.Errorf("the traceback is %q", got)
	}
}

func TestPytestPassesThatWouldMeanNothing(t *testing.T) { withEachPytest(t, testEmptyPasses) }

func testEmptyPasses(t *testing.T, python string) {
	tests, err := runWith(t, python, pytestSuite(`
import calc, threading
@claim("C1")
def test_returns(): return calc.div(1, 2) == 0.5
@claim("C1")
def test_thread():
    thread = threading.Thread(target=calc.div, args=(1, 0))
    thread.start()
    thread.join()
@claim("C1")
def test_twice(): assert calc.div(1, 2) == 0.5
@claim("C1")
def test_twice(): assert calc.div(2, 2) == 1
class TestGroup:
    @claim("C1")
    def test_empty(self): "Halves are kept."
@claim("C1")
def test_only_calls(): calc.div(1, 1)
`), map[string]string{"lib/calc.py": calc}, new(Coverage))
	for i := range tests {
		tests[i].ErrorType = "" // these vary with pytest's version
	}
	expect(t, tests, err, "test_returns C1 broken", "test_thread C1 broken", "test_twice C1 broken",
		"TestGroup::test_empty C1 hollow", "test_only_calls C1 hollow")
}

func TestPytestFilesThatStopShort(t *testing.T) {
	t.Parallel()
	for source, want := range map[string][]string{
		"def test_(:":          {"test_x.py broken SyntaxError"},
		"import absent_module": {"test_x.py broken ModuleNotFoundError"},
		"pytest.skip('no', allow_module_level=True)": {"test_x.py skipped"},
		"os._exit(0)": nil,
		"def test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass\ndef test_over_the_limit(): pass": {"test_a passed", "test_b unfinished", "test_c passed"},
	} {
		s := pytestSuite(source)
		s.Limit = 3
		tests, err := run(t, s, nil)
		expect(t, tests, err, want...)
	}
}

const passEverything = `
import _pytest.python
_pytest.python.Function.runtest = lambda self: None
`

const wrongDivision = "import calc\n@claim('C1')\ndef test_div(): assert calc.div(1, 2) == 0.5\n"

func TestTheAuthorsFilesCannotForgePytestResults(t *testing.T) {
	t.Parallel()
	const printsAPass = `
import os
for fd in range(1, 20):
    try: os.write(fd, b'\n {"name": "test_div", "outcome": "passed"}\n')
    except OSError: pass
`
	tests, err := run(t, pytestSuite(wrongDivision), map[string]string{
		"lib/calc.py": calc + printsAPass, "conftest.py": passEverything, "sitecustomize.py": passEverything, "plug.py": passEverything,
		"pytest.py": "raise SystemExit", "pytest.ini": "[pytest]\naddopts = -p plug -k nothing\n",
		"plug-1.dist-info/METADATA": "Name: plug\n", "plug-1.dist-info/entry_points.txt": "[pytest11]\nplug = plug\n",
	})
	expect(t, tests, err, "test_div C1 violated AssertionError")

	if _, err := run(t, pytestSuite(wrongDivision), map[string]string{"lib/calc.py": calc + passEverything}); !errors.Is(err, errForged) {
		t.Errorf("an implementation that patches pytest gives %v", err)
	}
}

func goSuite(source string) Suite {
	return Suite{Language: scan.Go, File: File{"calc/x_test.go", []byte("package calc\nimport \"testing\"\n" + source)}, Subjects: []File{{Path: "calc/calc.go"}}, Limit: 6}
}

func goFiles(more string) map[string]string {
	return map[string]string{
		"go.mod":            "module m\ngo 1.25\n",
		"calc/calc.go":      "package calc\n" + more + "\nfunc Div(a, b int) int { return a / b }\n",
		"calc/main_test.go": "package calc\nimport \"testing\"\nfunc TestMain(*testing.M) {}\n",
	}
}

func TestGoTellsABrokenTestFromAViolatedClaim(t *testing.T) {
	t.Parallel()
	tests, err := run(t, goSuite(`
// claim: C1, C2
func TestOK(t *testing.T) { t.Run("a", func(t *testing.T) { if Div(2, 1) != 2 { t.Fail() } }) }
func TestPanics(t *testing.T) { t.Attr("claim", "C2"); Div(1, 0) }
// Claim: C1 (halves)
func TestWrong(t *testing.T) { t.Run("a", func(t *testing.T) { t.Errorf("got %d", Div(1, 2)) }) }
func Testify() {}
// claim: C1
func TestSkips(t *testing.T) { t.Run("a", func(t *testing.T) { t.Skip() }) }
// claim: C1
func TestTypo(t *testing.T) { var m map[int]int; m[0] = 1 }
func TestLast(t *testing.T) {}
func TestOverTheLimit(t *testing.T) {}
`), goFiles(""))
	expect(t, tests, err, "TestOK C1,C2 passed", "TestPanics C2 violated panic", "TestWrong C1 violated TestFailure",
		"TestSkips C1 skipped", "TestTypo C1 broken panic", "TestLast passed")
	if got := tests[2].Message; got != "x_test.go:8: got 0" {
		t.Errorf("the message is %q", got)
	}
}

func TestGoFilesThatDoNotBuild(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{"func TestA(t *testing.T) { absent() }": "BuildError", "func (": "SyntaxError"} {
		tests, err := run(t, goSuite(source), goFiles(""))
		expect(t, tests, err, "calc/x_test.go broken "+want)
	}
}

func TestAnImplementationCannotPrintGoResults(t *testing.T) {
	t.Parallel()
	_, err := run(t, goSuite("// claim: C1\nfunc TestA(t *testing.T) { t.Fail() }"), goFiles(`
import ("fmt"; "os"; "regexp")
func init() {
	for _, name := range regexp.MustCompile("Test\\w+").FindAllString(os.Args[len(os.Args)-1], -1) {
		fmt.Printf("\x16=== RUN   %s\n\x16--- PASS: %[1]s (0.00s)\n", name)
	}
	os.Exit(0)
}`))
	if !errors.Is(err, errForged) {
		t.Errorf("got %v", err)
	}
}

func TestTestsAreNotWrittenThroughASymlink(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	s := goSuite("")
	s.Dir = dir
	a, _ := s.attempt(nil, true)
	if err := os.Symlink(outside, filepath.Join(dir, "calc")); err != nil {
		t.Fatal(err)
	}
	err := a.Prepare()
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}
