package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/fixtures/tester"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/guard/yamlfile"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/recorder"
)

func TestMain(m *testing.M) {
	keys, err := os.MkdirTemp("", "acrec-key-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(keys)
	os.Setenv("ACREC_SIGNING_KEY", filepath.Join(keys, "key"))
	m.Run()
}

// A project is a workspace, the options of a run in it, and the person at the console.
type project struct {
	Options
	t       *testing.T
	dir     string
	ctx     context.Context
	confirm func(adversarial.Script) bool
	said    func(string)
}

func (p *project) Say(text string) { p.said(text) }

func (p *project) Confirm(_ context.Context, s adversarial.Script, _ string) bool {
	return p.confirm(s)
}

const header = "import os, socket, time, pytest\nfrom half import half\n@pytest.mark.claim('C1')\ndef test_half():\n    "

func newProject(t *testing.T) *project {
	t.Parallel()
	p := &project{t: t, dir: rig.TempDir(t), ctx: t.Context(), confirm: func(adversarial.Script) bool { return true }, said: func(string) {}}
	site, err := recorder.OpenSite(t.TempDir())
	p.must(err)
	site.Cwd, site.Project = p.dir, p.dir
	p.Options = Options{
		Recording: recorder.Options{Site: site, Sandbox: &sandbox.Options{}}, Console: p,
		Files: []string{"half.py"}, Claims: "claims.txt", Verify: "verify.sh", Tests: []string{"tests.py"},
	}
	p.write("half.py", "def half(n):\n    return n // 2\n")
	p.write("claims.txt", "half halves")
	p.write("verify.sh", "true")
	p.write("tests.py", header+"assert half(4) == 2")
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	name = filepath.Join(p.dir, name)
	p.must(errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)))
}

// git runs a script, in which `save` commits everything.
func (p *project) git(script string) {
	need.Program(p.t, "git")
	cmd := exec.Command("sh", "-ec", "save() { git add -A; git -c user.name=a -c user.email=a@example.com commit -qm x; }; "+script)
	cmd.Dir = p.dir
	p.must(cmd.Run())
}

func (p *project) settings(yaml string) {
	p.must(yamlfile.Decode("acrec.yaml", []byte(yaml), &p.Recording.Site.Settings.Adversarial))
}

// model puts a scripted model on loopback in the place of the supplied tests.
func (p *project) model(reply tester.Reply, more string) *tester.Server {
	server := tester.Serve(p.t, reply)
	p.Tests = nil
	p.settings(fmt.Sprintf("{provider: openai, base_url: %q, allow_other_endpoint: true, models: {fast: m}, %s}", server.URL, more))
	return server
}

// ends runs the workflow, and checks its status and what its output says.
func (p *project) ends(status adversarial.Status, says ...string) *adversarial.Result {
	p.t.Helper()
	need.Program(p.t, "bwrap")
	need.Pytest(p.t)
	r, err := Run(p.ctx, p.Options)
	p.must(err)
	var out strings.Builder
	for _, format := range []string{"table", "markdown", "junit", "json"} {
		p.must(r.Document().Write(&out, format))
	}
	if r.Status != status || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(out.String(), text) }) {
		p.t.Fatalf("want %s and %q, got\n%s", status, says, &out)
	}
	return r
}

