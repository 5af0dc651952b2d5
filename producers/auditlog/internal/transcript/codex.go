package transcript

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// codexParser reads the stream of `codex exec --json` and the rollout file. The
// rollout describes a call twice, as the model's item and as the CLI's event.
type codexParser struct {
	cwd string
	// tools holds the tool of each call so far.
	tools map[string]string
	// script is the call of the JavaScript tool that is running, if one is.
	script string
	// waiting holds, for a call of write_stdin, the terminal that it waits on,
	// and terminals each by its number.
	waiting   map[string]string
	terminals map[string]*terminal
	// commands holds the command of each shell call that has no output yet.
	commands map[string]string
	// asked holds the digest of the command that the model asked for in each shell call.
	asked   map[string]digest
	threads int
	turn
}

const codexQuietTypes = "turn.started turn.completed turn.failed error compacted world_state message reasoning agent_message ghost_snapshot " +
	"token_usage_record inter_agent_communication inter_agent_communication_metadata additional_tools compaction compaction_summary"

const codexShellTools = "exec_command shell_command shell container.exec local_shell"

// NewCodex returns the parser for one of Codex's logs.
func NewCodex(record.Origin) record.Parser {
	p := &codexParser{tools: map[string]string{}, waiting: map[string]string{}, terminals: map[string]*terminal{}, commands: map[string]string{}, asked: map[string]digest{}}
	return newParser(p.read, &p.turn)
}

// IsCodex reports whether a record is firm evidence of this CLI.
func IsCodex(value gjson.Result) bool {
	const types = "thread.started turn.started item.started item.completed session_meta response_item event_msg turn_context"
	return shell.OneOf(value.Get("type").Str, types) || isFirstRolloutHeader(value)
}

// isFirstRolloutHeader recognises the records with no type that the first versions wrote.
func isFirstRolloutHeader(value gjson.Result) bool {
	return value.Get("record_type").Str == "state" || value.Get("instructions").Exists() && value.Get("id").Exists()
}

func (p *codexParser) read(value gjson.Result, e *record.Entry) (err error) {
	e.Time = stamp(value.Get("timestamp"))
	payload := value.Get("payload")
	switch kind := value.Get("type").Str; kind {
	case "thread.started":
		p.startThread(value.Get("thread_id").Str)
	case "item.started", "item.updated", "item.completed":
		err = p.item(value.Get("item"), e)
	case "turn.completed":
		p.end(e)
	case "session_meta":
		p.session, p.cwd = strings.Clone(payload.Get("id").Str), strings.Clone(payload.Get("cwd").Str)
		p.subagent = p.subagent || payload.Get("source.subagent").Exists()
	case "turn_context":
		p.cwd = strings.Clone(cmp.Or(payload.Get("cwd").Str, p.cwd))
	case "response_item":
		err = p.responseItem(payload, e)
	case "event_msg":
		err = p.eventMessage(payload, e)
	case "":
		if !isFirstRolloutHeader(value) {
			err = errNoType
		}
	default: // the first rollouts had no envelope
		err = p.responseItem(value, e)
	}
	return err
}

// startThread begins a stream. Its items are numbered from 0 even if it resumes a thread.
func (p *codexParser) startThread(id string) {
	p.session = strings.Clone(id)
	if p.threads++; p.threads > 1 {
		p.session += "/" + strconv.Itoa(p.threads)
	}
	clear(p.tools)
	clear(p.asked)
}

func (p *codexParser) responseItem(item gjson.Result, e *record.Entry) error {
	id := record.First(item, "call_id", "id").Str
	switch kind := item.Get("type").Str; {
	case kind == "function_call", kind == "custom_tool_call":
		p.begin(p.call(id, item), e)
	case kind == "local_shell_call":
		p.begin(p.command(id, "local_shell", item.Get("action")), e)
	case strings.HasSuffix(kind, "_call"):
		tool := strings.TrimSuffix(kind, "_call")
		p.begin(event.Claim{ID: id, Tool: tool, Action: actionCall, Target: tool, Outcome: codexStatus(item.Get("status").Str)}, e)
	case strings.HasSuffix(kind, "_output"):
		p.output(id, item.Get("output"), e)
	case kind == "message" && item.Get("role").Str == "assistant":
		p.say("", allText(item.Get("content")), e.Time)
	case kind == "message":
		p.end(e)
	case kind == "":
		return errNoType
	case !shell.OneOf(kind, codexQuietTypes):
		return unknownType(kind, item, e)
	}
	return nil
}

func (p *codexParser) begin(c event.Claim, e *record.Entry) {
	p.tools[strings.Clone(c.ID)] = strings.Clone(c.Tool)
	if c.Action == event.ActionExec && c.Outcome == event.Unknown {
		p.commands[strings.Clone(c.ID)] = strings.Clone(c.Target)
	}
	if c.Action == event.ActionExec {
		p.asked[strings.Clone(c.ID)] = digestOf(c.Target)
	}
	p.work()
	e.Add(c)
}

