package model

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// encode is json.Marshal for this package's own values, which cannot fail.
func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

func writeJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encode(v)) // a CLI that has gone leaves its call unanswered
}

// writeEvent sends one server-sent event. Gemini's have no name.
func writeEvent(w http.ResponseWriter, name string, v any) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(v))
}

// list decodes a field that may also be a bare string, which holds no items.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return nil
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// commandInput is the input of most shell tools.
type commandInput struct {
	Command string `json:"command"`
}

type usage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
	Total  int `json:"total_tokens"`
}

var oneToken = usage{Input: 1, Output: 1, Total: 2}
