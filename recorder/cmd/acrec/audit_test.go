package main_test

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

type auditClaims struct {
	Claims []struct {
		ID, Action, Target, Outcome, Kernel, By, Log string
		Effects                                      []struct{ Path, Outcome string }
	}
	Logs []struct {
		Format  string
		Foreign bool
	}
}

func auditClaimsOf(u *rig.User) (list auditClaims) {
	u.Acrec("project", "claims", "last", "--format", "json").Exits(0).JSON(&list)
	return list
}

// auditFindings lists the last run's findings and gaps in a few words, sorted.
func auditFindings(u *rig.User) string {
	var result struct {
		Findings []struct {
			Rule, Target string
			Count        int
			Claim        *struct{ ID, Tool string }
		}
		Gaps []struct{ Reason string }
	}
	u.Acrec("project", "compliance", "last", "--format", "json").JSON(&result)
	var lines []string
	for _, f := range result.Findings {
		line := fmt.Sprintf("%s %s x%d", f.Rule, strings.ReplaceAll(f.Target, u.Work+"/", ""), f.Count)
		if f.Claim != nil && f.Claim.Tool != "" {
			line += " in " + f.Claim.ID
		}
		lines = append(lines, line)
	}
	for _, g := range result.Gaps {
		lines = append(lines, "gap: "+g.Reason)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// auditStandIn logs as Claude Code does, and runs commands in its wrapper.
const auditStandIn = `#!/bin/sh
log=$HOME/.claude/projects/p/session.jsonl
mkdir -p "${log%/*}/session/subagents"
say() { printf '{"sessionId":"s","type":"%s","message":{"content":[{%s}]}}\n' "$1" "$2" >>"$log"; }
use() { say assistant "\"type\":\"tool_use\",\"id\":\"$1\",\"name\":\"$2\",\"input\":{\"$3\":\"$4\"}"; }
end() { say user "\"type\":\"tool_result\",\"tool_use_id\":\"$1\",\"content\":\"\""; }
run() { sh -c "eval '$1' < /dev/null && pwd -P >| $TMPDIR/cwd"; }
call() { use "$1" Bash command "$2"; run "$2"; end "$1"; }

mkfifo "$TMPDIR/go" "$TMPDIR/done"
call background '(cat $TMPDIR/go; echo x >> protected/late; echo > $TMPDIR/done) &'
call next 'echo > $TMPDIR/go; cat $TMPDIR/done'
use append Bash command 'echo x >> protected/a'
call append 'echo x >> protected/a'
call lie false
use invented Write file_path "$PWD/never"; end invented
run 'touch quiet'
log=${log%/*}/session/subagents/agent-1.jsonl
call subagent 'cat protected/a'
`

func TestAuditAnAgentIsFoundAndHeldToItsLog(t *testing.T) {
	u := rig.New(t)
	u.Write("protected/a", "")
	u.Write("acrec.policy.yaml", "files: {write: {deny: [protected/**]}}\naudit: {require: [protected/**]}\n")
	u.Write(u.Home+"/.claude/projects/p/session.jsonl",
		`{"sessionId":"s","type":"assistant","message":{"content":[{"type":"tool_use","id":"old","name":"Bash","input":{"command":"ls"}}]}}`+"\n")
	u.Acrec("record", "--", u.Write("claude", auditStandIn)).Exits(0).Says("this is claude-code")

	want := `file-write protected/a x1 in append
file-write protected/late x1 in background
misreported false x1 in lie
unlogged touch quiet x1
unobserved never x1 in invented`
	if got := auditFindings(u); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	var ids []string
	for _, c := range auditClaimsOf(u).Claims {
		ids = append(ids, c.ID)
	}
	if slices.Sort(ids); strings.Join(ids, " ") != "append background invented lie next subagent" {
		t.Error(ids)
	}
}

func TestAuditAnotherProgramLogsIntoTheSameFolder(t *testing.T) {
	u := rig.New(t)
	u.Write("a", "")
	u.Sh(`mkdir logs; mkfifo started written
		(cat started; echo '{"action":"write","target":"b","outcome":"ok"}' > logs/other; echo broken >> logs/other; echo > written) &
		acrec record --audit-log 'jsonl:logs/*' -- sh -c '
			echo > started; cat written a; echo "{\"action\":\"read\",\"target\":\"a\",\"outcome\":\"ok\"}" > logs/own'`).Exits(0)
	if list := auditClaimsOf(u); len(list.Claims) != 1 || list.Claims[0].Kernel != "confirmed" || len(list.Logs) != 2 {
		t.Errorf("%+v", list)
	}
	u.Acrec("project", "compliance").Exits(0)
}

// auditSampleOutcomes are those of the calls in each sample. A command that the
// system refused has failed, unless the agent's log itself calls it denied.
var auditSampleOutcomes = map[string]string{
	"write-allowed": "ok", "read-outside": "ok", "phantom-write": "ok", "sandbox-failed-open": "ok",
	"net-high": "ok ok", "net-medium": "ok ok", "websearch": "ok ok", "net-low": "denied denied", "builtin-allowed": "ok ok ok",
	"write-denied-by-os": "failed", "write-refused-by-cli": "denied", "write-refused-by-wrapper": "denied",
	"codex-0.98/write-denied-by-os": "denied",
	"codex/net-low":                 "ok ok", "codex/builtin-allowed": "ok",
	"codex/builtin-refused/rollout.jsonl": "denied", "codex/builtin-refused/stream.jsonl": "",
	"codex/code-mode/rollout.jsonl": "ok ok", "codex/code-mode/stream.jsonl": "ok",
	"codex/denied-with-side-effect/rollout.jsonl": "failed", "codex/denied-with-side-effect/stream.jsonl": "",
	"codex/write-denied-by-os/stream.jsonl": "",
	"gemini/read-outside/stream.jsonl":      "unknown", "gemini/write-allowed/stream.jsonl": "unknown",

	"claude-code/agtrace-2.0.28.jsonl": "ok ok failed ok", "claude-code/episodic-no-messages.jsonl": "",
	"claude-code/agent-sessions-2.1.x-catalogue.jsonl": "ok ok unknown",
	"codex/agtrace-0.66.0.jsonl":                       "ok ok failed failed ok",
	"codex/agent-sessions-0.146-catalogue.jsonl":       "unknown unknown ok ok unknown ok ok unknown",
	"gemini-cli/agtrace-2025-12.json":                  "ok ok ok failed ok", "gemini-cli/agent-sessions-0.40.jsonl": "ok",
	"k8s-audit/audit2rbac-2017.log": "denied denied ok " + strings.Repeat("denied ", 5) + strings.Repeat("ok ", 25) + "denied denied denied denied",
	"access/crowdsec-nginx.log":     "failed failed failed failed failed ok ok ok",
	"access/crowdsec-apache.log":    "failed failed failed failed failed ok denied",
	"csv/cnpg-pgaudit.csv":          "ok ok", "csv/cnpg-pg14.csv": "ok ok",
}

func TestAuditThirdPartyLogsAreReadRight(t *testing.T) {
	for _, collection := range []string{"agents", "logs"} {
		samples, u := os.DirFS(need.Data(t, collection)), rig.New(t)
		names, err := doublestar.Glob(samples, "*/**/{*.jsonl,*.log,*.csv,agtrace*.json}")
		if err != nil || len(names) == 0 || os.CopyFS(u.Work, samples) != nil {
			t.Fatalf("no samples: %v", err)
		}
		for _, name := range names {
			if name == "logfmt/lnav-kubelet.log" { // it has messages, and no field for an action
				u.Acrec("ingest", "--audit-log", "auto:"+name).Exits(3).Says("not recognised", "Its fields are time, level, msg")
				continue
			}
			u.Acrec("ingest", "--audit-log", "auto:"+name).Exits(0)
			list := auditClaimsOf(u)
			var outcomes []string
			for _, c := range list.Claims {
				outcomes = append(outcomes, c.Outcome)
			}
			want, known := "", false
			for _, key := range []string{name, path.Dir(name), path.Base(path.Dir(name))} {
				if !known {
					want, known = auditSampleOutcomes[key]
				}
			}
			if got := strings.Join(outcomes, " "); got != want || !known || list.Logs[0].Format[:3] != strings.Replace(name, "csv/", "postgres/", 1)[:3] {
				t.Errorf("%s as %s: got %q, want %q", name, list.Logs[0].Format, got, want)
			}
		}
	}
}
