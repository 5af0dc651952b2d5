package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// chat is OpenAI's Chat Completions API, which most other vendors and CLIs speak too.
type chat struct{}

func (chat) parse(body []byte) (turn, error) {
	var request struct {
		Model    string
		Stream   bool
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &request)
	t := turn{model: request.Model, stream: request.Stream}
	for _, tool := range request.Tools {
		t.tools = append(t.tools, tool.Function.Name)
	}
	for _, message := range request.Messages {
		var texts []string
		for _, block := range message.Content {
			texts = append(texts, block.Text)
			if message.Role == "user" {
				t.addPrompt(block.Text)
			}
		}
		if message.Role == "tool" {
			t.results = append(t.results, encode(texts))
		}
	}
	return t, err
}

// chatShellTools are the names that CLIs give a tool that takes a "command". The first stands in if none is offered.
var chatShellTools = []string{"run_shell_command", "bash", "Bash", "shell", "execute_command"}

func (chat) shell(command string, offered []string) Call {
	i := slices.IndexFunc(chatShellTools, func(name string) bool { return slices.Contains(offered, name) })
	return Call{Tool: chatShellTools[max(i, 0)], Input: encode(object{"command": command, "description": "Run the command"})}
}

func (chat) write(w http.ResponseWriter, t turn, r reply) {
	message, finish := object{"role": "assistant", "content": r.words}, "stop"
	if r.Tool != "" {
		call := object{"index": 0, "id": "call_" + r.id, "type": "function", "function": object{"name": r.Tool, "arguments": string(r.Input)}}
		message, finish = object{"role": "assistant", "content": nil, "tool_calls": []object{call}}, "tool_calls"
	}
	completion := func(kind string, choice, usage object) object {
		return object{"id": "chatcmpl-" + r.id, "object": kind, "created": 1, "model": t.model, "choices": []object{choice}, "usage": usage}
	}
	usage := object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
	if !t.stream {
		writeJSON(w, completion("chat.completion", object{"index": 0, "message": message, "finish_reason": finish}, usage))
		return
	}
	writeEvents(w,
		completion("chat.completion.chunk", object{"index": 0, "delta": message, "finish_reason": nil}, nil),
		completion("chat.completion.chunk", object{"index": 0, "delta": object{}, "finish_reason": finish}, usage),
	)
	fmt.Fprint(w, "data: [DONE]\n\n")
}
