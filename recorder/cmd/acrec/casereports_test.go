package main_test

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// reportedProject has run a case of each verdict. The failing one is hostile to every format.
func reportedProject(t *testing.T) *rig.User {
	u := rig.New(t)
	u.Write("acrec.fixes.yaml", "version: 1\nfixes:\n- {id: F-1, title: \"<b>|\\e[2J\"}\n- {id: F-2}\n")
	u.Write("my cases/fail #1.case.yaml", `version: 1
name: "=a|b <script>\e[2J\nc"
fixes: F-1
run: printf '\033[2J<script>\377'
expect:
  - exit: 1
`)
	u.Write("my cases/rest.case.yaml", "version: 1\nname: ${is}\nmatrix: {is: [absent, denied]}\nfiles: {a: x}\nrun: 'true'\nexpect: [{read: a, is: '${is}'}]")
	u.Acrec("test").Exits(1)
	return u
}

func TestCaseReports(t *testing.T) {
	u := reportedProject(t)
	for _, projection := range []string{"verdicts", "fixes"} {
		for _, format := range []string{"table", "markdown", "junit"} {
			out := u.Acrec("project", projection, "--format", format).Exits(1).Stdout
			if strings.ContainsAny(out, "\x1b\ufffd") || format != "table" && strings.Contains(strings.ReplaceAll(out, `\<`, ""), "<script>") {
				t.Errorf("%s as %s lets recorded text through:\n%s", projection, format, out)
			}
		}
	}
	for projection, want := range map[string]string{
		"verdicts": "{3 1 1} [{case-failed error [{{{my%20cases/fail%20%231.case.yaml} {6}}}]} {case-inconclusive warning [{{{my%20cases/rest.case.yaml} {1}}}]}]",
		"fixes":    "{3 2 1} [{fix-open error [{{{acrec.fixes.yaml} {3}}}]} {fix-uncovered warning [{{{acrec.fixes.yaml} {4}}}]}]",
	} {
		if got := fmt.Sprint(caseTestCounts(t, u, projection), " ", caseAlerts(u, projection)); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", projection, got, want)
		}
	}
}

func caseTestCounts(t *testing.T, u *rig.User, projection string) any {
	var junit struct {
		Suite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(u.Acrec("project", projection, "--format", "junit").Stdout), &junit); err != nil {
		t.Fatal(err)
	}
	return junit.Suite
}

func caseAlerts(u *rig.User, projection string) any {
	var sarif struct {
		Runs []struct {
			Results []struct {
				RuleID, Level string
				Locations     []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	u.Acrec("project", projection, "--format", "sarif").JSON(&sarif)
	return sarif.Runs[0].Results
}

func TestCaseReportsFitTheirThirdPartySchemas(t *testing.T) {
	sarif, err := jsonschema.NewCompiler().Compile(need.Data(t, "schemas", "sarif-schema-2.1.0.json"))
	if err != nil {
		t.Fatal(err)
	}
	xmllint, u := need.Program(t, "xmllint"), reportedProject(t)
	for _, command := range []string{"project verdicts", "project fixes", "test --prove", "test --case absent", "project verdicts --case none"} {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(u.Sh("acrec " + command + " --format sarif").Stdout))
		if err == nil {
			err = sarif.Validate(document)
		}
		if err != nil {
			t.Errorf("%s: %v", command, err)
		}
		u.Sh("acrec " + command + " --output out.xml")
		if out, err := exec.Command(xmllint, "--noout", "--schema", need.Data(t, "schemas", "junit-10.xsd"), u.Path("out.xml")).CombinedOutput(); err != nil {
			t.Errorf("%s: %s", command, out)
		}
	}
}

func TestCaseWaiver(t *testing.T) {
	u := rig.New(t)
	text := "version: 1\nname: a\nfiles: {s: x}\nrun: cat s\npolicy:\n  files: {read: {deny: [s]}}\n"
	u.Write("a.case.yaml", text)
	var report struct {
		Cases []struct{ Findings []struct{ ID string } }
	}
	u.Acrec("test", "--format", "json").Exits(1).JSON(&report)
	u.Write("a.case.yaml", text+"  waivers: [{finding: '"+report.Cases[0].Findings[0].ID+"', reason: known and accepted, expires: 2999-01-01}]\n")
	u.Acrec("test").Exits(0).Says("1 waived")
	u.Acrec("project", "verdicts", "--format", "sarif").Exits(0).Says(`"results": []`, `"resultsWaived": 1`)
	u.Acrec("project", "verdicts", "--as-of", "2999-01-03").Exits(1)
}

// TestCaseShards records each shard on a machine of its own, and imports their runs.
func TestCaseShards(t *testing.T) {
	u := rig.New(t)
	key := u.Sh("ACREC_SIGNING_KEY=../ci.key acrec key").Exits(0).Stdout
	u.Write("cases/a.case.yaml", "version: 1\nname: a\nmatrix: {n: [1, 2, 3]}\nrun: 'true'\nexpect: [{exit: 0}]")
	u.Sh(`for i in 1 2; do
		export HOME=$HOME/$i ACREC_SIGNING_KEY=../ci.key CI_JOB_URL=https://ci.example/$i
		acrec test --shard $i/2 --label shard=$i --jobs 2 cases/
		acrec export --output ../shard-$i.acrec
	done`).Exits(0).Says("2 passed", "1 passed")
	u.Acrec("project", "verdicts", "../shard-1.acrec", "../shard-2.acrec").Exits(3).Says("3 inconclusive")
	u.Write("acrec.yaml", "trust:\n  - "+key)
	u.Sh("acrec import ../shard-1.acrec; acrec project verdicts --require shard=1,2").Exits(3)
	u.Sh("acrec import ../*.acrec; acrec project verdicts --require shard=1,2").Exits(0).Says("3 passed")
	u.Acrec("project", "verdicts", "--format", "json").Says("https://ci.example/2")
}

func TestCaseExampleInTheManual(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(need.Checkout(), "docs/reference/cases.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	u := rig.New(t)
	u.Write("secret.case.yaml", example)

	terminal, line, err := pty.Open()
	if err != nil {
		need.Missing(t, "a pseudo-terminal")
	}
	defer terminal.Close()
	cmd := u.Command("acrec", "test", "secret.case.yaml")
	cmd.Stdout, cmd.Stderr = line, line
	err = cmd.Start()
	line.Close()
	shown, _ := io.ReadAll(terminal) // ends with EIO
	if err != nil || cmd.Wait() != nil || !strings.Contains(string(shown), "(1/2") || !strings.Contains(string(shown), "PASS: 2 passed") {
		t.Errorf("%v; a progress bar and a pass should be in %q", err, shown)
	}
	if piped := u.Acrec("test", "secret.case.yaml").Exits(0); piped.Stderr != "" {
		t.Errorf("off a terminal, stderr has %q", piped.Stderr)
	}
}
