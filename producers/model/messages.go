package model

import (
	"encoding/json"
	"net/http"
)

// messages is Anthropic's Messages API, as Claude Code uses it.
type messages struct{}

func (messages) parse(body []byte) (turn, error) {
	var request struct {
		Model    string
		Stream   bool
		Tools    []struct{ Type, Name string }
		Messages []struct {
			Content list[struct {
				Type    string
				Content json.RawMessage
			}]
		}
	}
	err := json.Unmarshal(body, &request)
	t := turn{model: request.Model, stream: request.Stream}
	for _, tool := range request.Tools {
		if tool.Type == "" || tool.Type == "custom" {
			t.tools = append(t.tools, tool.Name)
		} else {
			t.hosted = append(t.hosted, tool.Name)
		}
	}
	for _, message := range request.Messages {
		for _, block := range message.Content {
			if block.Type == "tool_result" {
				t.results = append(t.results, block.Content)
			}
		}
	}
	return t, err
}

func (messages) shell(command string, _ []string) Call {
	return Call{Tool: "Bash", Input: encode(commandInput{command})}
}

type messagesBody struct {
	ID         string          `json:"id"`
	Type       string          `json:"type"`
	Role       string          `json:"role"`
	Model      string          `json:"model"`
	Content    []messagesBlock `json:"content"`
	StopReason string          `json:"stop_reason,omitempty"`
	Usage      usage           `json:"usage"`
}

// A messagesBlock is a block of content, or a delta to a block or a message.
type messagesBlock struct {
	Type        string          `json:"type,omitempty"`
	Text        *string         `json:"text,omitempty"`
	ID          string          `json:"id,omitempty"`
	Name        string          `json:"name,omitempty"`
	Input       json.RawMessage `json:"input,omitempty"`
	PartialJSON string          `json:"partial_json,omitempty"`
	StopReason  string          `json:"stop_reason,omitempty"`
}

type messagesEvent struct {
	Type    string        `json:"type"`
	Index   int           `json:"index"`
	Message messagesBody  `json:"message,omitzero"`
	Block   messagesBlock `json:"content_block,omitzero"`
	Delta   messagesBlock `json:"delta,omitzero"`
	Usage   usage         `json:"usage,omitzero"`
}

func (messages) write(w http.ResponseWriter, t turn, r reply) {
	body := messagesBody{ID: "msg_" + r.id, Type: "message", Role: "assistant", Model: t.model, Content: []messagesBlock{}, Usage: oneToken}
	block, stop := messagesBlock{Type: "text", Text: new(closingWords)}, "end_turn"
	if r.Tool != "" {
		block, stop = messagesBlock{Type: "tool_use", ID: "toolu_" + r.id, Name: r.Tool, Input: r.Input}, "tool_use"
	}
	if !t.stream {
		body.Content, body.StopReason = []messagesBlock{block}, stop
		writeJSON(w, body)
		return
	}
	empty, delta := block.split()
	for _, e := range []messagesEvent{
		{Type: "message_start", Message: body},
		{Type: "content_block_start", Block: empty},
		{Type: "content_block_delta", Delta: delta},
		{Type: "content_block_stop"},
		{Type: "message_delta", Delta: messagesBlock{StopReason: stop}, Usage: oneToken},
		{Type: "message_stop"},
	} {
		writeEvent(w, e.Type, e)
	}
}

// split gives the block as a stream carries it: empty at first, then filled.
func (b messagesBlock) split() (empty, delta messagesBlock) {
	if b.Text != nil {
		return messagesBlock{Type: b.Type, Text: new("")}, messagesBlock{Type: "text_delta", Text: b.Text}
	}
	delta = messagesBlock{Type: "input_json_delta", PartialJSON: string(b.Input)}
	b.Input = json.RawMessage("{}")
	return b, delta
}
