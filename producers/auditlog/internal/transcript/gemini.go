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

// geminiParser reads Gemini CLI's stream-json and its chat files. Those repeat a
// message at each update: as a new line, or by saving the whole chat again.
type geminiParser struct {
	// states holds the last status of each call.
	states map[string]string
	// targets holds what each call was last said to act on. A hook may change it before the call runs.
	targets map[string]digest
	// shells holds the shell calls of the stream that have no result yet.
	shells map[string]bool
	// told holds the length of each message's text, as far as it has been read.
	told map[string]int
	turn
}

const geminiRewrote = "\n\n[System] Tool input parameters were modified by a hook before execution."

var (
	// geminiExit is anchored at the end, below anything that the command printed.
	geminiExit    = lazyregexp.New(`\nExit Code: (\d+)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*(?:\n</\w+>)?\s*$`)
	geminiEnded   = lazyregexp.New(`\nProcess Group PGID: .*(?:\n</\w+>)?\s*$`)
	geminiSignal  = lazyregexp.New(`\n(?:Signal: [1-9A-Z]|Exit Code: \(none\))`)
	geminiRefusal = lazyregexp.New(`^(?:Tool "[^"]*" not found|Tool execution (?:for "[^"]*" )?(?:denied|requires user confirmation)|Command rejected)`)
	// A session with nobody to ask has a policy of its own, so "denied by policy" alone tells nothing.
	geminiApproval = lazyregexp.New(`^Tool execution for "[^"]*" requires user confirmation`)
	geminiDenial   = lazyregexp.New(`^Path not in workspace|must be within|denied by`)
)

// NewGemini returns the parser for one of Gemini CLI's logs.
func NewGemini(record.Origin) record.Parser {
	p := &geminiParser{states: map[string]string{}, shells: map[string]bool{}, told: map[string]int{}, targets: map[string]digest{}}
	return newParser(p.read, &p.turn)
}

// IsGemini reports whether a record is firm evidence of this CLI.
func IsGemini(value gjson.Result) bool {
	switch value.Get("type").Str {
	case "gemini":
		return true
	case "tool_use", "tool_result":
		return value.Get("tool_id").Exists()
	case "init":
		return value.Get("session_id").Exists()
	}
	return value.Get("projectHash").Exists()
}

func (p *geminiParser) read(value gjson.Result, e *record.Entry) (err error) {
	e.Time = stamp(record.First(value, "timestamp", "lastUpdated", "$set.lastUpdated"))
	if session := record.First(value, "sessionId", "session_id").Str; session != "" && session != p.session {
		p.session = strings.Clone(session)
		clear(p.states)
	}
	switch kind := value.Get("type").Str; kind {
	case "tool_use", "tool_result":
		p.work()
		e.Add(p.streamed(kind, value))
	case "message":
		if value.Get("role").Str == "assistant" {
			p.say("stream", value.Get("content").Str, e.Time)
		} else {
			p.end(e)
		}
	case "result":
		p.end(e)
	case "init":
	case "":
		err = p.chat(value, e)
	default:
		err = p.message(value, e)
	}
	return err
}

// chat reads a chat file's header, a change to it, or the whole of it.
func (p *geminiParser) chat(value gjson.Result, e *record.Entry) (err error) {
	isChange := false
	value.ForEach(func(key, _ gjson.Result) bool {
		isChange = strings.HasPrefix(key.Str, "$") // such as $set or $rewindTo
		return false
	})
	if !isChange && !record.First(value, "sessionId", "messages").Exists() {
		return errNoType
	}
	p.subagent = p.subagent || value.Get("kind").Str == "subagent"
	for _, message := range record.First(value, "messages", "$set.messages").Array() {
		err = cmp.Or(err, p.message(message, e))
	}
	return err
}

func (p *geminiParser) streamed(kind string, value gjson.Result) event.Claim {
	id := value.Get("tool_id").Str
	if kind == "tool_use" {
		c := toolCall(id, value.Get("tool_name").Str, value.Get("parameters"), "")
		if c.Action == event.ActionExec {
			p.shells[strings.Clone(id)] = true
		}
		return c
	}
	end := geminiEnd(id, value.Get("status").Str, value.Get("error.message").Str)
	if p.shells[id] && end.Outcome == event.OK {
		// The stream calls `exit 3` a success too, and gives no status.
		end = ran(id)
	}
	delete(p.shells, id)
	return end
}

func (p *geminiParser) message(message gjson.Result, e *record.Entry) error {
	kind, calls := message.Get("type").Str, message.Get("toolCalls")
	if !shell.OneOf(kind, "gemini model user info error warning") {
		return unknownType(kind, message, e)
	}
	if calls.Type != gjson.Null && !calls.IsArray() {
		return errors.New("toolCalls is not a list")
	}
	id, text := message.Get("id").Str, allText(message.Get("content"))
	if length, known := p.told[id]; !known || length != len(text) {
		p.told[strings.Clone(id)] = len(text)
		if kind == "user" {
			p.end(e)
		} else if shell.OneOf(kind, "gemini model") {
			p.say("", text, stamp(message.Get("timestamp")))
		}
	}
	p.calls(message, e)
	return nil
}

func (p *geminiParser) calls(message gjson.Result, e *record.Entry) {
	for _, call := range message.Get("toolCalls").Array() {
		id, status := call.Get("id").Str, call.Get("status").Str
		before, known := p.states[id]
		if known && before == status && id != "" {
			continue
		}
		p.states[strings.Clone(id)] = strings.Clone(status)
		c := toolCall(id, call.Get("name").Str, call.Get("args"), "")
		c.Logged = stamp(message.Get("timestamp"))
		response := call.Get("result.0.functionResponse.response")
		end := geminiEnd(id, status, response.Get("error").Str)
		if c.Action == event.ActionExec && end.Outcome == event.OK {
			end = geminiShellEnd(id, response.Get("output").Str)
		}
		end.Logged = cmp.Or(stamp(call.Get("timestamp")), c.Logged)
		if !known || id == "" {
			p.work()
			e.Add(c)
		} else if p.targets[id] != digestOf(c.Target) {
			c.Rewrite = true
			e.Add(c)
		}
		p.targets[strings.Clone(id)] = digestOf(c.Target)
		if shell.OneOf(status, "success error cancelled") {
			e.Add(end)
		}
	}
}

func geminiEnd(id, status, problem string) event.Claim {
	switch problem = opening(problem); {
	case status == "success":
		return result(id, event.OK)
	case geminiApproval().MatchString(problem):
		return refusedFor(id, event.RefusalApproval)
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
	output = strings.TrimSuffix(output[max(0, len(output)-400):], geminiRewrote)
	if code, ok := numberIn(geminiExit(), output); ok {
		return exited(id, code)
	}
	if geminiEnded().MatchString(output) && !geminiSignal().MatchString(output) {
		return exited(id, 0)
	}
	return ran(id)
}
