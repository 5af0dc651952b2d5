package adversary

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/stretchr/testify/suite" // for the tests that these tests run

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/fixtures/need"
)

// expectByName wants each test with "hollow" or "broken" in its name to be that, and the others to pass.
func expectByName(t *testing.T, program string, s Suite, files map[string]string, count int) *Coverage {
	t.Helper()
	s.Limit = 0
	coverage := new(Coverage)
	tests, err := runWith(t, program, s, files, coverage)
	if err != nil || len(tests) != count {
		t.Errorf("%d tests, %v: %+v", len(tests), err, tests)
	}
	for _, test := range tests {
		want := testrun.Passed
		if strings.Contains(strings.ToLower(test.Name), "hollow") {
			want = testrun.Hollow
		} else if strings.Contains(test.Name, "broken") {
			want = testrun.Broken
		}
		if test.Outcome != want {
			t.Errorf("%s is %s: %s", test.Name, test.Outcome, test.Message)
		}
	}
	return coverage
}

// expectReach wants, for each subject, whether it was reached and the lines that were not.
func expectReach(t *testing.T, c *Coverage, want ...string) {
	t.Helper()
	for file := range want {
		if got := fmt.Sprint(c.Reached(file), c.Missed(file)); got != want[file] {
			t.Errorf("file %d: got %s, want %s", file, got, want[file])
		}
	}
}

func TestAPytestTestMustExecuteACheckAndTheCode(t *testing.T) { withEachPytest(t, testPytestStyles) }