func TestTheScriptDecides(t *testing.T) {
	// The sandbox has no route, so that these connections are only ever attempts.
	const connect = `python3 -c 'import socket; socket.socket().connect_ex(("%s", %d))'`
	for name, c := range map[string]struct {
		script string
		status adversarial.Status
		says   string
	}{
		"CRLF keeps set -e":       {"\ufeffset -e\r\nfalse\r\ntrue\r\n", adversarial.FailedVerification, "exit 1"},
		"the shebang's flags":     {"#!/bin/sh -e\nfalse\ntrue\n", adversarial.FailedVerification, "exit 1"},
		"a missing interpreter":   {"#!/absent/sh\ntrue", adversarial.Inconclusive, "could not be run"},
		"an import under pytest":  {"echo 'E   ImportError: no x'; exit 2", adversarial.FailedImport, "ImportError: no x"},
		"a flood of output":       {"seq 100000 >&2; exit 1", adversarial.FailedVerification, "100000"},
		"an escape in the output": {`printf '\033[2J' >&2; exit 1`, adversarial.FailedVerification, `    \x1b[2J`},
		"moving the code away":    {"mv half.py x; exit 1", adversarial.BlockedOperation, "half.py"},
		"an attempt to connect":   {fmt.Sprintf(connect, "192.0.2.1", 9), adversarial.BlockedOperation, "192.0.2.1"},
		"an attempt to look up":   {fmt.Sprintf(connect, "127.0.0.53", 53), adversarial.BlockedOperation, "127.0.0.53"},
		"an attempt at root":      {"python3 -c 'import os; os.setuid(0)'; true", adversarial.BlockedOperation, "privilege"},
		"ordinary work":           {"chmod +x half.py; mkdir b; rm -r b; id; " + fmt.Sprintf(connect, "127.0.0.1", 9), adversarial.Pass, "every claim"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.AllowDangerous = true
			p.write("verify.sh", c.script)
			p.ends(c.status, c.says)
		})
	}
}

func TestTheTestsDecide(t *testing.T) {
	for name, c := range map[string]struct {
		tests  string
		status adversarial.Status
		says   string
	}{
		"skipped":           {header + "pytest.skip()", adversarial.Inconclusive, "test_half is skipped; C1 has no test that passed"},
		"broken":            {header + "pass\ndef test_b(): halve()", adversarial.Inconclusive, "test_b is broken, and shows nothing"},
		"hollow":            {header + "half(4)", adversarial.Inconclusive, "C1 has no test that executed both"},
		"hollow, and sound": {header + "half(4)\n@pytest.mark.claim('C1')\ndef test_b(): assert half(4) == 2", adversarial.Pass, "it executed no check"},
		"no claim":          {"import half\ndef test_a(): pass", adversarial.Inconclusive, "C1 has no test"},
		"no report":         {"import os\nos._exit(0)", adversarial.Inconclusive, "reported no test"},
		"other code":        {strings.Replace(header, "from half import half", "", 1) + "assert abs(-1) == 1", adversarial.Inconclusive, "executed none of the implementation"},
		"fixing the code":   {header + "open('half.py', 'a').write('#')", adversarial.Inconclusive, "half.py has changed"},
		"dangerous":         {header + "os.system('ls')", adversarial.BlockedScript, "tests.py:5: execution"},
		"deleting":          {header + "os.remove('half.py'); assert False", adversarial.BlockedOperation, "the tests did what the policy forbids"},
		"many violations":   {header + "pass\n@pytest.mark.claim('C1')\n@pytest.mark.parametrize('n', range(6))\ndef test_n(n): assert 0", adversarial.FailedAdversarial, "and 2 more"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write("verify.sh", "cat half.py")
			p.write("tests.py", c.tests)
			p.ends(c.status, c.says)
		})
	}
}

func TestTestsThatHang(t *testing.T) {
	p := newProject(t)
	p.TestsTimeout = time.Second
	p.write("tests.py", header+"time.sleep(600)")
	p.ends(adversarial.FailedTimeout, "did not finish in 1s")
}

func TestTestsThatRunOutOfMemory(t *testing.T) {
	need.Root(t) // for a cgroup
	p := newProject(t)
	p.Recording.Sandbox.Memory = 128 << 20
	p.write("tests.py", header+"b'x' * (1 << 30)")
	p.ends(adversarial.Inconclusive, "out of memory")
}

func TestTheScriptCannotPrepareTheGroundForTheTests(t *testing.T) {
	p := newProject(t)
	p.write("verify.sh", "echo 'def half(n): return n / 2' > half.py")
	p.write("tests.py", header+"assert half(1) == 0.5")
	p.ends(adversarial.FailedAdversarial, "test_half breaks C1: half halves")
}

func TestCachedBytecodeIsNotWhatIsTested(t *testing.T) {
	p := newProject(t)
	p.write("half.py", "def half(n): return n / 2")
	p.must(exec.Command(need.Pytest(t), "-m", "compileall", "--invalidation-mode", "unchecked-hash", filepath.Join(p.dir, "half.py")).Run())
	p.write("half.py", "def half(n): return 0")
	p.ends(adversarial.FailedAdversarial)
}

