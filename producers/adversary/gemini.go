package adversary

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/oauth2/google"
)

// Google's SDK is not used for this one request: it brings gRPC and OpenCensus,
// whose initialisers would slow every start of acrec.

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text    string `json:"text"`
	Thought bool   `json:"thought,omitempty"`
}

// A geminiRequest offers no tools: grounding would put the prompt outside zero data retention.
type geminiRequest struct {
	Contents          []geminiContent `json:"contents"`
	SystemInstruction geminiContent   `json:"systemInstruction"`
	GenerationConfig  struct {
		MaxOutputTokens int64 `json:"maxOutputTokens"`
	} `json:"generationConfig"`
}

type geminiResponse struct {
	Candidates []struct {
		Content      geminiContent
		FinishReason string
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  *struct{ PromptTokenCount, CandidatesTokenCount, ThoughtsTokenCount int64 }
}

func (m *Model) askGemini(ctx context.Context, p Prompt, limit outputLimit) (Reply, error) {
	header, err := m.googleCredentials(ctx)
	if err != nil {
		return Reply{Usage: &Usage{}}, err
	}
	request := geminiRequest{
		Contents:          []geminiContent{{"user", []geminiPart{{Text: p.userMessage()}}}},
		SystemInstruction: geminiContent{"user", []geminiPart{{Text: p.instructions()}}},
	}
	request.GenerationConfig.MaxOutputTokens = limit.tokens
	return m.post(ctx, m.geminiPath()+":generateContent", header, request, new(geminiResponse))
}

// geminiPath takes a model's short name, or its resource name. The beta versions
// of both APIs have every model, where v1 lacks some previews.
func (m *Model) geminiPath() string {
	first, rest, hasSlash := strings.Cut(m.Name, "/")
	location := fmt.Sprintf("/v1beta1/projects/%s/locations/%s/", m.project(), cmp.Or(m.settings.Location, "global"))
	switch isVertex := m.settings.Provider == vertex; {
	case !isVertex && (first == "models" || first == "tunedModels"):
		return "/v1beta/" + m.Name
	case !isVertex:
		return "/v1beta/models/" + m.Name
	case !hasSlash:
		return location + "publishers/google/models/" + m.Name
	case first == "projects":
		return "/v1beta1/" + m.Name
	case first == "models" || first == "publishers":
		return location + m.Name
	default:
		return location + "publishers/" + first + "/models/" + rest
	}
}

// googleCredentials returns the headers that carry the key, or else Google's default credentials.
func (m *Model) googleCredentials(ctx context.Context) (http.Header, error) {
	if m.settings.Provider == gemini {
		return http.Header{"X-Goog-Api-Key": {m.key()}}, nil
	}
	if m.key() != "" {
		return bearer(m.key()), nil
	}
	credentials, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return nil, err
	}
	token, err := credentials.TokenSource.Token()
	if err != nil {
		return nil, fmt.Errorf("getting a token from Google's default credentials: %w", err)
	}
	var file struct {
		QuotaProject string `json:"quota_project_id"`
	}
	_ = json.Unmarshal(credentials.JSON, &file) // on Google's own machines there is no file
	header := bearer(token.AccessToken)
	if project := cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject); project != "" {
		header.Set("X-Goog-User-Project", project)
	}
	return header, nil
}

// reply accepts only a finished answer. One that was blocked or cut off also comes with status 200.
func (r *geminiResponse) reply() (Reply, error) {
	var reply Reply
	if u := r.UsageMetadata; u != nil {
		reply.Usage = &Usage{Input: u.PromptTokenCount, Output: u.CandidatesTokenCount + u.ThoughtsTokenCount}
	}
	switch {
	case r.PromptFeedback.BlockReason != "":
		return reply, fmt.Errorf("the prompt was blocked (%s)", r.PromptFeedback.BlockReason)
	case len(r.Candidates) == 0:
		return reply, nil
	case r.Candidates[0].FinishReason != "STOP":
		return reply, fmt.Errorf("the reply did not finish (reason %q)", r.Candidates[0].FinishReason)
	}
	for _, part := range r.Candidates[0].Content.Parts {
		if !part.Thought {
			reply.Text += part.Text
		}
	}
	return reply, nil
}

func (*geminiResponse) format() string { return "Gemini response" }
