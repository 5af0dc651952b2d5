package transcript

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// claudeParser reads Claude Code's stream-json and its session files, a
// subagent's too. A call is a tool_use block, and its end a tool_result block.
type claudeParser struct {
	origin record.Origin
	turn
	// project is the folder that the session began in.
	cwd, project string
	// called holds the id of each call so far, and rewritten the input that a hook
	// gave a call that is not among them: the records are not always in order.
	called    map[string]bool
	rewritten map[string]string
	// skill is the last one that was used.
	skill invocation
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
	"ai-title custom-title agent-name permission-mode mode pr-link worktree-state atis-latch bridge-session frame-link relocated started " +
	"tool_progress tool_use_summary auth_status prompt_suggestion"

var (
	claudeExit     = lazyregexp.New(`^(?:Error: )?Exit code:? (\d+)`)
	claudeLenient  = lazyregexp.New(`(?:^|[\s|;&(/])(?:[ef]?grep|rg|diff|cmp|find|test|\[\[?)\s`)
	claudeRefusal  = lazyregexp.New(`(?s)^(?:Error: )?(?:Permission to use .* has been denied|The user doesn't want to |Claude requested permissions? to )`)
	claudeRule     = lazyregexp.New(`(?s)^(?:Error: |<tool_use_error>)?(?:Permission to (?:use|read|edit) .* has been denied\.\s*$|File is .* denied by your permission settings)`)
	claudeApproval = lazyregexp.New(`^(?:Error: )?(?:Claude requested permissions? to |This (?:Bash )?command (?:requires|contains .* requires?) approval|` +
		`.* needs approval\. The path is |.* was blocked\. For security, Claude Code may only .* the allowed working directories)`)
	// claudeDenial is looser. Old versions print a command's own error in the same way.
	claudeDenial = lazyregexp.New(`(?i)permission|denied|approval|blocked|not allowed|not permitted|outside the|No such tool available|hook error`)
)

// NewClaude returns the parser for one of Claude Code's logs.
func NewClaude(origin record.Origin) record.Parser {
	p := &claudeParser{origin: origin, running: map[string]claudeShell{}, called: map[string]bool{}, rewritten: map[string]string{}}
	return newParser(p.read, &p.turn)
}

// IsClaude reports whether a record is firm evidence of this CLI.
func IsClaude(value gjson.Result) bool {
	kind := value.Get("type").Str
	if kind != "" && value.Get("sessionId").Exists() && record.First(value, "uuid", "parentUuid").Exists() {
		return true
	}
	isKnown := shell.OneOf(kind, "user assistant progress") || shell.OneOf(kind, claudeQuietTypes)
	return isKnown && record.First(value, "sessionId", "session_id", "leafUuid", "snapshot", "message.content").Exists()
}

func (p *claudeParser) read(value gjson.Result, e *record.Entry) (err error) {
	e.Time = stamp(record.First(value, "timestamp", "written_at"))
	if cwd := value.Get("cwd").Str; cwd != "" && cwd != p.cwd {
		p.cwd = strings.Clone(cwd)
		p.project = cmp.Or(p.project, p.cwd)
	}
	p.session = record.First(value, "sessionId", "session_id").Str
	switch kind, subtype := value.Get("type").Str, value.Get("subtype").Str; {
	case kind == "assistant", kind == "user":
		err = p.message(value, e)
		p.followTurn(kind, value, e)
	case kind == "progress": // some versions relay a subagent's messages
		if relayed := value.Get("data.message"); relayed.Get("message").Exists() {
			err = p.message(relayed, e)
		}
	case kind == "attachment":
		p.hook(value.Get("attachment"), e)
	case kind == "system" && subtype == "permission_denied":
		e.Add(refusedFor(value.Get("tool_use_id").Str, refusalIn(value.Get("message").Str, claudeRule(), claudeApproval())))
	case kind == "result", kind == "system" && subtype == "turn_duration":
		p.end(e)
	case kind == "":
		err = errNoType
	case !shell.OneOf(kind, claudeQuietTypes):
		err = unknownType(kind, value, e)
	}
	return err
}

// followTurn keeps track of what the main agent last told the user.
func (p *claudeParser) followTurn(kind string, value gjson.Result, e *record.Entry) {
	if value.Get("isSidechain").Bool() || value.Get("parent_tool_use_id").Str != "" {
		return
	}
	content := value.Get("message.content")
	switch {
	case content.Get(`#(type%"*tool_*")`).Exists(), value.Get("isMeta").Bool(): // the latter as when a hook sends it back to work
		p.work()
	case kind == "user":
		p.end(e)
	default:
		p.say(value.Get("message.id").Str, allText(content), e.Time)
	}
}

func (p *claudeParser) message(value gjson.Result, e *record.Entry) (err error) {
	content := value.Get("message.content")
	if content.Type != gjson.String && !content.IsArray() {
		return errors.New("the message has no content")
	}
	if value.Get("type").Str == "user" {
		p.userText(value, textOf(content), e)
	}
	// What the user types after ! runs as a tool's command does.
	if typed, ok := strings.CutPrefix(content.Str, "<bash-input>"); ok {
		command := strings.TrimSuffix(typed, "</bash-input>")
		e.Add(event.Claim{ID: value.Get("uuid").Str, Tool: "!", Action: event.ActionExec, Target: command, Outcome: event.Unknown})
	}
	if !content.IsArray() {
		return nil
	}
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; {
		case shell.OneOf(kind, "tool_use server_tool_use mcp_tool_use"):
			p.call(block, e)
		case strings.HasSuffix(kind, "tool_result"):
			err = cmp.Or(err, p.finishCall(value, block, e))
		case !shell.OneOf(kind, "text thinking redacted_thinking image document fallback"):
			err = cmp.Or(err, unknownType(kind, block, new(record.Entry)))
		}
	}
	return err
}

