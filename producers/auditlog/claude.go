package auditlog

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
)

// claudeParser reads Claude Code's stream-json and its session files, a
// subagent's too. A call is a tool_use block, and its end a tool_result block.
type claudeParser struct {
	cwd string
	// running holds the shell calls that have no result yet.
	running map[string]claudeShell
	// unnamed counts the calls with no id. A result with none is the last one's.
	unnamed int
}

type claudeShell struct {
	background bool
	// lenient means that Claude may call the command a success although it
	// exited with 1, as it does for a grep that finds nothing.
	lenient bool
}

const claudeQuietTypes = "system result summary attachment file-history-snapshot queue-operation stream_event rate_limit_event " +
	"last-prompt tools-used cost-state call-started api-request api-request-route api-request-shape api-request-blob " +
	"ai-title custom-title agent-name permission-mode mode pr-link worktree-state"

var (
	claudeExit    = lazyPattern(`^(?:Error: )?Exit code:? (\d+)`)
	claudeLenient = lazyPattern(`(?:^|[\s|;&(/])(?:[ef]?grep|rg|diff|cmp|find|test|\[\[?)\s`)
	claudeRefusal = lazyPattern(`(?s)^(?:Error: )?(?:Permission to use .* has been denied|The user doesn't want to |Claude requested permissions? to )`)
	// claudeDenial is looser. Old versions print a command's own error in the same way.
	claudeDenial = lazyPattern(`(?i)permission|denied|approval|blocked|not allowed|not permitted|outside the|No such tool available|hook error`)
)

func newClaude(*dialect) parser { return &claudeParser{running: map[string]claudeShell{}} }

func isClaude(record gjson.Result) bool {
	kind := record.Get("type").Str
	return kind != "" && first(record, "sessionId", "session_id", "leafUuid", "snapshot", "message.content").Exists() &&
		(oneOf(kind, "user assistant progress") || oneOf(kind, claudeQuietTypes) || record.Get("sessionId").Exists())
}

func (p *claudeParser) parse(record string, e *entry) error {
	value, err := object(record)
	if err != nil {
		return err
	}
	e.time = stamp(first(value, "timestamp", "written_at").Str)
	if cwd := value.Get("cwd").Str; cwd != "" {
		p.cwd = strings.Clone(cwd)
	}
	switch kind := value.Get("type").Str; {
	case kind == "assistant", kind == "user":
		p.message(value, e)
	case kind == "progress": // some versions relay a subagent's messages
		p.message(value.Get("data.message"), e)
	case kind == "system" && value.Get("subtype").Str == "permission_denied":
		e.add(refused(value.Get("tool_use_id").Str))
	default:
		e.unknown = !oneOf(kind, claudeQuietTypes)
	}
	for i := range e.claims {
		e.claims[i].Session = first(value, "sessionId", "session_id").Str
	}
	return nil
}

func (p *claudeParser) message(record gjson.Result, e *entry) {
	content := record.Get("message.content")
	// What the user types after ! runs as a tool's command does.
	if typed, ok := strings.CutPrefix(content.Str, "<bash-input>"); ok {
		command := strings.TrimSuffix(typed, "</bash-input>")
		e.add(event.Claim{ID: record.Get("uuid").Str, Tool: "!", Action: event.ActionExec, Target: command, Outcome: event.Unknown})
	}
	if !content.IsArray() {
		return
	}
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; {
		case oneOf(kind, "tool_use server_tool_use mcp_tool_use"):
			e.add(p.call(block))
		case strings.HasSuffix(kind, "tool_result"):
			e.add(p.result(record, block))
		}
	}
}

func (p *claudeParser) call(block gjson.Result) event.Claim {
	id, input := block.Get("id").Str, block.Get("input")
	if id == "" {
		p.unnamed++
		id = p.lastUnnamed()
	}
	c := toolCall(id, block.Get("name").Str, input, p.cwd)
	if c.Action == event.ActionExec {
		p.running[strings.Clone(id)] = claudeShell{
			background: input.Get("run_in_background").Bool() || c.Tool == "Monitor",
			lenient:    claudeLenient().MatchString(c.Target),
		}
	}
	return c
}

func (p *claudeParser) lastUnnamed() string { return "call-" + strconv.Itoa(p.unnamed) }

func (p *claudeParser) result(record, block gjson.Result) event.Claim {
	id := cmp.Or(block.Get("tool_use_id").Str, p.lastUnnamed())
	text := opening(textOf(block.Get("content")))
	shell, isShell := p.running[id]
	delete(p.running, id)
	if block.Get("is_error").Bool() {
		return claudeError(id, text, record)
	}
	detail := first(record, "toolUseResult", "tool_use_result")
	switch {
	case !isShell:
		return result(id, event.OK)
	case shell.background, first(detail, "backgroundTaskId").Exists(), detail.Get("interrupted").Bool(),
		!detail.Exists() && strings.Contains(text, "background with ID"):
		return result(id, event.Unknown)
	case shell.lenient, first(detail, "returnCodeInterpretation").Exists():
		return result(id, event.OK)
	}
	return exited(id, 0)
}

func claudeError(id, text string, record gjson.Result) event.Claim {
	if code, ok := numberIn(claudeExit(), text); ok {
		return exited(id, code)
	}
	decision := first(record, "permissionDecision.decision", "tool_result_meta.0.permission_decision.decision").Str
	switch {
	case decision == "reject":
		return refused(id)
	case decision == "accept":
	case claudeRefusal().MatchString(text):
		// The user's Escape is worded as a refusal, even once the command runs.
		c := refused(id)
		c.Refused = !strings.Contains(text, "The user doesn't")
		return c
	case claudeDenial().MatchString(text):
		return result(id, event.Denied)
	}
	return result(id, event.Failed)
}