func TestCodeThatChangesDuringTheRunDoesNotPass(t *testing.T) {
	p := newProject(t)
	p.confirm = func(adversarial.Script) bool { p.write("half.py", "def half(n): return 2"); return true }
	p.ends(adversarial.Inconclusive, "half.py has changed")
}

func TestTheTestsAreConfirmedToo(t *testing.T) {
	p := newProject(t)
	p.Recording.Sandbox.Engine = sandbox.None
	p.confirm = func(s adversarial.Script) bool { return s.Name == "verify.sh" }
	p.ends(adversarial.Cancelled, "tests.py was not confirmed", "Overrides: --no-sandbox")
}

func TestAnInterruptCancels(t *testing.T) {
	p := newProject(t)
	ctx, cancel := context.WithCancel(t.Context())
	p.ctx, p.said = ctx, func(string) { cancel() }
	p.write("verify.sh", "sleep 600")
	p.ends(adversarial.Cancelled, "interrupted")
}

func TestADryRunShowsEveryLineAndAsksNobody(t *testing.T) {
	p := newProject(t)
	server := p.model(tester.Reply{}, "")
	p.DryRun, p.Recording.Sandbox.AllowNetwork = true, true
	p.write("verify.sh", "sudo id #\x1b[2K\xe9")
	p.ends(adversarial.DryRun, `1 | sudo id #\x1b[2K\xe9`, "^ privilege", "`bash ./verify.sh` in the sandbox, WITH the network", "to m at "+server.URL)
	if len(server.Requests()) > 0 {
		t.Error("the model was asked")
	}
}

func TestTheModelsTestsAreSavedLimitedAndPaidFor(t *testing.T) {
	p := newProject(t)
	p.model(tester.Reply{Text: header + "assert half(2) == 1\ndef test_over_the_limit(): assert 0"}, "prices: {m: {input: 1, output: 10}}")
	p.MaxTests, p.MaxCost, p.AutoConfirm, p.Author, p.AllowSameModel = 1, new(1.0), true, "m", true
	r := p.ends(adversarial.Pass, "cost $0.0030", "Overrides: --allow-same-model --auto-confirm allow_other_endpoint")
	if saved, err := os.ReadFile(filepath.Join(p.dir, r.TestFile)); !strings.HasPrefix(string(saved), header) || r.Account.TestsGenerated != 1 {
		t.Errorf("saved %q (%v), and counted %+v", saved, err, r.Account)
	}
}

func TestAModelThatGivesNoTests(t *testing.T) {
	for name, c := range map[string]struct {
		reply tester.Reply
		says  []string
	}{
		"error":    {tester.Reply{Status: 400}, []string{"400", `"cost": 0,`}},
		"empty":    {tester.Reply{Text: " "}, []string{"empty", "1000 tokens in, 200 out, cost unknown"}},
		"no usage": {tester.Reply{Body: "{}"}, []string{`"cost": null`}},
		"prose":    {tester.Reply{Text: "I cannot do that."}, []string{"not valid Python"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.model(c.reply, "")
			p.ends(adversarial.Inconclusive, c.says...)
		})
	}
}

func TestNothingIsSentWithoutLeaveOrOverTheLimit(t *testing.T) {
	p := newProject(t)
	server := p.model(tester.Reply{}, "")
	p.MaxCost = new(100.0)
	p.ends(adversarial.BlockedCost, "an unknown amount")
	p.MaxCost, p.Recording.Site.Settings.Adversarial.AllowOtherEndpoint = nil, false
	p.ends(adversarial.Inconclusive, "the model was not asked", "allow_other_endpoint")
	if len(server.Requests()) > 0 {
		t.Error("the model was asked")
	}
}

