package main_test

import (
	"encoding/json"
	"fmt"
	"html"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

// A reportTrace is what the page's script is given of a run.
type reportTrace struct {
	Events []struct {
		Seq              uint64
		Process          int
		Program, Role    string
		Judgement, Claim any
	}
	Processes []struct{ Name string }
	Calls     []struct {
		Name, Kernel, Ambiguous string
		Wrong                   bool
		Effects                 []string
	}
}

func reportTraces(t *testing.T, page string) (traces []reportTrace) {
	t.Helper()
	if err := json.Unmarshal([]byte(regexp.MustCompile(`(?s)application/json">(.*?)</script>`).FindStringSubmatch(page)[1]), &traces); err != nil {
		t.Fatal(err)
	}
	return traces
}

// reportAgrees holds the page against `project compliance` and `project verdicts`, which must have these statuses.
func reportAgrees(t *testing.T, u *rig.User, policy, cases string, args ...string) (page string) {
	t.Helper()
	page = u.Acrec(append([]string{"report", "-o", "-"}, args...)...).Exits(0).Stdout
	text := html.UnescapeString(page)
	type finding struct{ Message, Program string }
	var judged struct {
		Status                    string
		Findings, Blocked, Waived []finding
		Gaps                      []struct{ Reason string }
	}
	u.Acrec(append([]string{"project", "compliance", "--format", "json"}, args...)...).JSON(&judged)
	var verdicts struct {
		Status string
		Cases  []struct{ Verdict string }
	}
	u.Acrec(append([]string{"project", "verdicts", "--format", "json"}, args...)...).JSON(&verdicts)
	if len(verdicts.Cases) == 0 {
		verdicts.Status = ""
	}
	for line, want := range map[string][2]string{"Policy": {judged.Status, policy}, "Cases": {verdicts.Status, cases}} {
		shown := append(regexp.MustCompile(line+`</a></th><td><span class="mark (\w+)"`).FindStringSubmatch(page), "", "")[1]
		if shown != want[0] || shown != want[1] {
			t.Errorf("%s: the page says %q and the command %q, want %q", line, shown, want[0], want[1])
		}
	}
	counts := map[string]int{}
	for _, c := range verdicts.Cases {
		counts[c.Verdict]++
	}
	var says []string
	if cases != "" {
		says = append(says, fmt.Sprintf("%d passed, %d failed, %d inconclusive", counts["pass"], counts["fail"], counts["inconclusive"]))
	}
	for class, list := range map[string][]finding{"finding": judged.Findings, "blocked": judged.Blocked, "waived": judged.Waived} {
		if n := strings.Count(page, `class="entry `+class+`"`); n != len(list) {
			t.Errorf("the page lists %d as %s, and the command %d", n, class, len(list))
		}
		for _, f := range list {
			says = append(says, f.Message)
		}
	}
	for _, g := range judged.Gaps {
		says = append(says, g.Reason)
	}
	for _, want := range says {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	return page
}

func TestReportAgreesOnWhoDidItAndOnWaivers(t *testing.T) {
	u := rig.New(t)
	u.Sh("mkdir ~/.ssh; echo dummy > ~/.ssh/id_ed25519; cp /bin/true gcc").Exits(0)
	u.Write("build.sh", "read key < ~/.ssh/id_ed25519\nexec ./gcc -c a.c\n")
	u.Acrec("record", "--", "sh", "build.sh").Exits(0)
	var judged struct {
		Findings []struct {
			ID, Program string
			Events      []uint64
		}
	}
	u.Acrec("project", "compliance", "--format", "json").Exits(1).JSON(&judged)
	theft, trace := judged.Findings[0], reportTraces(t, reportAgrees(t, u, "fail", ""))[0]
	var blamed []string
	for _, e := range trace.Events {
		if e.Judgement != nil {
			blamed = append(blamed, fmt.Sprint(e.Seq, " ", e.Program, " before ", trace.Processes[e.Process-1].Name))
		}
	}
	if want := fmt.Sprint(theft.Events[0], " sh before gcc"); theft.Program != "sh" || !slices.Equal(blamed, []string{want}) {
		t.Errorf("the command blames %s, and the page %q", theft.Program, blamed)
	}
	u.Write("acrec.policy.yaml", "version: 1\nextends: builtin\nwaivers: [{finding: '"+theft.ID+"', reason: known, expires: 2099-01-01}]\n")
	reportAgrees(t, u, "pass", "")
	reportAgrees(t, u, "fail", "", "--as-of", "2099-06-01")
}

func TestReportAgreesOnAnInterruptedBatch(t *testing.T) {
	u := killedBatch(t)
	reportAgrees(t, u, "inconclusive", "inconclusive", "--label", "version=2")
	reportAgrees(t, u, "inconclusive", "inconclusive", "--label", "version=2", "--case", "b")
}

func TestReportAgreesOnStaleAndDamagedRuns(t *testing.T) {
	u := inCheckout(t, map[string]string{"a.case.yaml": passingCase("a"), "b.case.yaml": passingCase("b")})
	u.Acrec("test").Exits(0)
	reportAgrees(t, u, "pass", "pass")
	u.Sh("echo : >> app.sh").Exits(0)
	reportAgrees(t, u, "inconclusive", "inconclusive")
	u.Acrec("test", "--case", "a").Exits(0)
	reportAgrees(t, u, "pass", "inconclusive")

	whole, err := os.ReadFile(u.Runs("last")[0].File)
	if err != nil {
		t.Fatal(err)
	}
	for _, length := range []int{len(whole) - 1, 20} {
		reportAgrees(t, u, "inconclusive", "inconclusive", u.Write("cut.acrec", string(whole[:length])))
	}
}

func TestReportAgreesOnClaims(t *testing.T) {
	reportAgreesOnClaims(t, recordClaimsForReport(t))
	u := rig.New(t)
	u.Write("protected/a", "")
	u.Acrec("record", "--", u.Write("claude", auditStandIn)).Exits(0)
	u.Sh("acrec report -o -").Says(`"kernel":"unlogged","wrong":true`, `"write   ./quiet, by touch"`, `"write   ./protected/late, by sh"`)
	reportAgreesOnClaims(t, u)
}

func reportAgreesOnClaims(t *testing.T, u *rig.User) {
	t.Helper()
	var listed struct {
		Claims        []struct{ ID, Kernel, Ambiguous string }
		Discrepancies []struct{ Rule string }
	}
	command := u.Acrec("project", "claims")
	u.Acrec("project", "claims", "--format", "json").JSON(&listed)
	var got, want []string
	wrong := 0
	for _, c := range reportTraces(t, reportAgrees(t, u, "fail", ""))[0].Calls {
		if command.Says(c.Effects...); c.Name != "" {
			got = append(got, c.Name+" "+c.Kernel+" "+c.Ambiguous)
		}
		if c.Wrong {
			wrong++
		}
	}
	for _, c := range listed.Claims {
		want = append(want, c.ID+" "+c.Kernel+" "+c.Ambiguous)
	}
	if len(got) == 0 || !slices.Equal(got, want) || wrong != len(listed.Discrepancies) {
		t.Errorf("the page has %q with %d wrong, and the command %q with %v", got, wrong, want, listed.Discrepancies)
	}
}
