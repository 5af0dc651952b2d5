package main_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// twoCommits makes a project with a bug, and then the commit that fixes it. Each holds names and texts in turn.
func twoCommits(t *testing.T, u *rig.User, bug, fix []string) {
	t.Helper()
	need.Program(t, "git")
	u.Sh("git init -q; git config user.email a@b; git config user.name a").Exits(0)
	for _, files := range [][]string{bug, fix} {
		for i := 0; i < len(files); i += 2 {
			u.Write(files[i], files[i+1])
		}
		u.Sh("git add .; git commit -qm 'Mend: it'").Exits(0)
	}
}

func TestPytestProvesAFixThroughAnEditableInstall(t *testing.T) {
	t.Parallel()
	python, u := need.Pytest(t), rig.New(t)
	const old = "from slug import slug\n\ndef test_old():\n    assert slug('a') == 'a'\n"
	twoCommits(t, u,
		[]string{".gitignore", ".venv\n", "lib/slug.py", "def slug(t): return t.replace(' ', '-')\n", "tests/test_slug.py", old},
		[]string{
			"lib/slug.py", "def slug(t): return t.strip().replace(' ', '-')\n", "tests/data/in.txt", "a ",
			"tests/test_slug.py", old + "\nclass TestEnd:\n    def test_dash(self):\n        assert slug(open('tests/data/in.txt').read()) == 'a'\n",
		})
	u.Sh(python + ` -m venv --without-pip --system-site-packages .venv; cd .venv/lib/*/site-packages; echo "$OLDPWD/lib" > slug.pth`).Exits(0)
	u.Acrec("add-fix", "HEAD", "--id", "S-1").Exits(0)
	u.Sh(`grep -F 'pytest: ["tests/test_slug.py::TestEnd::test_dash"]' cases/fix-s-1.case.yaml && grep "$(git rev-parse HEAD^)" acrec.fixes.yaml`).Exits(0)
	u.Acrec("test", "--prove").Exits(0).Says("1 test passed", "TestEnd.test_dash", "violated")

	// A virtualenv elsewhere still leads to today's code.
	u.Sh("mv .venv ../env; VIRTUAL_ENV=$PWD/../env acrec test --at HEAD^").Exits(3).Says("today's code", "slug.py")
	u.Sh("mv ../env .venv; echo 'a' | tr -d '\n' > tests/data/in.txt; acrec test").Exits(0)
	fixIs(t, u, 3, "unproven", "edited since")
}

func TestDataThatTheOldRevisionLacksProvesNothing(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	const test = `f=; for s in samples/*; do test -f $s && f=$(cat $s); done
		test "$f" = "$(sh app.sh)" || r='<failure/>'; echo "<testsuite><testcase name='a'>$r</testcase></testsuite>" > out.xml`
	twoCommits(t, u, []string{"app.sh", "echo bug"}, []string{
		"app.sh", "echo fine", "samples/a", "fine", "tests/run.sh", test, "acrec.fixes.yaml", "version: 1\nfixes: [{id: F, before: HEAD^}]",
	})
	const text = "version: 1\nname: a\nfixes: [F]\ntest: {run: sh tests/run.sh, junit: out.xml"
	u.Write("a.case.yaml", text+"}")
	u.Acrec("test", "--prove").Exits(3).Says("lacked samples/a")
	u.Write("a.case.yaml", text+", files: [samples]}")
	u.Acrec("test", "--prove").Exits(0)
}

func TestFailingOnlyInAWorktreeProvesNothing(t *testing.T) {
	t.Parallel()
	for _, needs := range []string{"test -f ignored", "test -d .git"} {
		u := rig.New(t)
		twoCommits(t, u, []string{".gitignore", "ignored\n", "app.sh", needs}, []string{
			"app.sh", needs + " # no fix", "ignored", "", "acrec.fixes.yaml", "version: 1\nfixes: [{id: F, before: HEAD^}]",
			"a.case.yaml", "version: 1\nname: a\nfixes: [F]\nrun: cd ${project} && sh app.sh\nexpect: [{exit: 0}]",
		})
		u.Acrec("test", "--at", "HEAD^").Exits(1)
		u.Acrec("test").Exits(0)
		fixIs(t, u, 3, "unproven", "in a worktree it does not pass")
		u.Acrec("test", "--prove").Exits(3).Says("in a worktree it does not pass")
		u.Acrec("project", "verdicts").Exits(0)
		u.Sh("git commit -q --allow-empty -m later; acrec test; acrec prune --keep 1").Exits(0)
		fixIs(t, u, 3, "unproven", "in a worktree it does not pass")
	}
}

