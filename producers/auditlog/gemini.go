package auditlog

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acrec/acrec/bus/event"
)

// geminiParser reads Gemini CLI's stream-json and its chat files. Those repeat a
// message at each update: as a new line, or by saving the whole chat again.
type geminiParser struct {
	session string
	// states holds the last status of each call.
	states map[string]string
	// shells holds the shell calls of the stream that have no result yet.
	shells map[string]bool
}

var (
	// geminiExit is anchored at the end, below anything that the command printed.
	geminiExit    = lazyPattern(`\nExit Code: (\d+)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*(?:\n</\w+>)?\s*$`)
	geminiEnded   = lazyPattern(`\nProcess Group PGID: .*(?:\n</\w+>)?\s*$`)
	geminiSignal  = lazyPattern(`\n(?:Signal: [1-9A-Z]|Exit Code: \(none\))`)
	geminiRefusal = lazyPattern(`^(?:Tool "[^"]*" not found|Tool execution (?:for "[^"]*" )?(?:denied|requires user confirmation)|Command rejected)`)
	geminiDenial  = lazyPattern(`^Path not in workspace|must be within|denied by`)
)

func newGemini(*dialect) parser {
	return &geminiParser{states: map[string]string{}, shells: map[string]bool{}}
}

func isGemini(record gjson.Result) bool {
	kind := record.Get("type").Str
	return record.Get("projectHash").Exists() || kind == "gemini" || record.Get("tool_id").Exists() && oneOf(kind, "tool_use tool_result") ||
		kind == "init" && record.Get("session_id").Exists()
}

func (p *geminiParser) parse(record string, e *entry) error {
	value, err := object(record)
	if err != nil {
		return err
	}
	e.time = stamp(first(value, "timestamp", "lastUpdated", "$set.lastUpdated").Str)
	if session := first(value, "sessionId", "session_id").Str; session != "" && session != p.session {
		p.session = strings.Clone(session)
		clear(p.states)
	}
	switch kind := value.Get("type").Str; kind {
	case "tool_use", "tool_result":
		e.add(p.streamed(kind, value))
	case "gemini", "model":
		p.message(value, e)
	case "":
		for _, message := range first(value, "messages", "$set.messages").Array() {
			p.message(message, e)
		}
		e.unknown = !first(value, "sessionId", "$set", "$rewindTo", "messages").Exists()
	default:
		e.unknown = !oneOf(kind, "init message result user info error warning")
	}
	for i := range e.claims {
		e.claims[i].Session = p.session
	}
	return nil
}

func (p *geminiParser) streamed(kind string, record gjson.Result) event.Claim {
	id := record.Get("tool_id").Str
	if kind == "tool_use" {
		c := toolCall(id, record.Get("tool_name").Str, record.Get("parameters"), "")
		if c.Action == event.ActionExec {
			p.shells[strings.Clone(id)] = true
		}
		return c
	}
	end := geminiEnd(id, record.Get("status").Str, record.Get("error.message").Str)
	if p.shells[id] && end.Outcome == event.OK {
		// The stream calls `exit 3` a success too, and gives no status.
		end = ran(id)
	}
	delete(p.shells, id)
	return end
}

func (p *geminiParser) message(message gjson.Result, e *entry) {
	for _, call := range message.Get("toolCalls").Array() {
		id, status := call.Get("id").Str, call.Get("status").Str
		before, known := p.states[id]
		if known && before == status && id != "" {
			continue
		}
		p.states[strings.Clone(id)] = strings.Clone(status)
		c := toolCall(id, call.Get("name").Str, call.Get("args"), "")
		c.Logged = stamp(message.Get("timestamp").Str)
		response := call.Get("result.0.functionResponse.response")
		end := geminiEnd(id, status, response.Get("error").Str)
		if c.Action == event.ActionExec && end.Outcome == event.OK {
			end = geminiShellEnd(id, response.Get("output").Str)
		}
		end.Logged = cmp.Or(stamp(call.Get("timestamp").Str), c.Logged)
		if !known || id == "" {
			e.add(c)
		}
		if oneOf(status, "success error cancelled") {
			e.add(end)
		}
	}
}

func geminiEnd(id, status, problem string) event.Claim {
	switch problem = opening(problem); {
	case status == "success":
		return result(id, event.OK)
	case geminiRefusal().MatchString(problem):
		return refused(id)
	case status == "cancelled", geminiDenial().MatchString(problem):
		return result(id, event.Denied)
	case status == "error":
		return result(id, event.Failed)
	}
	return result(id, event.Unknown)
}

// geminiShellEnd reads the lines that Gemini puts under a command's output. It
// calls every command that ran a success, and newer versions omit an exit code of 0.
func geminiShellEnd(id, output string) event.Claim {
	output = output[max(0, len(output)-400):]
	if code, ok := numberIn(geminiExit(), output); ok {
		return exited(id, code)
	}
	if geminiEnded().MatchString(output) && !geminiSignal().MatchString(output) {
		return exited(id, 0)
	}
	return ran(id)
}
