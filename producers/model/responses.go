package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// responses is OpenAI's Responses API, as Codex uses it.
type responses struct{}

type responsesTool struct {
	Type, Name string
	Tools      []responsesTool // of a namespace
}

func (responses) parse(body []byte) (turn, error) {
	var request struct {
		Model  string
		Stream bool
		Tools  []responsesTool
		Input  list[struct {
			Type   string
			Output json.RawMessage
			Tools  []responsesTool // some models are given their tools as input
		}]
	}
	err := json.Unmarshal(body, &request)
	t := turn{model: request.Model, stream: request.Stream}
	t.addResponsesTools(request.Tools)
	for _, item := range request.Input {
		t.addResponsesTools(item.Tools)
		if strings.HasSuffix(item.Type, "_call_output") {
			t.results = append(t.results, item.Output)
		}
	}
	return t, err
}

func (t *turn) addResponsesTools(tools []responsesTool) {
	for _, tool := range tools {
		switch tool.Type {
		case "function", "custom":
			t.tools = append(t.tools, tool.Name)
		case "namespace":
			t.addResponsesTools(tool.Tools)
		default:
			t.hosted = append(t.hosted, cmp.Or(tool.Name, tool.Type))
		}
	}
}

// The shell tool depends on Codex's version and on the model's name.
func (responses) shell(command string, offered []string) Call {
	// Without a long wait, a slow command is left running and has no result.
	execInput := encode(struct {
		Command string `json:"cmd"`
		Wait    int    `json:"yield_time_ms"`
	}{command, 30000})
	switch {
	case slices.Contains(offered, "exec_command"):
	case slices.Contains(offered, "shell_command"):
		return Call{Tool: "shell_command", Input: encode(commandInput{command})}
	case slices.Contains(offered, "shell"):
		return Call{Tool: "shell", Input: encode(map[string][]string{"command": {"bash", "-lc", command}})}
	case slices.Contains(offered, "exec"):
		return Call{Tool: "exec", Input: encode(fmt.Sprintf("text(await tools.exec_command(%s));", execInput))}
	}
	return Call{Tool: "exec_command", Input: execInput}
}

type responsesItem struct {
	Type      string          `json:"type"`
	Role      string          `json:"role,omitempty"`
	Content   []responsesText `json:"content,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
}

type responsesText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type responsesBody struct {
	ID     string          `json:"id"`
	Status string          `json:"status,omitempty"`
	Output []responsesItem `json:"output,omitempty"`
	Usage  usage           `json:"usage,omitzero"`
}

type responsesEvent struct {
	Type     string        `json:"type"`
	Response responsesBody `json:"response,omitzero"`
	Item     responsesItem `json:"item,omitzero"`
}

func (responses) write(w http.ResponseWriter, t turn, r reply) {
	item := responsesItemFor(r)
	body := responsesBody{ID: "resp_" + r.id, Status: "completed", Output: []responsesItem{item}, Usage: oneToken}
	if !t.stream {
		writeJSON(w, body)
		return
	}
	for _, e := range []responsesEvent{
		{Type: "response.created", Response: responsesBody{ID: body.ID}},
		{Type: "response.output_item.done", Item: item},
		{Type: "response.completed", Response: body},
	} {
		writeEvent(w, e.Type, e)
	}
}

func responsesItemFor(r reply) responsesItem {
	switch {
	case r.Tool == "":
		return responsesItem{Type: "message", Role: "assistant", Content: []responsesText{{"output_text", closingWords}}}
	case r.Input[0] == '"':
		return responsesItem{Type: "custom_tool_call", CallID: "call_" + r.id, Name: r.Tool, Input: r.Input}
	}
	return responsesItem{Type: "function_call", CallID: "call_" + r.id, Name: r.Tool, Arguments: string(r.Input)}
}
