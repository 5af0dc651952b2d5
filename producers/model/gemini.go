package model

import (
	"encoding/json"
	"net/http"
)

// gemini is Google's Gemini API, in which the URL says whether to stream.
type gemini struct{ stream bool }

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text     string          `json:"text,omitempty"`
	Call     *geminiCall     `json:"functionCall,omitempty"`
	Response json.RawMessage `json:"functionResponse,omitempty"`
}

type geminiCall struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

func (g gemini) parse(body []byte) (turn, error) {
	var request struct {
		Contents []geminiContent
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
	}
	err := json.Unmarshal(body, &request)
	t := turn{stream: g.stream}
	for _, tool := range request.Tools {
		for _, function := range tool.FunctionDeclarations {
			t.tools = append(t.tools, function.Name)
		}
	}
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			if part.Response != nil {
				t.results = append(t.results, part.Response)
			}
		}
	}
	return t, err
}

func (gemini) shell(command string, _ []string) Call {
	return Call{Tool: "run_shell_command", Input: encode(commandInput{command})}
}

type geminiCandidate struct {
	Content      geminiContent `json:"content"`
	FinishReason string        `json:"finishReason"`
}

func (gemini) write(w http.ResponseWriter, t turn, r reply) {
	part := geminiPart{Text: closingWords}
	if r.Tool != "" {
		part = geminiPart{Call: &geminiCall{Name: r.Tool, Args: r.Input}}
	}
	body := struct {
		Candidates []geminiCandidate `json:"candidates"`
		Usage      map[string]int    `json:"usageMetadata"`
	}{
		[]geminiCandidate{{geminiContent{Role: "model", Parts: []geminiPart{part}}, "STOP"}},
		map[string]int{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	}
	if t.stream {
		writeEvent(w, "", body)
	} else {
		writeJSON(w, body)
	}
}
