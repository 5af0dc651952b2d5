package auditlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

func qwenSession(name, args, response, detail string) string {
	return fmt.Sprintf(`{"sessionId":"s","type":"user","message":{"parts":[{"text":"PRIVATE"}]}}
{"sessionId":"s","type":"assistant","cwd":"/w","message":{"parts":[{"functionCall":{"id":"q","name":%q,"args":%s}}]}}
{"sessionId":"s","type":"system","systemPayload":{"uiEvent":{"function_args":%[2]s}}}
{"sessionId":"s","type":"tool_result","message":{"parts":[{"functionResponse":{"id":"q","response":%s}}]},"toolCallResult":%s}
`, name, args, response, detail)
}

func TestQwenCodesSessionFile(t *testing.T) {
	const shell, ls = "run_shell_command", `{"command":"ls"}`
	for text, want := range map[string]string{
		qwenSession(shell, ls, `{"output":"Exit Code: 0"}`, `{"resultDisplay":{"exitCode":1}}`):                     "q exec ls unknown; q failed exit=1",
		qwenSession(shell, ls, `{"error":"x\nExit Code: 3\nSignal: (none)\nProcess Group PGID: 4"}`, `{}`):          "q exec ls unknown; q failed exit=3",
		qwenSession(shell, ls, `{"output":"Background shell started."}`, `{}`):                                      "q exec ls unknown; q unknown",
		qwenSession(shell, ls, `{"error":"x"}`, `{"errorType":"execution_denied","executionStatus":"not_started"}`): "q exec ls unknown; q denied refused",
		qwenSession("tool_call", `{"name":"monitor","arguments":`+ls+`}`, `{"output":"x"}`, `{}`):                   "q exec ls unknown; q unknown",
		qwenSession("edit", `{"file_path":"a","new_string":"PRIVATE"}`, `{"output":"PRIVATE"}`, `{}`):               "q write /w/a unknown; q ok",
		qwenSession("read_file", `{"file_path":"/a"}`, `{"error":"no such file"}`, `{}`):                            "q read /a unknown; q failed",
	} {
		for _, format := range []string{"qwen-code", "auto"} {
			if got := said(parsed(t, format, text, Settings{})); got != want {
				t.Errorf("%s as %s\n got %s\nwant %s", text, format, got, want)
			}
		}
	}
	const novel = `{"type":"assistant","message":{"parts":[{"toolCall":{"command":"ls"}}]}}` + "\n"
	if gaps := gapsOf(parsed(t, "qwen-code", novel, Settings{})); len(gaps) == 0 || !strings.Contains(gaps[0], "may hold a call") {
		t.Errorf("a call of a new shape left the gaps %q", gaps)
	}
}

func TestADenyRuleIsToldFromAMissingApproval(t *testing.T) {
	results := map[string]func(words string) string{
		"claude-code": func(words string) string {
			return fmt.Sprintf(`{"type":"user","permissionDecision":{"decision":"reject"},`+
				`"message":{"content":[{"type":"tool_result","tool_use_id":"t","is_error":true,"content":%q}]}}`, words)
		},
		"codex": func(words string) string {
			return fmt.Sprintf(`{"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":%q}}`, words)
		},
		"gemini-cli": func(words string) string {
			return fmt.Sprintf(`{"type":"tool_result","tool_id":"g","status":"error","error":{"message":%q}}`, words)
		},
		"qwen-code": func(words string) string {
			return qwenSession("glob", `{}`, fmt.Sprintf(`{"error":%q}`, words), `{"errorType":"execution_denied","executionStatus":"not_started"}`)
		},
	}
	const rule, approval = event.RefusalRule, event.RefusalApproval
	const declined = `Qwen Code requires permission to use "edit", but that permission was declined`
	for _, c := range []struct {
		format, words string
		want          event.Refusal
	}{
		{"claude-code", "Permission to use Bash with command cat .env has been denied.", rule},
		{"claude-code", "<tool_use_error>File is in a directory that is denied by your permission settings.</tool_use_error>", rule},
		{"claude-code", "Output redirection to '/a' needs approval. The path is outside the working directories", approval},
		{"claude-code", "cat in '/a' was blocked. For security, Claude Code may only concatenate files from the allowed working directories", approval},
		{"claude-code", "This command requires approval", approval},
		{"claude-code", "Claude requested permissions to read from /a, but you haven't granted it yet.", approval},
		{"claude-code", "Permission to use Bash has been denied because Claude Code is running in don't ask mode.", ""},
		{"codex", "exec_command failed: Rejected(\"`wget` rejected: policy forbids commands starting with `wget`\")", rule},
		{"codex", `exec_command failed: Rejected("approval required by policy, but AskForApproval is set to Never")`, approval},
		{"gemini-cli", `Tool execution for "Shell" requires user confirmation, which is not supported in non-interactive mode.`, approval},
		{"gemini-cli", "Tool execution denied by policy.", ""},
		{"qwen-code", `This "read_file" invocation was denied by permission rules. Matching deny rule: "Read(./.env)".`, rule},
		{"qwen-code", declined + `. Matching deny rule: "Edit".`, rule},
		{"qwen-code", declined + `. Matching deny rule: "edit".`, ""},
		{"qwen-code", declined + " (non-interactive mode cannot prompt for confirmation).", approval},
	} {
		claims := claimsOf(parsed(t, c.format, results[c.format](c.words)+"\n", Settings{}))
		if last := claims[len(claims)-1]; last.Outcome != event.Denied || last.Refusal != c.want {
			t.Errorf("%s: %s: got %s for %q, want %q", c.format, c.words, last.Outcome, last.Refusal, c.want)
		}
	}
}
