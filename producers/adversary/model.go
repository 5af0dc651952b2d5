package adversary

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	attempts     = 5
	firstDelay   = time.Second
	longestDelay = 2 * time.Minute
	replyTimeout = 10 * time.Minute
	maxReply     = 16 << 20
)

// A Model writes tests.
type Model struct {
	Name  string
	Price Price

	settings   Settings
	firstDelay time.Duration
}

// Usage counts tokens. Output includes thinking.
type Usage struct{ Input, Output int64 }

// A Reply is a model's answer. Usage is nil if the endpoint did not say.
type Reply struct {
	Text  string
	Usage *Usage
}

// Ready says what keeps the model from being asked. It contacts nothing.
func (m *Model) Ready() error {
	if err := m.permitted(); err != nil {
		return err
	}
	s := m.settings
	switch {
	case m.keyEnv() != "" && m.key() == "":
		return fmt.Errorf("$%s is not set", m.keyEnv())
	case s.Provider == vertex && m.project() == "":
		return errors.New("set adversarial.project in acrec.yaml, or $GOOGLE_CLOUD_PROJECT")
	case s.Provider == vertex && m.key() == "" && !m.atVertex():
		return errors.New("default Google credentials go only to Vertex AI; set adversarial.key_env for this base_url")
	}
	return nil
}

// keyEnv returns "" where no key is needed: for Google's default credentials, or a local server.
func (m *Model) keyEnv() string {
	switch s := m.settings; {
	case s.KeyEnv != "":
		return s.KeyEnv
	case s.Provider == gemini:
		return "GEMINI_API_KEY"
	case s.Provider == openAI && s.BaseURL == "":
		return "OPENAI_API_KEY"
	}
	return ""
}

func (m *Model) key() string { return strings.TrimSpace(os.Getenv(m.keyEnv())) }

func (m *Model) project() string {
	return cmp.Or(m.settings.Project, os.Getenv("GOOGLE_CLOUD_PROJECT"))
}

// Write asks for tests, and returns their source. Even with an error, the reply
// holds the usage that will be billed.
func (m *Model) Write(ctx context.Context, p Prompt) (Reply, error) {
	if err := m.Ready(); err != nil {
		return Reply{Usage: &Usage{}}, err
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	ask := m.askGemini
	if m.settings.Provider == openAI {
		ask = m.askOpenAI
	}
	limit := outputLimit{tokens: m.MaxUsage(p).Output, hasNewName: m.settings.BaseURL == ""}
	reply, err := ask(ctx, p, limit)
	for tries := 1; tries < 3 && limit.adapt(err); tries++ {
		reply, err = ask(ctx, p, limit)
	}
	reply.Text = extractCode(reply.Text)
	if err == nil && reply.Text == "" {
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return reply, fmt.Errorf("%s: %s", m.Name, m.withoutKey(err.Error()))
	}
	return reply, nil
}

// An answer is a provider's response, as decoded from JSON.
type answer interface {
	reply() (Reply, error)
	format() string
}

// post sends a request as JSON to a path under the endpoint. One that is refused costs nothing.
func (m *Model) post(ctx context.Context, path string, header http.Header, message any, into answer) (Reply, error) {
	body, _ := json.Marshal(message) // strings and numbers cannot fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(m.Endpoint(), "/")+path, bytes.NewReader(body))
	if err != nil {
		return Reply{Usage: &Usage{}}, err
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	response, err := m.client().Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return Reply{Usage: &Usage{}}, &refusal{response.StatusCode, fmt.Sprintf("%s: %s", response.Status, bytes.TrimSpace(text))}
	}
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		return Reply{}, fmt.Errorf("the reply is not a %s: %w", into.format(), err)
	}
	return into.reply()
}

// A refusal is a response with a status other than 200.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

// bearer returns the header that carries a token, if there is one.
func bearer(token string) http.Header {
	if token == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + token}}
}

// withoutKey is for an endpoint that quotes a key that it refuses.
func (m *Model) withoutKey(message string) string {
	if key := m.key(); len(key) >= 8 {
		message = strings.ReplaceAll(message, key, "[masked]")
	}
	return fmt.Sprintf("%.1000s", message)
}

// client follows no redirect, which would take the code to an endpoint that nobody allowed.
func (m *Model) client() *http.Client {
	return &http.Client{
		Transport:     retrier{m.firstDelay},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// A retrier repeats a request that gets 429 or 5xx, doubling its wait each time.
type retrier struct{ delay time.Duration }

func (r retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		isTemporary := response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= 500
		if attempt == attempts || !isTemporary {
			response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
			return response, nil
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16))
		response.Body.Close()
		select {
		case <-request.Context().Done():
			return nil, request.Context().Err()
		case <-time.After(r.wait(attempt, response.Header, body)):
		}
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}

// wait follows the Retry-After header, or the google.rpc.RetryInfo in which Google gives its delay.
func (r retrier) wait(attempt int, header http.Header, body []byte) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 16); err == nil {
		return min(time.Duration(seconds)*time.Second, longestDelay)
	}
	if match := regexp.MustCompile(`"retryDelay":\s*"([\d.]+s)"`).FindSubmatch(body); match != nil {
		if delay, err := time.ParseDuration(string(match[1])); err == nil {
			return min(delay, longestDelay) + rand.N(r.delay) // it is rounded down
		}
	}
	return r.delay<<(attempt-1) + rand.N(r.delay)
}