func testPytestStyles(t *testing.T, python string) {
	s := pytestSuite(`
import asyncio, calc, contextlib, limits, subprocess, sys, threading, unittest, unused
from unittest import mock
from pytest import raises as throws
from product import clamp
pytestmark = claim("C1")

def same(a, b): assert a == b
def indirect(n): same(calc.div(n, 1), n)
def assert_nothing(n): print(n)
def forever(n): return n and forever(n - 1)
class Probe:
    def expect(self, a, b):
        if a != b: raise ValueError(a)
@pytest.fixture
def halves():
    def check(n): assert calc.div(2 * n, 2) == n
    return check
ROWS = [(1, contextlib.nullcontext()), (0, pytest.raises(ZeroDivisionError))]

def test_helper(): indirect(3)
def test_method(): Probe().expect(calc.div(1, 1), 1)
def test_fixture(halves): halves(2)
def test_module():
    import helpers
    helpers.equal(calc.div(1, 1), 1)
def test_raises():
    with throws(ZeroDivisionError): calc.div(1, 0)
@pytest.mark.parametrize("b, outcome", ROWS)
def test_table(b, outcome):
    with outcome: assert calc.div(1, b) == 1
def test_no_error():
    try: calc.div(1, 1)
    except Exception as e: pytest.fail(str(e))
def test_assert_false():
    try: calc.div(1, 0)
    except ZeroDivisionError: return
    assert False
def test_twice(): assert calc.div(1, 1) == calc.div(1, 1)
def test_mock():
    m = mock.MagicMock()
    calc.div(m, 2)
    m.__floordiv__.assert_called_once_with(2)
def test_process(): subprocess.run([sys.executable, "-c", "import calc; calc.div(1, 1)"], check=True, env={"PYTHONPATH": "lib"})
def test_script(): assert subprocess.check_output(["sh", "tool.sh"]) == b"1\n"
def test_guard():
    if calc.div(1, 1) != 1: pytest.fail("no")
def give_up(why): raise AssertionError(why)
def test_failing_helper():
    if calc.div(1, 1) == 1: pass
    elif True: give_up("no")
def test_else():
    try: calc.div(1, 0)
    except Exception: pass
    else: pytest.fail("no")
def test_called(): pytest.raises(ZeroDivisionError, calc.div, 1, 0)
def test_callback():
    def seen(n): assert n == 1
    calc.each(seen)
def test_thread():
    got = []
    thread = threading.Thread(target=calc.each, args=[got.append]); thread.start(); thread.join()
    assert got == [1]
def test_coroutine(): assert asyncio.run(calc.later()) == 1
def test_dataclass(): assert calc.Point(1) != calc.Point(2)
def test_deep():
    with pytest.raises(RecursionError): calc.endless()
@pytest.fixture(scope="module")
def shared(): return calc.div(4, 2)
@pytest.mark.parametrize("n", [2, 2.0])
def test_shared(shared, n): assert shared == n
class TestSetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.n = calc.div(4, 2)
    def test_a(self): self.assertEqual(self.n, 2)
    def test_b(self):
        with self.subTest(): self.assertIn(self.n, [2])
    def test_c(self):
        with self.assertRaises(ZeroDivisionError): calc.div(1, 0)
class TestAsync(unittest.IsolatedAsyncioTestCase):
    async def test_it(self): self.assertEqual(await calc.later(), 1)
def make(n):
    def made(): assert calc.div(n, 1) == n
    return made
test_made = make(1)
class Base:
    def test_it(self): self.assertEqual(calc.div(4, 2), 2)
class TestUnit(Base, unittest.TestCase): pass

class TestHollow(unittest.TestCase):
    def test_it(self): calc.div(4, 2)
    def test_true(self): self.assertTrue(True); self.assertEqual(1, 1)
    def test_unentered(self): calc.div(4, 2); self.assertRaises(ValueError)
def test_hollow_loop():
    for n in calc.div(1, 1) * []: assert n
def test_hollow_guard():
    for n in calc.div(1, 1) * []:
        if n: continue
        pytest.fail("no")
def test_hollow_branch():
    if calc.div(1, 1) == 2: same(1, 2)
def test_hollow_early():
    if calc.div(1, 1): return
    assert calc.div(1, 2) == 0.5
def test_hollow_other_code(): assert not "abc".endswith("-")
def test_hollow_import():
    import late
    assert late
def test_hollow_mocked():
    with mock.patch("calc.div", return_value=1): assert calc.div(1, 2) == 1
def test_hollow_suppressed():
    with contextlib.suppress(AssertionError): same(calc.div(1, 2), 0.5)
def test_hollow_stub():
    def stub(n):
        if n > 1: raise OSError
    calc.each(stub)
def test_hollow_unused(): unused.f()
def test_hollow_call(): print(calc.div(1, 1))
def test_hollow_comparison(): calc.div(1, 2) == 0.5
def test_hollow_constant(): assert True; assert 1 + 1 == 2; assert not None
def test_hollow_or(): assert calc.div(1, 2) == 0.5 or True
def test_hollow_tuple(): assert (calc.div(1, 2) == 0.5, "halves")
def test_hollow_generator(): calc.div(1, 1); assert (calc.div(n, 2) == 9 for n in [1])
def test_hollow_list(): assert [calc.div(1, 2) == 0.5]
def test_broken_future():
    from concurrent.futures import ThreadPoolExecutor
    def check(n): assert calc.div(1, n) == 1
    with ThreadPoolExecutor() as pool: pool.map(check, [1, 2])
def test_retry():
    for n in (2, 1):
        try: same(calc.div(1, n), 1)
        except AssertionError: continue
    assert n == 1
def test_expected_failure():
    with pytest.raises(AssertionError): same(calc.div(1, 1), 2)
def test_hollow_itself(): n = calc.div(1, 2); assert n == n
def test_hollow_helper(): assert_nothing(forever(3))
def test_hollow_product(): clamp(calc.checked(1))
def test_hollow_swallowed():
    try: assert calc.div(1, 2) == 0.5
    except Exception: pass
`)
	s.Subjects = append(s.Subjects, File{Path: "limits.py"}, File{Path: "unused.py"}, File{Path: "late.py"}, File{Path: "absent.py"}, File{Path: "tool.sh"})
	coverage := expectByName(t, python, s, map[string]string{
		"lib/calc.py": calc + `def checked(n):
    "Only a hollow test calls this."
    assert (
        n)
    return n
import dataclasses, product
def each(f): f(1); product.positive(1)
async def later(): return 1
def endless(): endless()
@dataclasses.dataclass
class Point:
    x: int
`,
		"helpers.py": "def equal(a, b):\n    if a != b: raise AssertionError(a)\n",
		"product.py": "def clamp(n):\n    assert n\n    if n < 0: raise ValueError(n)\ndef positive(n): assert n > 0\n",
		"limits.py":  "MOST = 3\nclass Full(Exception): pass\n",
		"unused.py":  "def f(): return 1\n",
		"late.py":    "def f():\n    return 1\nONE = f()\ndef g():\n    return 2\n",
		"absent.py":  "def broken(:",
		"tool.sh":    "echo 1",
	}, 57)
	expectReach(t, coverage, "true [4 7 8 9]", "true []", "false [1]", "false [5]", "false []")
}