func TestOneRunHandlesSeveralPackagesAndBothLanguages(t *testing.T) {
	p := newProject(t)
	p.write("go.mod", "module m\ngo 1.22\n")
	p.write("slug/slug.go", "package slug\nfunc Slugify(s string) string { return s }\n")
	template, err := os.ReadFile(filepath.Join(need.Checkout(), "docs/adversarial/templates/claims_test.go.txt"))
	p.must(err)
	p.write("claims.txt", "no title, no slug\nhalf halves")
	server := tester.Serve(t, tester.Reply{Text: string(template)}, tester.Reply{Text: strings.Replace(header, "C1", "C2", 1) + "assert half(4) == 2"})
	p.settings(fmt.Sprintf("{provider: openai, base_url: %q, allow_other_endpoint: true, models: {fast: m}, prices: {m: {input: 1, output: 10}}}", server.URL))
	p.Tests, p.Files = nil, []string{"slug/slug.go", "half.py"}
	p.ends(adversarial.Pass, "TestEmptyInput", "test_half", "2000 tokens in, 400 out, cost $0.0060")

	p.write("other/a.go", "package other")
	p.write("slug/more.go", "package slug")
	p.DryRun, p.Files = true, append(p.Files, "other/a.go", "slug/more.go")
	p.ends(adversarial.DryRun, "send slug/slug.go, slug/more.go and", "as slug/acrec_adversarial_test.go, test_acrec_adversarial.py, other/acrec_adversarial_test.go")
	p.write("b.go", "package other_test")
	p.Tests = []string{"b.go", "tests.py"}
	p.ends(adversarial.DryRun, "as other/acrec_adversarial_test.go, tests.py")
}

func TestEveryFileMustBeReached(t *testing.T) {
	p := newProject(t)
	p.write("broken.py", "def broken(:")
	p.write("imported.py", "def f():\n    return 1")
	p.write("read.txt", "4")
	p.write("unread.txt", "4")
	p.write("verify.sh", "cat unread.txt")
	p.write("tests.py", "import imported\n"+header+"assert half(int(open('read.txt').read())) == 2")
	p.Files = append(p.Files, "broken.py", "imported.py", "read.txt", "unread.txt")
	p.ends(adversarial.Inconclusive, "INCONCLUSIVE: no test reached broken.py, imported.py, unread.txt\n")
}

func TestChangedLinesThatNoTestReachedAreShown(t *testing.T) {
	p := newProject(t)
	const old = "def half(n):\n    if n < 0:\n        return 0\n"
	p.write("half.py", old+"    return n // 2\n")
	p.git("git init -q; save")
	p.write("half.py", old+"    if n > 9:\n        n = 9\n        return n\n    return n // 2\n")
	p.Files, p.Changed = nil, "HEAD"
	p.ends(adversarial.Pass, "No test reached:", "half.py: 5-6\n")
}

func TestTheTesterSeesImportsButNothingPrivate(t *testing.T) {
	p := newProject(t)
	for name, text := range map[string]string{
		"half.py":            "import os, local, keys, typed, db, pem, secrets, link, big\nfrom shapes import (\n  Point,  # and more\n)\ndef half(n): return n // 2",
		"shapes/__init__.py": "from .point import Point",
		"shapes/point.py":    "class Point: SEEN_point = 1\ndef f(token, password=None): token = token.strip()",
		"unrelated.py":       "UNSEEN = 1",
		"local.py":           "UNSEEN = 1",
		"secrets.py":         "UNSEEN = 1",
		"keys.py":            "UNSEEN = 'ghp_" + strings.Repeat("a1B2", 9) + "'",
		"db.py":              "UNSEEN = connect('postgres://app:dummy-word@db/x')",
		"pem.py":             "UNSEEN = '''-----BEGIN PRIVATE KEY-----\nZHVtbXlkdW1teWR1bW15ZHVtbXlkdW1teQ==\n-----END PRIVATE KEY-----'''",
		"typed.py":           "db_password: str = 'UNSEEN'",
		"big.py":             "SEEN_big = 1\n" + strings.Repeat("\n", 60_000),
		".gitignore":         "local.py\nlocal.go",
		"go.mod":             "module m",
		"a/a.go":             "package a\nimport \"m/b\"",
		"a/near.go":          "package a\nfunc SEEN_near() { UNSEEN() } // UNSEEN",
		"a/a_test.go":        "package a\nvar UNSEEN int",
		"b/b.go":             "package b\n// SEEN_doc\ntype T int\nvar xUNSEEN int",
		"b/local.go":         "package b\nvar UNSEEN int",
	} {
		p.write(name, text)
	}
	p.git("git init -q; ln -s local.py link.py")
	server := p.model(tester.Reply{Text: "?"}, "prices: {m: {input: 1, output: 0}}")
	p.Files, p.DryRun = []string{"half.py", "a/a.go"}, true
	p.ends(adversarial.DryRun, "definitions in shapes/point.py", "definitions in big.py", "definitions in a/near.go", "definitions in b/b.go",
		"leave out local.py: git ignores it", "leave out keys.py: it may hold a secret")
	p.MaxCost = new(0.01)
	p.ends(adversarial.DryRun, "leave out big.py: it does not fit in --max-cost")
	p.DryRun = false
	p.ends(adversarial.Inconclusive, "cannot be read")
	sent := fmt.Sprint(server.Requests())
	if got := regexp.MustCompile(`\w*SEEN\w*`).FindAllString(sent, -1); !slices.Equal(got, []string{"SEEN_point", "SEEN_near", "SEEN_doc"}) {
		t.Errorf("%q were sent in %s", got, sent)
	}
	p.DryRun, p.Recording.Site.Settings.Adversarial.SendImports = true, new(false)
	if plan := fmt.Sprint(p.ends(adversarial.DryRun).Plan); strings.Contains(plan, "definitions") {
		t.Errorf("the plan is %s", plan)
	}
}