func (p *claudeParser) call(block gjson.Result, e *record.Entry) {
	id, name, input := block.Get("id").Str, block.Get("name").Str, block.Get("input")
	if id == "" {
		p.unnamed++
		id = p.lastUnnamed()
	}
	if raw, ok := p.rewritten[id]; ok {
		input = gjson.Parse(raw)
	}
	p.called[strings.Clone(id)] = true
	e.Add(p.describe(id, name, input))
	if name == "Skill" {
		p.invoke(invocation{id: id, name: strings.TrimPrefix(input.Get("skill").Str, "/"), args: input.Get("args").Str, at: e.Time}, e)
	}
}

func (p *claudeParser) describe(id, name string, input gjson.Result) event.Claim {
	c := toolCall(id, name, input, p.cwd)
	if c.Action == event.ActionExec {
		p.running[strings.Clone(id)] = claudeShell{
			background: input.Get("run_in_background").Bool() || c.Tool == "Monitor",
			lenient:    claudeLenient().MatchString(c.Target),
		}
	}
	return c
}

// hook reads what a hook printed before a call ran. If it gave the call another
// input, that is what ran, and the tool_use block holds only what the model asked for.
func (p *claudeParser) hook(attachment gjson.Result, e *record.Entry) {
	hookEvent, name, _ := strings.Cut(attachment.Get("hookName").Str, ":")
	if attachment.Get("type").Str != "hook_success" || !shell.OneOf(hookEvent, "PreToolUse PermissionRequest") {
		return
	}
	output, _ := record.Object(attachment.Get("stdout").Str) // a hook may print anything
	input := record.First(output, "hookSpecificOutput.updatedInput", "hookSpecificOutput.decision.updatedInput")
	if !input.IsObject() {
		return
	}
	id := attachment.Get("toolUseID").Str
	if !p.called[id] {
		p.rewritten[strings.Clone(id)] = strings.Clone(input.Raw)
		return
	}
	c := p.describe(id, name, input)
	c.Rewrite = true
	e.Add(c)
}

func (p *claudeParser) finishCall(value, block gjson.Result, e *record.Entry) (err error) {
	end := p.result(value, block)
	// The stream says that a hook changed the input, and only the session file says to what.
	if value.Get("tool_result_meta.0.input_changed").Bool() {
		e.Add(event.Claim{ID: end.ID, Rewrite: true, Tool: "changed", Action: actionCall, Target: "changed by a hook"})
		err = errors.New("a hook changed a call's input, and the stream does not say to what; follow the session file instead")
	}
	e.Add(end)
	if end.ID == p.skill.id && end.Refused {
		for _, id := range p.skill.commands {
			e.Add(refused(id))
		}
	}
	return err
}

func (p *claudeParser) lastUnnamed() string { return "call-" + strconv.Itoa(p.unnamed) }

func (p *claudeParser) result(value, block gjson.Result) event.Claim {
	id := cmp.Or(block.Get("tool_use_id").Str, p.lastUnnamed())
	text := opening(textOf(block.Get("content")))
	shell, isShell := p.running[id]
	delete(p.running, id)
	if block.Get("is_error").Bool() {
		return claudeError(id, text, value)
	}
	detail := record.First(value, "toolUseResult", "tool_use_result")
	switch {
	case !isShell:
		return result(id, event.OK)
	case shell.background, record.First(detail, "backgroundTaskId").Exists(), detail.Get("interrupted").Bool(),
		!detail.Exists() && strings.Contains(text, "background with ID"):
		return result(id, event.Unknown)
	case shell.lenient, record.First(detail, "returnCodeInterpretation").Exists():
		return result(id, event.OK)
	}
	return exited(id, 0)
}

func claudeError(id, text string, value gjson.Result) event.Claim {
	if code, ok := numberIn(claudeExit(), text); ok {
		return exited(id, code)
	}
	why := refusalIn(text, claudeRule(), claudeApproval())
	decision := record.First(value, "permissionDecision.decision", "tool_result_meta.0.permission_decision.decision").Str
	switch {
	case decision == "reject":
		return refusedFor(id, why)
	case decision == "accept":
	case claudeRefusal().MatchString(text):
		// The user's Escape is worded as a refusal, even once the command runs.
		c := refusedFor(id, why)
		c.Refused = !strings.Contains(text, "The user doesn't")
		return c
	case claudeDenial().MatchString(text):
		c := result(id, event.Denied)
		c.Refusal = why
		return c
	}
	return result(id, event.Failed)
}
