package adversary

import (
	"context"
	"fmt"
)

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	MaxTokens           int64         `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64         `json:"max_completion_tokens,omitempty"`
}

type chatResponse struct {
	Choices []struct {
		Message      chatMessage `json:"message"`
		FinishReason string      `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Total      int64 `json:"total_tokens"`
	} `json:"usage"`
}

func (m *Model) askOpenAI(ctx context.Context, p Prompt, limit outputLimit) (Reply, error) {
	request := chatRequest{
		Model: m.Name, MaxTokens: limit.tokens,
		Messages: []chatMessage{{"system", p.instructions()}, {"user", p.userMessage()}},
	}
	if limit.hasNewName {
		request.MaxTokens, request.MaxCompletionTokens = 0, limit.tokens
	}
	return m.post(ctx, "/chat/completions", bearer(m.key()), request, new(chatResponse))
}

func (chatResponse) format() string { return "chat completion" }

func (r chatResponse) reply() (Reply, error) {
	var reply Reply
	if u := r.Usage; u != nil { // some endpoints count thinking only in the total
		reply.Usage = &Usage{Input: u.Prompt, Output: max(u.Completion, u.Total-u.Prompt)}
	}
	if len(r.Choices) == 0 {
		return reply, nil
	}
	if reason := r.Choices[0].FinishReason; reason != "stop" {
		return reply, fmt.Errorf("the reply did not finish (reason %q)", reason)
	}
	reply.Text = r.Choices[0].Message.Content
	return reply, nil
}