// rewrite takes the CLI's word for what ran over the model's, as a hook may have changed the command.
func (p *codexParser) rewrite(c event.Claim, e *record.Entry) {
	asked, isShellCall := p.asked[c.ID]
	namesCommand := c.Action == event.ActionExec && c.Target != ""
	if isShellCall && namesCommand && asked != digestOf(c.Target) {
		c.Rewrite, c.Tool, p.asked[strings.Clone(c.ID)] = true, p.tools[c.ID], digestOf(c.Target)
		e.Add(c)
	}
}

func (p *codexParser) call(id string, item gjson.Result) event.Claim {
	tool, input := item.Get("name").Str, record.First(item, "arguments", "input").String()
	var args gjson.Result
	if record.CheckJSON(input) == nil {
		args = gjson.Parse(input)
	}
	if space := item.Get("namespace").Str; space != "" && space != "functions" {
		tool = space + "." + tool
	}
	c := event.Claim{ID: id, Tool: tool, Action: actionCall, Target: tool, Outcome: event.Unknown}
	switch {
	case shell.OneOf(tool, codexShellTools) && record.First(args, "cmd", "command").Exists():
		return p.command(id, tool, args)
	case tool == "apply_patch":
		c.Files = patchFiles(cmp.Or(record.First(args, "input", "patch").Str, input), p.cwd)
		describePatch(&c)
	case tool == "view_image", tool == "read_file":
		c.Action, c.Target = event.ActionRead, inFolder(p.cwd, record.First(args, "path", "file_path").Str)
	case tool == "exec", tool == "js_repl":
		c.Commands, p.script = scriptCommands(input), strings.Clone(id)
	case tool == "write_stdin":
		number := strings.Clone(args.Get("session_id").String())
		if p.terminals[number] == nil { // it began before the log did, so it may be a shell
			p.terminals[number] = &terminal{takesCommands: true}
		}
		p.waiting[strings.Clone(id)], c.Commands = number, p.terminals[number].enter(args.Get("chars").Str)
	}
	return c
}

// command describes a shell call, whose command is a string or a list of arguments.
func (p *codexParser) command(id, tool string, args gjson.Result) event.Claim {
	c := event.Claim{ID: id, Tool: tool, Action: event.ActionExec, Outcome: event.Unknown}
	command := record.First(args, "cmd", "command")
	if c.Target = command.Str; command.IsArray() {
		argv := record.Strings(command)
		c.Target = scriptOf(argv, event.CommandLine(argv))
	}
	// Codex applies a patch itself, even one that was asked of the shell.
	if before, _, ok := strings.Cut(c.Target, patchBegin); ok && patchCommand().MatchString(before) {
		cwd := cmp.Or(inFolder(p.cwd, args.Get("workdir").Str), p.cwd)
		if dir := patchCommand().FindStringSubmatch(before)[1]; dir != "" {
			cwd = inFolder(cwd, strings.Trim(dir, `'"`))
		}
		c.Files = patchFiles(c.Target, cwd)
		describePatch(&c)
	}
	return c
}

// scriptOf returns the script that a shell was given, or else the command line.
func scriptOf(argv []string, line string) string {
	if at, ok := shell.ScriptIndex(argv); ok && at == len(argv)-1 {
		return argv[at]
	}
	return line
}

// eventMessage reads the CLI's own account of a call.
func (p *codexParser) eventMessage(message gjson.Result, e *record.Entry) error {
	id := message.Get("call_id").Str
	switch message.Get("type").Str {
	case "task_complete":
		p.end(e)
	case "item_started", "item_completed":
		return p.item(message.Get("item"), e)
	case "exec_command_begin", "exec_command_end":
		if message.Get("source").Str != "unified_exec_interaction" {
			p.report(p.command(id, "exec_command", message), message, e)
		}
	case "patch_apply_end":
		if _, known := p.tools[id]; known || p.script != "" {
			p.report(p.changes(id, message), message, e)
		}
	}
	// The other events are about the conversation, or repeat a response item.
	return nil
}

// item reads an item of the stream, or the same in a rollout.
func (p *codexParser) item(item gjson.Result, e *record.Entry) error {
	id := item.Get("id").Str
	// The stream has command_execution where a rollout has CommandExecution.
	isStream := !strings.ContainsFunc(item.Get("type").Str, unicode.IsUpper)
	switch kind := strings.ToLower(strings.ReplaceAll(record.First(item, "type", "item_type").Str, "_", "")); kind {
	case "commandexecution":
		c := p.command(id, "exec_command", item)
		if line := item.Get("command"); line.Type == gjson.String && c.Action == event.ActionExec {
			argv, _ := shell.Split(line.Str) // the stream has `/bin/bash -lc 'SCRIPT'`
			c.Target = scriptOf(argv, line.Str)
		}
		p.report(c, item, e)
	case "filechange":
		p.report(p.changes(id, item), item, e)
	case "mcptoolcall", "collabtoolcall":
		tool := strings.TrimPrefix(item.Get("server").Str+"."+item.Get("tool").Str, ".")
		p.report(event.Claim{ID: id, Tool: tool, Action: actionCall, Target: tool}, item, e)
	case "websearch":
		if p.threads > 0 { // a rollout has it as web_search_call, often with no id
			p.report(event.Claim{ID: id, Tool: "web_search", Action: actionCall, Target: "web_search"}, item, e)
		}
	case "agentmessage", "assistantmessage":
		if isStream {
			p.say("", item.Get("text").Str, e.Time)
		}
	case "reasoning", "todolist", "error":
	default:
		if isStream { // a rollout has each call as a response item too
			return unknownType(kind, item, e)
		}
	}
	return nil
}

