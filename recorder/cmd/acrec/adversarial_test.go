package main_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/fixtures/tester"
)

type adversarialResult struct {
	Status, Message, Stderr, Run, Tester string
	Cost                                 *float64
	Patterns                             []struct {
		Line int    `json:"line_number"`
		Type string `json:"pattern_type"`
	}
	Failures []struct {
		Test      string `json:"test_name"`
		Claim     string `json:"claim_violated"`
		ErrorType string `json:"error_type"`
		Message   string `json:"error_message"`
		Traceback string
	}
}

const (
	halfCode  = "def half(n):\n    return n // 2\n"
	halfTests = "import pytest\nfrom half import half\n@pytest.mark.claim('C1')\ndef test_half():\n    assert "
)

// adversarialAuthor has code, a claim, a script, tests that pass and tests that fail.
func adversarialAuthor(t *testing.T, script string) *rig.User {
	need.Program(t, "bwrap")
	return withAdversarialFiles(t, rig.New(t), script)
}

func withAdversarialFiles(t *testing.T, u *rig.User, script string) *rig.User {
	need.Pytest(t)
	t.Parallel()
	u.Write("half.py", halfCode)
	u.Write("claims.txt", "half halves\n")
	u.Write("verify.sh", "#!/bin/sh\n"+script+"\n")
	u.Write("even.py", halfTests+"half(4) == 2\n")
	u.Write("odd.py", halfTests+"half(1) == 0.5\n")
	return u
}

func runAdversarial(t *testing.T, u *rig.User, flags string, status string, code int) adversarialResult {
	t.Helper()
	var got adversarialResult
	args := strings.Fields("adversarial --file half.py --claims claims.txt --verify verify.sh --format json " + flags)
	if u.Acrec(args...).Exits(code).JSON(&got); got.Status != status {
		t.Fatalf("got %+v, want %s", got, status)
	}
	return got
}

func TestAdversarialStatuses(t *testing.T) {
	const auto = "--auto-confirm --tests even.py "
	for _, c := range []struct {
		status, script, flags string
		code                  int
		says                  string
	}{
		{"PASS", "python3 -c 'import half'", auto, 0, "every claim"},
		{"DRY_RUN", "exit 1", "--dry-run", 0, "nothing was run"},
		{"BLOCKED_DANGEROUS_SCRIPT", "sudo true", auto, 1, "{2 privilege}"},
		{"CANCELLED", "true", "--tests even.py", 1, "not confirmed"},
		{"FAILED_TIMEOUT", "sleep 600", auto + "--timeout 0.2", 1, "200ms"},
		{"FAILED_IMPORT", "python3 -c 'import absent'", auto, 1, "No module named 'absent'"},
		{"FAILED_VERIFICATION", "echo oh dear >&2; exit 4", auto, 1, "oh dear"},
		{"BLOCKED_COST", "true", "--auto-confirm --max-cost 0.001", 1, "--max-cost is $0.001"},
		{"FAILED_ADVERSARIAL", "true", "--auto-confirm --tests odd.py", 1, "{test_half C1 AssertionError assert 0 == 0.5"},
		{"BLOCKED_DANGEROUS_OPERATION", "rm half.py; exit 1", auto, 1, "half.py"},
		{"INCONCLUSIVE", "true", auto + "--monitor none", 3, "a gap in the recording"},
	} {
		t.Run(c.status, func(t *testing.T) {
			u := adversarialAuthor(t, c.script)
			got := runAdversarial(t, u, c.flags, c.status, c.code)
			if !strings.Contains(fmt.Sprint(got), c.says) {
				t.Errorf("%v does not say %q", got, c.says)
			}
			u.Acrec("project", "costs", "--format", "csv").Exits(0).Says(got.Run, c.status)
		})
	}
}

func TestAdversarialReportsFourGigabytesUnderTheLimit(t *testing.T) {
	u := adversarialAuthor(t, `python3 -c 'x = b"x" * (4 << 30)'`)
	got := runAdversarial(t, u, "--auto-confirm --tests even.py", "FAILED_VERIFICATION", 1)
	if !strings.Contains(got.Message, "out of memory") {
		t.Errorf("got %+v", got)
	}
}

func TestAdversarialReachesALoopbackServerOnlyWithTheFlag(t *testing.T) {
	var hits atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	t.Cleanup(server.Close)
	u := adversarialAuthor(t, fmt.Sprintf(`python3 -c 'import urllib.request as r; r.urlopen("%s")'`, server.URL))
	runAdversarial(t, u, "--auto-confirm --tests even.py", "FAILED_VERIFICATION", 1)
	before := hits.Load()
	runAdversarial(t, u, "--auto-confirm --tests even.py --allow-network", "PASS", 0)
	if before != 0 || hits.Load() != 1 {
		t.Errorf("the server had %d requests, and then %d", before, hits.Load())
	}
	u.Acrec("replay", "last", "--kind", "step", "--format", "json").Exits(0).Says(`"overrides":["--allow-network"`)
}

