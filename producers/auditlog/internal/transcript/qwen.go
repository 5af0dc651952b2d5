package transcript

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/lazyregexp"
	"github.com/acrec/acrec/guard/shell"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

// qwenParser reads Qwen Code's session files, a subagent's too. A call is a
// functionCall part of a message, and its end a functionResponse part.
type qwenParser struct {
	turn
	// shells holds the shell calls that have no result yet.
	shells map[string]bool
}

var (
	// qwenExit is anchored at the end, below anything that the command printed.
	qwenExit = lazyregexp.New(`\nExit Code: (\d+)\nSignal: .*\nProcess Group PGID: .*\s*$`)
	// A session with nobody to ask has deny rules of its own, named as its tools are. Those
	// cannot be told from the user's, so only a rule with a specifier or a capital counts.
	qwenRule     = lazyregexp.New(`^This "[^"]*" invocation was denied by permission rules|^Qwen Code requires .* Matching deny rule: "(?:[A-Z]|[^"]*\()`)
	qwenApproval = lazyregexp.New(`^Qwen Code requires .*\(non-interactive mode cannot prompt`)
)

// NewQwen returns the parser for one of Qwen Code's logs.
func NewQwen(record.Origin) record.Parser {
	p := &qwenParser{shells: map[string]bool{}}
	return newParser(p.read, &p.turn)
}

// IsQwen reports whether a record is firm evidence of this CLI.
func IsQwen(value gjson.Result) bool {
	return value.Get("sessionId").Exists() && record.First(value, "message.parts", "systemPayload").Exists()
}

func (p *qwenParser) read(value gjson.Result, e *record.Entry) error {
	e.Time, p.session = stamp(value.Get("timestamp")), value.Get("sessionId").Str
	p.subagent = p.subagent || value.Get("isSidechain").Bool()
	switch kind := value.Get("type").Str; kind {
	case "user", "assistant", "tool_result":
		return p.message(kind, value, e)
	case "system": // statistics and snapshots, which repeat the calls
		return nil
	case "":
		return errNoType
	default:
		return unknownType(kind, value, e)
	}
}

func (p *qwenParser) message(kind string, value gjson.Result, e *record.Entry) (err error) {
	parts := value.Get("message.parts")
	if !parts.IsArray() {
		return errors.New("the message has no parts")
	}
	switch kind {
	case "user":
		p.end(e)
	case "assistant":
		p.say("", allText(parts), e.Time)
	}
	for _, part := range parts.Array() {
		if call := part.Get("functionCall"); call.Exists() {
			p.work()
			e.Add(p.call(call, value.Get("cwd").Str))
		} else if response := part.Get("functionResponse"); response.Exists() {
			e.Add(p.result(response, value.Get("toolCallResult")))
		} else if !record.First(part, "text", "inlineData", "fileData").Exists() {
			err = cmp.Or(err, unknownType("part", part, new(record.Entry)))
		}
	}
	return err
}

func (p *qwenParser) call(call gjson.Result, cwd string) event.Claim {
	name, input := call.Get("name").Str, call.Get("args")
	if name == "tool_call" { // the way to a tool that is offered only on request
		name, input = cmp.Or(input.Get("name").Str, name), input.Get("arguments")
	}
	c := toolCall(call.Get("id").Str, name, input, cwd)
	if c.Action == event.ActionExec {
		p.shells[strings.Clone(c.ID)] = true
	}
	return c
}

func (p *qwenParser) result(response, detail gjson.Result) event.Claim {
	id, problem := response.Get("id").Str, response.Get("response.error")
	isShell := p.shells[id]
	delete(p.shells, id)
	if code := detail.Get("resultDisplay.exitCode"); isShell && code.Type == gjson.Number {
		return exited(id, int(code.Int()))
	}
	text := cmp.Or(problem.Str, response.Get("response.output").Str)
	if code, ok := numberIn(qwenExit(), text[max(0, len(text)-400):]); ok && isShell {
		return exited(id, code)
	}
	isDenial := shell.OneOf(detail.Get("errorType").Str, "execution_denied tool_not_registered") || detail.Get("status").Str == "cancelled"
	switch {
	case isDenial && detail.Get("executionStatus").Str == "not_started":
		return refusedFor(id, refusalIn(opening(text), qwenRule(), qwenApproval()))
	case isDenial:
		return result(id, event.Denied)
	case problem.Exists():
		return result(id, event.Failed)
	case isShell:
		return ran(id)
	}
	return result(id, event.OK)
}