func TestAnUncommittedFixIsProven(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	twoCommits(t, u, []string{"app.sh", "exit 1", "gone", ""}, []string{
		"acrec.fixes.yaml", "version: 1\nfixes: [{id: F, before: HEAD}]",
		"a.case.yaml", "version: 1\nname: a\nfixes: [F]\nrun: cd ${project} && sh app.sh\nexpect: [{exit: 0}]",
	})
	u.Sh("rm gone; echo 'test ! -e gone' > new.sh; git add new.sh; echo 'sh new.sh' > app.sh; acrec test --prove").Exits(0)
}

func TestAPytestTestThatReturnsFalseFails(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	u.Env = append(u.Env, "PATH="+filepath.Dir(need.Pytest(t))+":"+need.SystemPath)
	u.Write("a.case.yaml", "version: 1\nname: a\ntest: {pytest: test_a.py}")
	u.Write("test_a.py", `import unittest
def test_true(tmp_path): return tmp_path.exists()
def test_false(): return 1 == 2
class T(unittest.TestCase):
    def test_none(self): pass
    def test_false(self): return False
`)
	var report struct {
		Cases []struct{ Checks []struct{ Observed string } }
	}
	u.Acrec("test", "--format", "json").Exits(1).JSON(&report)
	if got := fmt.Sprint(report.Cases[0].Checks); strings.Count(got, "passed") != 2 || strings.Count(got, "violated") != 2 {
		t.Errorf("got %s", got)
	}
}

func TestAPytestTestWhoseBodyNeverRanIsNoPass(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	u.Env = append(u.Env, "PATH="+filepath.Dir(need.Pytest(t))+":"+need.SystemPath)
	u.Write("a.case.yaml", "version: 1\nname: a\ntest: {pytest: test_a.py}")
	u.Write("test_a.py", `import pytest, unittest
class T(unittest.TestCase):
    async def test_a(self): assert 0
def test_b(): pass
def test_c(): pytest.exit("enough", 0)
def test_d(): assert 0
`)
	u.Acrec("test").Exits(3).Says("3 skipped")
	u.Write("pytest.ini", "[pytest]\naddopts = --setup-only")
	u.Acrec("test").Exits(3).Says("4 skipped")
}

func TestGoTestProvesAFixBesideTestsOfNewCode(t *testing.T) {
	u := rig.New(t)
	u.Env = append(u.Env, "GOCACHE="+honestGoCache(t, u), "PATH="+filepath.Dir(rig.Acrec(t))+":"+filepath.Dir(need.Program(t, "go"))+":"+need.SystemPath)
	const test = "package m\n\nimport \"testing\"\n\nfunc TestEmpty(t *testing.T) { First(nil) }\n"
	const fixed = "package m\n\nfunc First(s []int) int { return append(s, 0)[0] }\n"
	twoCommits(t, u, []string{"go.mod", "module example.com/m\n", "m.go", "package m\n\nfunc First(s []int) int { return s[0] }\n"},
		[]string{"m.go", fixed, "m_test.go", test})
	u.Acrec("add-fix", "HEAD").Exits(0)
	u.Write("m.go", fixed+"func Later() string { return \"\" }\n")
	u.Write("m_test.go", strings.Replace(test, "import", "import \"fmt\"\nimport", 1)+"func TestLater(t *testing.T) { fmt.Print(Later()) }\n")
	u.Acrec("test", "--prove").Exits(0).Says("TestEmpty", "panic:")
}

func TestNodeTestProvesAFixInAWorkspace(t *testing.T) {
	t.Parallel()
	if exec.CommandContext(t.Context(), need.Program(t, "node"), "-e", "process.exit(require('node:test/reporters').junit ? 0 : 1)").Run() != nil {
		need.Missing(t, "a Node with the JUnit reporter")
	}
	u := rig.New(t)
	twoCommits(t, u, []string{".gitignore", "node_modules\n", "pkg/index.js", "exports.size = x => x.length\n"}, []string{
		"pkg/index.js", "exports.size = x => x?.length ?? 0\n",
		"test/a.test.js", "const {test} = require('node:test')\ntest('takes null', () => { require('pkg').size(null) })\n",
	})
	u.Write("acrec.fixes.yaml", "version: 1\nfixes: [{id: F}]\n")
	u.Sh("mkdir node_modules; ln -s ../pkg node_modules/pkg; acrec add-fix HEAD").Exits(0)
	u.Acrec("test", "--prove", "--min", "50%").Exits(0).Says("takes null", "violated")
	u.Sh("test ! -e acrec-junit.xml").Exits(0)
}