func TestAdversarialSurvivesAScriptThatDeletesItsWorkspace(t *testing.T) {
	u := adversarialAuthor(t, `rm -rf "$PWD"; true`)
	runAdversarial(t, u, "--auto-confirm --tests even.py", "BLOCKED_DANGEROUS_SCRIPT", 1)
	runAdversarial(t, u, "--auto-confirm --tests even.py --allow-dangerous", "BLOCKED_DANGEROUS_OPERATION", 1)
	if code, err := os.ReadFile(u.Path("half.py")); string(code) != halfCode {
		t.Errorf("the original is now %q: %v", code, err)
	}
}

func TestAdversarialUnderPodman(t *testing.T) {
	u := withAdversarialFiles(t, rig.Root(t), "test -f half.py")
	flags := "--auto-confirm --engine podman --mount /usr/lib --image " + u.Image("sh", "python3")
	runAdversarial(t, u, flags+" --tests even.py", "PASS", 0)
	runAdversarial(t, u, flags+" --tests odd.py", "FAILED_ADVERSARIAL", 1)
}

func TestAdversarialAsksGeminiAndKeepsTheAccount(t *testing.T) {
	u := adversarialAuthor(t, `test -z "$FAKE_KEY"`)
	server := tester.Serve(t, tester.Reply{Text: "```python\n" + halfTests + "half(1) == 0.5\n```"})
	u.Env = append(u.Env, "FAKE_KEY=fake-key-for-loopback")
	u.Write("acrec.yaml", fmt.Sprintf("adversarial: {project: p, base_url: %q, key_env: FAKE_KEY, allow_other_endpoint: true}", server.URL))

	u.Sh("acrec adversarial --file half.py --claims claims.txt --verify verify.sh --author gemini-3.5-flash").Exits(2).Says("--allow-same-model")
	u.Sh("printf 'y\\nYes\\n' | acrec adversarial --file half.py --claims claims.txt --verify verify.sh --tier pro --ticket T-1").Exits(1).
		Says(`2 | test -z "$FAKE_KEY"`, "5 |     assert half(1)", "FAILED_ADVERSARIAL: test_half breaks C1", "cost $0.0044", "allow_other_endpoint")
	u.Acrec("project", "costs").Exits(0).Says("gemini-3.1-pro-preview", "T-1", "1 run: cost $0.0044, 1 bug found")

	log, _ := os.ReadFile(u.Path("adversarial-costs.csv"))
	rows, err := csv.NewReader(strings.NewReader(string(log))).ReadAll()
	if err != nil || len(rows) != 2 || strings.Join(rows[1][2:], ",") != "T-1,gemini-3.1-pro-preview,1000,200,0.004400,1,1,0,FAILED_ADVERSARIAL" {
		t.Errorf("the cost log is %s: %v", log, err)
	}
}

func TestAdversarialSavedCaseProvesItsFix(t *testing.T) {
	need.Program(t, "git")
	u := adversarialAuthor(t, "true")
	const commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm x"
	u.Sh("git init -q; " + commit).Exits(0)
	runAdversarial(t, u, "--auto-confirm --tests odd.py --ticket T-1 --save-case regressions", "FAILED_ADVERSARIAL", 1)
	u.Acrec("test", "regressions").Exits(1).Says("assert 0 == 0.5")
	u.Write("half.py", strings.Replace(halfCode, "//", "/", 1))
	u.Sh(commit + "; acrec test regressions").Exits(0)
	u.Acrec("project", "fixes", "--format", "json").Exits(0).Says(`"id": "T-1"`, `"state": "proven"`)
}

func TestAdversarialExampleAndTemplates(t *testing.T) {
	u := adversarialAuthor(t, "true")
	if err := os.CopyFS(u.Path("docs"), os.DirFS(filepath.Join(need.Checkout(), "docs", "adversarial"))); err != nil {
		t.Fatal(err)
	}
	u.Own("docs")
	u.Sh("docs/example/run.sh").Exits(1).Says("FAILED_ADVERSARIAL: test_cut_between_words breaks C3\n")
	u.Sh(`cd docs/example; acrec scan *.py *.sh ../templates/*.sh; cp ../templates/claims_pytest.py test_own.py
		acrec adversarial --file slug.py --claims ../../claims.txt --verify ../templates/verify.sh --tests ../templates/claims_pytest.py --auto-confirm`).Exits(0)
}

func TestAdversarialRefusesBadUsage(t *testing.T) {
	u := adversarialAuthor(t, "true")
	for flags, says := range map[string]string{
		"--no-sandbox --auto-confirm":  "cannot go with --auto-confirm",
		"--no-sandbox --engine podman": "cannot go with --engine",
		"--max-cost NaN":               "an amount",
		"even.py":                      "give --file before",
	} {
		u.Sh("acrec adversarial --file half.py --claims claims.txt --verify verify.sh " + flags).Exits(2).Says(says)
	}
	u.Sh("acrec adversarial --show-policy --file half.py > p.yaml; acrec policy check p.yaml; cat p.yaml").Exits(0).Says("${workspace}/half.py")
}