func TestAGoTestMustExecuteACheckAndTheCode(t *testing.T) {
	t.Parallel()
	source := `
import ("fmt"; "os/exec"; "testing/synctest"; "m/unused"; "github.com/stretchr/testify/assert"; "github.com/stretchr/testify/require"; "github.com/stretchr/testify/suite")
func same[V comparable](tb testing.TB, a, b V) { if a != b { tb.Fatal(a) } }
func giveUp(t *testing.T) { t.Helper(); t.Fatal("no") }
func quiet(t *testing.T, n int) { t.Log(n); if n > 0 { quiet(t, n-1) } }
type rig struct{ *testing.T }
func (r rig) expect(n int) { if n != 1 { r.Errorf("got %d", n) } }
var rows = []func(*testing.T){func(t *testing.T) { if Div(1, 1) != 1 { t.Error("no") } }}
type full struct{ suite.Suite }
func (s *full) Test_() { s.Require().Equal(1, Div(1, 1)) }
type idle struct{ suite.Suite }
func (s *idle) Test_() { s.T().Log(Div(1, 1)) }
func TestHelper(t *testing.T) { same[int](t, Div(1, 1), 1) }
func TestFailingHelper(t *testing.T) { if Div(1, 1) != 1 { giveUp(t) } }
func TestMethod(t *testing.T) { rig{t}.expect(Div(1, 1)) }
func TestTable(t *testing.T) { for _, row := range rows { t.Run("", row) } }
func TestParallel(t *testing.T) { t.Parallel(); t.Run("", func(t *testing.T) { t.Parallel(); same(t, Div(1, 1), 1) }) }
func TestSwitch(t *testing.T) { switch Div(1, 1) { case 1: default: t.Fail() } }
func TestElse(t *testing.T) { if n := Div(1, 1); n == 1 { t.Log(n) } else if n > 1 { t.Fail() } }
func TestEarlyReturn(t *testing.T) { if Div(1, 1) == 1 { return }; t.Fail() }
func TestPanics(t *testing.T) { defer func() { if recover() == nil { t.FailNow() } }(); Div(1, 0) }
func TestRequire(t *testing.T) { require.Equal(t, 1, Div(1, 1)) }
func TestAssertError(t *testing.T) { assert.Error(t, fmt.Errorf("%d", Div(1, 1))) }
func TestAssertPanics(t *testing.T) { assert.Panics(t, func() { Div(1, 0) }) }
func TestAsserter(t *testing.T) { is := assert.New(t); is.Equal(1, Div(1, 1)) }
func TestSuite(t *testing.T) { suite.Run(t, new(full)) }
func TestProgram(t *testing.T) { out, _ := exec.Command("go", "run", "../cmd").CombinedOutput(); same(t, string(out), "1\n") }
func TestHollowEmpty(t *testing.T) {}
func TestHollowCall(t *testing.T) { _ = Div(1, 1); unused.F() }
func TestHollowLog(t *testing.T) { if Div(1, 2) != 1 { t.Log(fmt.Errorf("wrong").Error()) } }
func TestHollowHelper(t *testing.T) { quiet(t, Div(2, 1)) }
func TestHollowLoop(t *testing.T) { for range Div(0, 1) { same(t, 1, 2) } }
func TestHollowGuard(t *testing.T) { for i := range Div(0, 1) { if i == 0 { continue }; t.Fail() } }
func TestHollowFixed(t *testing.T) { n := Div(1, 1); if false { t.Fail() }; if n != n { t.Fail() }; assert.True(t, true) }
func TestHollowAsserter(t *testing.T) { is := require.New(t); for n := range Div(0, 1) { is.Zero(n) } }
func TestHollowSuite(t *testing.T) { suite.Run(t, new(idle)) }
func TestHollowRunner(t *testing.T) { synctest.Test(t, func(t *testing.T) { Div(1, 1) }) }
func TestHollowOtherCode(t *testing.T) { t.Parallel(); same(t, len("a"), one) }
`
	files := goFiles(`var one = Div(1, 1)
func sign(n int) int {
	if n < 0 &&
		n > -9 {
		return -1
	}
	return 1
}`)
	// This module's own requirements bring testify.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(need.Checkout(), name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = strings.Replace(string(text), "module github.com/acrec/acrec", "module m", 1)
	}
	files["calc/limits.go"], files["calc/other_plan9.go"] = "package calc\nconst Most = 3", "package calc"
	files["unused/unused.go"] = "package unused\nfunc F() { print() }"
	files["cmd/main.go"] = "package main\nfunc main() { println(1) }"
	s := goSuite(strings.ReplaceAll(source, "func Test", "// claim: C1\nfunc Test"))
	s.Subjects = append(s.Subjects, File{Path: "calc/limits.go"}, File{Path: "calc/other_plan9.go"}, File{Path: "unused/unused.go"}, File{Path: "cmd/main.go"})
	expectReach(t, expectByName(t, "go", s, files, 26), "true [4 5 6 8]", "true []", "false []", "false [2]", "true []")
}