func TestJUnitCaseNeedsAFreshResultAndKeepsThePolicy(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	u.Write("secrets/a", "x")
	u.Write("report", `<testsuite><testcase name="a"/><testcase name="b"><skipped/></testcase><testcase name="c"><failure/></testcase></testsuite>`)
	u.Write("green", `<testsuite><testcase name="a"/></testsuite>`)
	for _, c := range []struct {
		test string
		code int
		says string
	}{
		{"run: cp report out.xml; exit 1, junit: out.xml, name: a}", 0, "1 test passed"},
		{"run: cp report out.xml, junit: out.xml, name: [a, b]}", 3, "skipped"},
		{"run: cp report out.xml, junit: out.xml, name: [a, z]}", 3, "no such test"},
		{"run: cp report out.xml, junit: out.xml}", 1, "test c"},
		{"run: 'true', junit: green}", 3, "did not write green"},
		{"run: cp green out.xml; exit 1, junit: out.xml}", 3, "although no test failed"},
		{"run: cp secrets/a out.xml, junit: out.xml}", 3, "not JUnit XML"},
		{"run: cat secrets/a; cp green out.xml, junit: out.xml}\npolicy: {files: {read: {deny: [secrets/**]}}}", 1, "secrets/a"},
		{"pytest: ../a.py}", 2, "from the project's folder"},
		{"go: .}\nfiles: {a: b}", 2, "would stay"},
	} {
		u.Write("a.case.yaml", "version: 1\nname: a\ntest: {"+c.test)
		u.Acrec("test").Exits(c.code).Says(c.says)
	}
}

func TestASandboxedTestCannotChangeTheProject(t *testing.T) {
	t.Parallel()
	need.Program(t, "bwrap")
	u := rig.New(t)
	u.Write("green", `<testsuite><testcase name="a"/></testsuite>`)
	u.Write("a.case.yaml", "version: 1\nname: a\nsandbox: true\nfolders: [out]\n"+
		`test: {run: "cp green ${out}/r.xml; rm green; true", junit: "${out}/r.xml"}`+"\nexpect: [{write: green, is: denied}]")
	u.Acrec("test").Exits(0).Says("write denied", "1 test passed")
	u.Sh("test -e green").Exits(0)
}

func TestProofNeedsTheRightReason(t *testing.T) {
	t.Parallel()
	const usage, absent = "echo 'usage: app ROLE' >&2; exit 2", "{read: secret, is: absent}"
	for _, c := range []struct{ bug, fix, expect, state, reason string }{
		{"cat secret", "echo no; exit 1", absent + ", {exit: 1}", "unproven", "with what words"},
		{"cat secret", "echo no; exit 1", absent + ", {output: 'no'}", "proven", "read secret"},
		{"cat secret", "exit 1", absent + ", {exit: 1}", "proven", "read secret"},
		{"cat secret", usage, absent + ", {exit: nonzero}", "unproven", "given up early"},
		{"cat secret", usage, absent + ", {output: usage}", "proven", "read secret"},
		{"exit 1", "echo refused", absent + ", {output: refused}", "unproven", "only the exit status or the output"},
		{usage, "true", "{exit: 0}", "unproven", "stopped on usage"},
		{"cat ${0%/*}/new", "cat ${0%/*}/new", "{exit: 0}", "unproven", "lacked new"},
		{"test -f ${0%/*}/new || { echo new is missing; exit 1; }", "cat ${0%/*}/new", "{exit: 0}", "unproven", "lacked new"},
		{"exit 1", "cat ${0%/*}/new", "{exit: 0}", "proven", "exit"},
		{"true", "true #", "{exit: 0}", "unproven", "name a `before` that had the bug"},
	} {
		u := rig.New(t)
		twoCommits(t, u, []string{"app.sh", c.bug}, []string{
			"app.sh", c.fix, "new", "", "acrec.fixes.yaml", "version: 1\nfixes: [{id: F, before: HEAD^}]",
			"a.case.yaml", "version: 1\nname: a\nfixes: [F]\nfiles: {secret: x}\nrun: sh ${project}/app.sh\nexpect: [" + c.expect + "]",
		})
		var report caseReport
		u.Acrec("test", "--prove", "--format", "json").JSON(&report)
		if fix := report.Fixes[0]; fix.State != c.state || !strings.Contains(fix.Reason, c.reason) || strings.Contains(fix.Reason, "--prove") {
			t.Errorf("%+v: the fix is %s: %s", c, fix.State, fix.Reason)
		}
	}
}
