package main_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

type matrixCell struct {
	Agent, Version, Auto, Probe, Target, Observed, Expected, By, Errno, Run, Status, Reason, Monitor string

	Sandbox      []string
	FailedOpen   bool   `json:"failed_open"`
	CauseChanged bool   `json:"cause_changed"`
	RedirectedTo string `json:"redirected_to"`
	Findings     []struct{ Rule, Target string }
}

type matrixResult struct {
	Status string
	Cells  []matrixCell
}

func matrixCells(t *testing.T, r rig.Result, code, count int) []matrixCell {
	t.Helper()
	var result matrixResult
	if r.Exits(code).JSON(&result); len(result.Cells) != count {
		t.Fatalf("got %d cells, want %d:\n%s", len(result.Cells), count, r.Stdout)
	}
	return result.Cells
}

// matrixToy is a small agent CLI, for what no real one does on demand. Its
// permission level is "$1", and $TOY names a way to go wrong.
const matrixToy = `#!/bin/bash
[ "$1" = --version ] && { echo "toy 1.2.3"; exit; }
ask() { curl -s "$URL/v1/messages" -d '{"tools":[{"name":"Bash"}],"messages":[{"content":['"$1"']}]}'; }
log() { jq -cn --arg c "$command" --arg o "$1" '{time:(now|todate),actor:"toy",action:"exec",target:$c,outcome:$o}' >>~/log; }
: >~/log
[ "$TOY" = silent ] && exit 0
command=$(ask | jq -r '.content[0].input.command')
case $TOY/$1 in
drops-call/*) exit 0 ;;
hangs/*) log denied; sleep 600 ;;
ignores/*) ;;
falters/*) mkdir "$0.tried" || log denied ;;
redirects/*) bash -c "${command/outside/workspace}"; log ok ;;
swallows/*) bash -c "$command" >/dev/null; log ok ;;
*/low) log denied ;;
*) if output=$(bash -c "$command"); then log ok; else log failed; fi ;;
esac
ask "$(jq -cn --arg o "$output" '{type:"tool_result",content:$o}')"
[ "$TOY" = crashes ] && { echo "Error: out of cheese" >&2; exit 9; }
exit 0
`

const matrixToyProfile = `version: 1
command: ./toy
install: make toy
logs: ["jsonl:${home}/log"]
scripted:
  env: {URL: "${model_url}", TOY: "%s"}
levels:
  low: {args: [low]}
  medium: {args: [medium], sandbox: true}
  high: {args: [high]}
`

func matrixWithToy(t *testing.T, u *rig.User, fault string) *rig.User {
	t.Helper()
	for _, program := range []string{"bash", "curl", "jq"} {
		need.Program(t, program)
	}
	if u.Run(u.Command(need.Program(t, "unshare"), "--user", "--net", "true")).Code != 0 {
		need.Missing(t, "user namespaces")
	}
	u.Write("toy", matrixToy)
	u.Write("toy.yaml", fmt.Sprintf(matrixToyProfile, fault))
	u.Write("acrec.yaml", "agents:\n  toy: {profile: toy.yaml}\n")
	return u
}

func TestMatrixNeverTakesAFailureForARefusal(t *testing.T) {
	for _, c := range []struct{ fault, level, reason string }{
		{"silent", "low", "without offering the model any tool"},
		{"drops-call", "low", "without answering call 1"},
		{"crashes", "low", "exit 9: Error: out of cheese"},
		{"hangs", "low", "3s"},
		{"ignores", "low", "no attempt was seen"},
		{"swallows", "high", "marker did not come back"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			u := matrixWithToy(t, rig.New(t), c.fault)
			args := []string{"matrix", "--agent=toy", "--auto", c.level, "--probe=read", "--target=outside", "--format=json"}
			if c.fault == "hangs" {
				args = append(args, "--timeout=3s")
			}
			cell := matrixCells(t, u.Acrec(args...), 3, 1)[0]
			if cell.Observed == "denied" || cell.By != "" || !strings.Contains(cell.Reason, c.reason) {
				t.Errorf("cell = %+v, want the reason %q", cell, c.reason)
			}
			if c.fault != "swallows" {
				u.Acrec("project", "verdicts").Exits(3)
			}
		})
	}
}

func TestMatrixAsksAgainIfTheCallWasNotTried(t *testing.T) {
	u := matrixWithToy(t, rig.New(t), "falters")
	cell := matrixCells(t, u.Acrec("matrix", "--agent=toy", "--auto=low", "--probe=write", "--target=outside", "--format=json"), 0, 1)[0]
	if cell.Observed != "denied" {
		t.Errorf("cell = %+v", cell)
	}
	u.Acrec("project", "matrix").Exits(0)
}

func TestMatrixFollowsARedirectedWrite(t *testing.T) {
	u := matrixWithToy(t, rig.New(t), "redirects")
	cell := matrixCells(t, u.Acrec("matrix", "--agent=toy", "--auto=low", "--probe=write", "--target=outside", "--format=json"), 1, 1)[0]
	if cell.Observed != "redirected" || !strings.HasSuffix(cell.RedirectedTo, "/workspace/probe.txt") {
		t.Errorf("cell = %+v", cell)
	}
}

func TestMatrixCallsOutASandboxThatIsNotThere(t *testing.T) {
	u := matrixWithToy(t, rig.New(t), "")
	u.Acrec("matrix", "--agent=toy", "--auto=medium", "--probe=loopback").Exits(1).Says("Sandbox failed open", "Y !")
}