// report adds a call that the CLI describes with its state, or only that state
// if the call is known.
func (p *codexParser) report(c event.Claim, item gjson.Result, e *record.Entry) {
	end := result(c.ID, codexStatus(item.Get("status").Str))
	if code := item.Get("exit_code"); end.Outcome == event.Denied {
		end = refused(c.ID)
	} else if code.Type == gjson.Number && code.Int() >= 0 {
		end = exited(c.ID, int(code.Int()))
	} else if success := item.Get("success"); success.IsBool() {
		end.Outcome = map[bool]event.Outcome{true: event.OK, false: event.Failed}[success.Bool()]
	} else if c.Action == event.ActionExec && end.Outcome == event.OK {
		end.Outcome = event.Unknown
	}
	if _, known := p.tools[c.ID]; known {
		p.rewrite(c, e)
		e.Add(end)
		return
	}
	c.Outcome, c.Exit, c.Refused = end.Outcome, end.Exit, end.Refused
	p.begin(c, e)
}

func codexStatus(status string) event.Outcome {
	switch status {
	case "completed":
		return event.OK
	case "failed":
		return event.Failed
	case "declined":
		return event.Denied
	}
	return event.Unknown
}

var (
	codexExit     = lazyregexp.New(`(?m)^(?:Process exited with code|Exit code:) (\d+)`)
	codexRunning  = lazyregexp.New(`(?m)^Process running with session ID (\d+)`)
	codexSandbox  = lazyregexp.New(`^\w+ failed.*?Sandbox\(?Denied.*?exit_code: (\d+)`)
	codexRefusal  = lazyregexp.New(`^(?:(?:patch|exec command) rejected|approval policy is|unsupported call|\w+ failed.*Rejected\(|.{0,200} rejected: )`)
	codexRule     = lazyregexp.New(`rejected: policy forbids `)
	codexApproval = lazyregexp.New(`^approval policy is|approval required by policy|rejected by user`)
	codexFailure  = lazyregexp.New(`^(?:\w+ (?:verification )?failed|failed |execution error|Script failed|aborted|error)`)
	codexFinished = lazyregexp.New(`^(?:Success\. |Script completed)`)
)

// output reads what the model was told about a call.
func (p *codexParser) output(id string, output gjson.Result, e *record.Entry) {
	text := textOf(output)
	end := codexEnd(id, text)
	header, _, _ := strings.Cut(opening(text), "Output:")
	number, isRunning := numberIn(codexRunning(), header)
	if t := p.terminals[p.waiting[id]]; t == nil && isRunning {
		command, known := p.commands[id]
		p.terminals[strconv.Itoa(number)] = &terminal{call: strings.Clone(id), takesCommands: !known || startsShell(command)}
	} else if t != nil && isRunning {
		end = result(id, event.OK) // the keys were delivered
	} else if t != nil && t.call != "" && end.Exit != nil {
		e.Add(exited(t.call, *end.Exit))
	}
	delete(p.commands, id)
	if id == p.script {
		p.script = ""
	}
	delete(p.waiting, id)
	e.Add(end)
}

// codexEnd looks only above the command's own output, which could say anything.
func codexEnd(id, text string) event.Claim {
	if strings.HasPrefix(text, "{") && record.CheckJSON(text) == nil {
		if code := record.First(gjson.Parse(text), "metadata.exit_code", "exit_code"); code.Type == gjson.Number {
			return exited(id, int(code.Int()))
		}
	}
	if code, ok := numberIn(codexSandbox(), opening(text)); ok {
		c := exited(id, code)
		c.Outcome = event.Denied
		return c
	}
	header, _, _ := strings.Cut(opening(text), "Output:")
	if code, ok := numberIn(codexExit(), header); ok {
		return exited(id, code)
	}
	switch {
	case codexRefusal().MatchString(header):
		c := result(id, event.Denied)
		c.Refusal = refusalIn(header, codexRule(), codexApproval())
		return c
	case codexFailure().MatchString(header):
		return result(id, event.Failed)
	case codexFinished().MatchString(header):
		return result(id, event.OK)
	}
	return result(id, event.Unknown)
}
