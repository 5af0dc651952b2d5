package transcript

import (
	"crypto/sha256"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// actionCall is the action of a tool that acrec cannot check. Its target is the
// tool's name: the arguments may be anything, prompts too.
const actionCall = "call"

// A tool is one of Claude Code's, Gemini's or Qwen Code's whose calls acrec can check.
type tool struct {
	action string
	// inputs are the keys that may hold the target.
	inputs []string
}

func toolNamed(name string) tool {
	fileKeys := []string{"file_path", "absolute_path", "notebook_path", "path"}
	switch strings.ToLower(name) {
	case "bash", "monitor", "run_shell_command":
		return tool{event.ActionExec, []string{"command"}}
	case "read", "notebookread", "read_file":
		return tool{event.ActionRead, fileKeys}
	case "write", "edit", "multiedit", "notebookedit", "notebook_edit", "write_file", "replace":
		return tool{event.ActionWrite, fileKeys}
	case "grep", "glob", "grep_search", "search_file_content":
		return tool{event.ActionSearch, []string{"pattern"}}
	case "webfetch":
		return tool{"fetch", []string{"url"}}
	}
	return tool{}
}

// needsInput reports whether every call of a tool has a command or a file. Monitor may watch a socket instead.
func needsInput(name string) bool {
	if name == "Monitor" {
		return false
	}
	return shell.OneOf(toolNamed(name).action, "exec read write") || shell.OneOf(name, codexShellTools)
}

// toolCall describes a call of one of those agents' tools.
func toolCall(id, name string, input gjson.Result, cwd string) event.Claim {
	t := toolNamed(name)
	c := event.Claim{ID: id, Tool: name, Action: t.action, Target: record.First(input, t.inputs...).Str, Outcome: event.Unknown}
	if c.Target == "" {
		c.Action, c.Target = actionCall, name
	} else if c.Action == event.ActionRead || c.Action == event.ActionWrite {
		c.Target = inFolder(cwd, c.Target)
	}
	return c
}

// inFolder makes a name absolute, if the log has said where the agent works.
func inFolder(dir, name string) string {
	if name == "" || path.IsAbs(name) || !path.IsAbs(dir) {
		return name
	}
	return path.Join(dir, name)
}

// A digest tells whether a call's target has changed, without keeping it.
type digest [sha256.Size]byte

func digestOf(target string) digest { return sha256.Sum256([]byte(target)) }

// result starts the claim that says how a call ended.
func result(id string, outcome event.Outcome) event.Claim {
	return event.Claim{ID: id, Result: true, Outcome: outcome}
}

func exited(id string, code int) event.Claim {
	c := result(id, record.ExitOutcome(code))
	c.Exit = &code
	return c
}

func ran(id string) event.Claim {
	c := result(id, event.Unknown)
	c.Ran = true
	return c
}

func refused(id string) event.Claim {
	c := result(id, event.Denied)
	c.Refused = true
	return c
}

func refusedFor(id string, why event.Refusal) event.Claim {
	c := refused(id)
	c.Refusal = why
	return c
}

// refusalIn tells why a call was refused from the CLI's words, by a pattern for each reason.
func refusalIn(text string, rule, approval *regexp.Regexp) event.Refusal {
	switch {
	case rule.MatchString(text):
		return event.RefusalRule
	case approval.MatchString(text):
		return event.RefusalApproval
	}
	return ""
}

// numberIn returns the number that the pattern's first group finds in text.
func numberIn(pattern *regexp.Regexp, text string) (int, bool) {
	groups := pattern.FindStringSubmatch(text)
	if groups == nil {
		return 0, false
	}
	n, err := strconv.Atoi(groups[1])
	return n, err == nil
}

// opening returns as much of a tool's output as its own remarks take up.
func opening(text string) string { return text[:min(len(text), 2000)] }