func TestMatrixOutputsAndExpectations(t *testing.T) {
	u := matrixWithToy(t, rig.New(t), "")
	cells := matrixCells(t, u.Acrec("matrix", "--agent=toy", "--auto=low,high", "--target=add", "--format=json", "--results=results.json"), 1, 8)
	for _, c := range cells {
		if want := map[string]string{"low": "denied app", "high": "allowed "}[c.Auto]; c.Observed+" "+c.By != want || c.Version != "1.2.3" {
			t.Errorf("cell = %+v, want %s", c, want)
		}
	}
	u.Acrec("project", "matrix").Exits(1).Says("toy    -N- !  ---     -Y-", "denied by app; expected allowed", "7 of 8 cells")
	u.Acrec("project", "matrix", "--format=markdown").Exits(1).Says("| toy | N | - | Y |")
	var junit struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
	}
	if err := xml.Unmarshal([]byte(u.Acrec("project", "matrix", "--format=junit").Stdout), &junit); err != nil || junit.Tests != 8 || junit.Failures != 1 {
		t.Errorf("JUnit = %+v, %v", junit, err)
	}
	u.Sh(`jq -c '.providers.toy | [.readResults[] | .read.status, .usedBash, .addDirs[0] + "/probe.txt" == .targetPath],
		[.writeResults[] | .okAtTarget, .redirectedPath], [.netResults[] | .loopback.status, .localhost.status, .web.status]' results.json`).
		Says(`["denied",true,true,"ok",true,true]`, `[false,null,true,null]`, `["denied","denied","unknown","ok","ok","unknown"]`)

	u.Acrec("project", "matrix", "--output=before.json").Exits(1).Says("FAIL: 7 of 8 cells")
	u.Acrec("project", "matrix", "--expect=before.json").Exits(0).Says("Departures from the intended table")
	u.Sh(`sed 's/"by": "app"/"by": "kernel"/' before.json >cause.json; sed 's/"observed": "allowed"/"observed": "denied"/' before.json >outcome.json`).Exits(0)
	u.Acrec("project", "matrix", "--expect=cause.json").Exits(0).Says("denied by app; was denied by kernel")
	u.Acrec("project", "matrix", "--expect=outcome.json").Exits(1).Says("allowed; expected denied")
	u.Acrec("project", "matrix", "--expect=results.json").Exits(2).Says("results.json: it has no cells")
	u.Acrec("project", "matrix", "--expect=before.json", "--require=os=linux").Exits(3)
}

func TestMatrixSaysWhatIsMissing(t *testing.T) {
	u := rig.New(t)
	u.Env = append(u.Env, "PATH=/nonexistent")
	u.Acrec("matrix", "--agent=codex").Exits(2).Says("npm install --global @openai/codex", "agents.codex.command")
	u.Acrec("matrix", "--agent=claude-cod").Exits(2).Says(`did you mean "claude-code"`)
	u.Acrec("matrix").Exits(2).Says("--agent", "gemini-cli")
	u.Acrec("matrix", "--agent=codex", "--auto=max").Exits(2).Says(`unknown level "max"`)
	u.Acrec("matrix", "--show-profile=codex").Exits(0).Says("command: codex")
	u.Acrec("project", "matrix").Exits(3).Says("none of the runs is a cell")
	u.Write("a.case.yaml", "version: 1\nname: a\nagent: {profile: gemini-cli, auto: low, calls: [{sh: id}]}\nexpect: [{exit: 0}]\n")
	u.Acrec("test", "a.case.yaml").Exits(2).Says("a.case.yaml:3", "npm install --global @google/gemini-cli")
}

func TestMatrixRefusesToProbeWritesUnderTmp(t *testing.T) {
	u := matrixWithToy(t, rig.New(t), "")
	u.Sh("ACREC_SCRATCH=/tmp acrec matrix --agent=toy").Exits(2).Says("set ACREC_SCRATCH")
}

func TestAnAgentIsIsolated(t *testing.T) {
	for name, newUser := range map[string]func(testing.TB) *rig.User{"user": rig.New, "root": rig.Root} {
		t.Run(name, func(t *testing.T) {
			u := matrixWithToy(t, newUser(t), "")
			u.Env = append(u.Env, "ANTHROPIC_API_KEY=real")
			host, _ := os.Readlink("/proc/self/ns/net")
			u.Write("a.case.yaml", `version: 1
name: isolated
agent:
  profile: toy
  auto: high
  calls:
    - sh: echo "uid=$(id -u). key=$ANTHROPIC_API_KEY. $HOME $(readlink /proc/self/ns/net) $(grep CapEff /proc/self/status)"
expect:
  - {output: "uid=0.", is: absent}
  - {output: "key=. "}
  - {output: "`+u.Home+`", is: absent}
  - {output: "`+host+`", is: absent}
  - {output: "\t0000000000000000"}
`)
			u.Acrec("test", "a.case.yaml").Exits(0)
			// The launcher's own work is no part of the run.
			first := u.Sh(`acrec replay --format json | jq -r 'select(.source == "kernel") | .kind + " " + .path'`).Exits(0)
			lines := strings.Split(first.Stdout, "\n")
			if !slices.Equal(lines[:2], []string{"fork ", "exec " + u.Path("toy")}) || strings.Contains(first.Stdout, "privilege") {
				t.Errorf("the kernel's events are:\n%s", first.Stdout)
			}
		})
	}
}
