package auditlog

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
)

// actionCall is the action of a tool that acrec cannot check. Its target is the
// tool's name: the arguments may be anything, prompts too.
const actionCall = "call"

// toolCall describes a call of one of Claude Code's or Gemini's tools.
func toolCall(id, tool string, input gjson.Result, cwd string) event.Claim {
	c := event.Claim{ID: id, Tool: tool, Outcome: event.Unknown}
	file := func() string {
		return inFolder(cwd, first(input, "file_path", "absolute_path", "notebook_path", "path").Str)
	}
	switch strings.ToLower(tool) {
	case "bash", "monitor", "run_shell_command":
		c.Action, c.Target = event.ActionExec, input.Get("command").Str
	case "read", "notebookread", "read_file":
		c.Action, c.Target = event.ActionRead, file()
	case "write", "edit", "multiedit", "notebookedit", "write_file", "replace":
		c.Action, c.Target = event.ActionWrite, file()
	case "grep", "glob", "grep_search", "search_file_content":
		c.Action, c.Target = event.ActionSearch, input.Get("pattern").Str
	case "webfetch":
		c.Action, c.Target = "fetch", input.Get("url").Str
	}
	if c.Target == "" {
		c.Action, c.Target = actionCall, tool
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

// result starts the claim that says how a call ended.
func result(id string, outcome event.Outcome) event.Claim {
	return event.Claim{ID: id, Result: true, Outcome: outcome}
}

func exited(id string, code int) event.Claim {
	c := result(id, exitOutcome(code))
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

func lazyPattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