func TestAFailureIsSavedAsAValidCase(t *testing.T) {
	p := newProject(t)
	p.SaveCase, p.Recording.Sandbox.Mounts = "cases", []string{rig.TempDir(t)}
	p.write("tests.py", strings.Replace(header, "def test_half()", "@pytest.mark.parametrize('x', ['${x} \"y'])\ndef test_half(x)", 1)+"assert 0")
	r := p.ends(adversarial.FailedAdversarial, "Saved cases: cases/test_half-x-y-")
	saved, err := cases.Load(".", []string{filepath.Join(p.dir, r.Cases[0])})
	if p.must(err); !strings.Contains(fmt.Sprint(saved[0].Fill(nil).Run), `test_half[${x} "y]`) {
		t.Errorf("the case runs %v", saved[0].Run)
	}
	p.SaveCase = "half.py"
	if r, err := Run(t.Context(), p.Options); r == nil || err == nil {
		t.Errorf("saving into a file gives %v, %v", r, err)
	}
}

func TestAFixIsAddedToTheListIfThatIsSafe(t *testing.T) {
	p := newProject(t)
	for old, added := range map[string]string{
		"version: 1\nfixes:\n- id: A # kept": "\n- {id: \"T-1\", title: \"it halves\"}\n",
		"version: 1\nfixes:\n- id: t-1\n":    "",
		"{version: 1, fixes: [{id: A}]}\n":   "",
		"fixes:\n  - id: A\nversion: 1\n":    "",
	} {
		p.write(cases.FixesFile, old)
		p.must((&workflow{Options: p.Options}).listFix("T-1", "it halves"))
		if got, _ := os.ReadFile(filepath.Join(p.dir, cases.FixesFile)); string(got) != old+added {
			t.Errorf("%q became %q", old, got)
		}
	}
}

func TestBadInputMakesNoRun(t *testing.T) {
	huge := strings.Repeat("#", 5<<20)
	for says, spoil := range map[string]func(*project){
		"give --file":            func(p *project) { p.Files = nil },
		"--auto-confirm":         func(p *project) { p.AutoConfirm, p.Recording.Sandbox.Engine = true, sandbox.None },
		"absent.py":              func(p *project) { p.Files = []string{"absent.py"} },
		"absent.sh":              func(p *project) { p.Verify = "absent.sh" },
		"outside the workspace":  func(p *project) { p.Recording.Workspace = "sub" },
		"half.py is larger":      func(p *project) { p.write("half.py", huge) },
		"verify.sh is larger":    func(p *project) { p.write("verify.sh", huge) },
		"no claims":              func(p *project) { p.write("claims.txt", "") },
		"verifies nothing":       func(p *project) { p.write("verify.sh", "#!/bin/sh\n\n") },
		"needs a #! line":        func(p *project) { p.Verify = "claims.txt" },
		"neither a .py nor":      func(p *project) { p.Verify, p.Tests = "half.py", []string{"verify.sh"} },
		"both as the tests":      func(p *project) { p.Tests = []string{"half.py"} },
		"unknown tier":           func(p *project) { p.Tests, p.Tier = nil, "x" },
		"the author's model":     func(p *project) { p.Tests, p.Author = nil, "Gemini 3.5 Flash" },
		"fewer than the claims":  func(p *project) { p.Tests, p.MaxTests = nil, -1 },
		"its first line is not":  func(p *project) { p.CostLog = "half.py" },
		"--cost-log: open":       func(p *project) { p.CostLog = "absent/log.csv" },
		"unknown sandbox engine": func(p *project) { p.Recording.Sandbox.Engine = "x" },
		"no such revision":       func(p *project) { p.Changed = "--output=x" },
		"not a valid glob":       func(p *project) { p.Changed = "HEAD"; p.settings("changed: ['[']") },
	} {
		t.Run(says, func(t *testing.T) {
			p := newProject(t)
			spoil(p)
			if r, err := Run(t.Context(), p.Options); r != nil || err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v, %v", r, err)
			}
		})
	}
}

func TestChangedTakesTheBranchsOwnFiles(t *testing.T) {
	p := newProject(t)
	p.git("git init -qb base; touch gone.py theirs.py; save")
	p.Files, p.Changed = nil, "base"
	if _, err := Policy(p.Options); err == nil || !strings.Contains(err.Error(), "has changed since base") {
		t.Errorf("no change gives %v", err)
	}
	p.git(`git branch work; echo 1 > theirs.py; save; git checkout -q work
		rm gone.py; echo 2 > 'é [1].py'; save; echo >> half.py; echo >> tests.py; touch new.go test_x.py notes.md`)
	in := new(inputs)
	if p.must(in.loadSubjects(p.Options)); !slices.Equal(in.paths(), []string{"half.py", "é [1].py", "new.go"}) {
		t.Errorf("took %q", in.paths())
	}
	p.write("verify.sh", "rm é*")
	p.ends(adversarial.BlockedOperation, "é [1].py")
	p.git("git checkout -q --orphan other; save")
	if _, err := Policy(p.Options); err == nil || !strings.Contains(err.Error(), "no merge base") {
		t.Errorf("no common history gives %v", err)
	}
}

func TestRowsAreAddedInTheLogsOwnSpelling(t *testing.T) {
	head, _ := continuation("", nil)
	for old, want := range map[string]string{
		head:         "a,b\n",
		head + "x,y": "\na,b\n",
		"\ufeff" + strings.ToUpper(strings.Replace(head, "\n", "\r\n", 1)): "a,b\r\n",
	} {
		if got, err := continuation(old, [][]string{{"a", "b"}}); got != want {
			t.Errorf("after %q comes %q, %v", old, got, err)
		}
	}
}

func TestReadsAreJudgedByTheBuiltInDenials(t *testing.T) {
	t.Run("a credential", func(t *testing.T) {
		p := newProject(t)
		p.AllowDangerous = true
		p.write("verify.sh", "echo dummy > ~/.vault-token; cat ~/.vault-token")
		p.ends(adversarial.BlockedOperation, "read ~/.vault-token")
	})
	t.Run("ordinary files", func(t *testing.T) {
		p := newProject(t)
		p.AllowDangerous = true
		p.write(".env", "MODE=test\n")
		p.write("verify.sh", "set -e; . ./.env; echo a > ~/notes; cat ~/notes half.py /etc/passwd; grep -r half .")
		p.ends(adversarial.Pass)
	})
}

func TestTooManyEventsToJudgeAreAGap(t *testing.T) {
	w := newEventBuffer(sample.Start(), nil)
	w.events = make([]event.Event, maxBuffered-1, maxBuffered+9)
	for range 5 {
		w.Publish(new(sample.Exit(1, 0)))
	}
	if len(w.events) != maxBuffered+1 || w.events[maxBuffered].Gap == nil {
		t.Errorf("kept %d events", len(w.events))
	}
}

func TestOnlyPassAndDryRunExitZero(t *testing.T) {
	for status, want := range map[adversarial.Status]int{adversarial.Pass: 0, adversarial.DryRun: 0, adversarial.Inconclusive: 3, adversarial.Cancelled: 1, "": 1} {
		if got := status.Answer().ExitCode(); got != want {
			t.Errorf("%q exits %d", status, got)
		}
	}
}
