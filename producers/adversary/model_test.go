package adversary

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/fixtures/tester"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/guard/yamlfile"
)

const fakeKey = "fake-key-for-loopback"

var prompt = Prompt{
	Language: scan.Python, TestFile: "test_x.py", MaxTests: 3,
	Files: []File{{"calc.py", []byte("def add(a, b): ...")}}, Claims: []Claim{{"C1", "add commutes"}},
}

func modelFrom(t *testing.T, yaml string) *Model {
	t.Helper()
	var s Settings
	if err := yamlfile.Decode("acrec.yaml", []byte(yaml), &s); err != nil {
		t.Fatal(err)
	}
	m, err := s.Model("fast")
	if err != nil {
		t.Fatal(err)
	}
	m.firstDelay = time.Millisecond
	return m
}

// scripted returns a model with fake credentials at a loopback address.
func scripted(t *testing.T, provider string, replies ...tester.Reply) (*Model, *tester.Server) {
	t.Setenv("FAKE_KEY", fakeKey)
	server := tester.Serve(t, replies...)
	return modelFrom(t, "{provider: "+provider+", base_url: '"+server.URL+"', project: p, key_env: FAKE_KEY, allow_other_endpoint: true, models: {fast: m}}"), server
}

func TestEachProviderIsSpokenToInItsOwnFormatAndRetried(t *testing.T) {
	for _, c := range []struct{ provider, path, header, limit string }{
		{"vertex", "/v1beta1/projects/p/locations/global/publishers/google/models/m:generateContent", "Authorization", `"maxOutputTokens":17800`},
		{"gemini", "/v1beta/models/m:generateContent", "X-Goog-Api-Key", `"maxOutputTokens":17800`},
		{"OpenAI", "/chat/completions", "Authorization", `"max_tokens":17800`},
	} {
		m, server := scripted(t, c.provider, tester.Reply{Status: 429}, tester.Reply{Status: 503}, tester.Reply{Text: "Here:\n```python\nx = 1\n```\nDone."})
		reply, err := m.Write(t.Context(), prompt)
		if err != nil || reply.Text != "x = 1\n" || *reply.Usage != (Usage{1000, 200}) || len(server.Requests()) != 3 {
			t.Fatalf("%s: got %+v, %v after %d requests", c.provider, reply, err, len(server.Requests()))
		}
		last := server.Requests()[2]
		if last.Path != c.path || !strings.HasSuffix(last.Header.Get(c.header), fakeKey) || strings.Contains(last.Body, `"tools"`) {
			t.Errorf("%s: sent %+v", c.provider, last)
		}
		for _, part := range []string{"C1: add commutes", "def add(a, b)", "at most 3 tests", "pytest.mark.claim", c.limit} {
			if !strings.Contains(last.Body, part) {
				t.Errorf("%s: %q is not in %s", c.provider, part, last.Body)
			}
		}
	}
}

func TestTheOutputLimitFitsTheEndpoint(t *testing.T) {
	const renamed = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
	for _, c := range []struct {
		provider, refusal string
		setting           int64
		want              string
	}{
		{"openai", "", 4000, `"max_tokens":4000}`},
		{"vertex", "", 4000, `"maxOutputTokens":4000}`},
		{"openai", renamed, 0, `}],"max_completion_tokens":17800}`},
		{"openai", "max_tokens is too large: 17800. This model supports at most 16384 completion tokens, whereas you provided 17800.", 0, `"max_tokens":16384}`},
		{"vertex", "it has a maxOutputTokens value of 17800 but the supported range is from 1 (inclusive) to 8193 (exclusive).", 0, `"maxOutputTokens":8192}`},
	} {
		replies := []tester.Reply{{Status: 400, Text: c.refusal}, {Text: "x"}}
		if c.refusal == "" {
			replies = replies[1:]
		}
		m, server := scripted(t, c.provider, replies...)
		m.settings.MaxOutputTokens = c.setting
		_, err := m.Write(t.Context(), prompt)
		if sent := server.Requests(); err != nil || !strings.Contains(sent[len(sent)-1].Body, c.want) {
			t.Errorf("%+v: got %v after %+v", c, err, sent)
		}
	}
}

func TestAModelMayBeNamedByItsResource(t *testing.T) {
	const location = "/v1beta1/projects/p/locations/eu/"
	for _, c := range []struct{ provider, name, path string }{
		{"gemini", "models/m", "/v1beta/models/m"},
		{"gemini", "tunedModels/m", "/v1beta/tunedModels/m"},
		{"vertex", "other/m", location + "publishers/other/models/m"},
		{"vertex", "publishers/other/models/m", location + "publishers/other/models/m"},
		{"vertex", "projects/q/locations/us/endpoints/1", "/v1beta1/projects/q/locations/us/endpoints/1"},
	} {
		m := modelFrom(t, "{project: p, location: eu, provider: "+c.provider+", models: {fast: "+c.name+"}}")
		if got := m.geminiPath(); got != c.path {
			t.Errorf("%s at %s: got %s", c.name, c.provider, got)
		}
	}
}

// The file's token_uri keeps the exchange on loopback.
func TestDefaultCredentialsGiveATokenAndAProjectToCharge(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"issued"}`)
	}))
	defer issuer.Close()
	file := filepath.Join(t.TempDir(), "credentials.json")
	text := fmt.Sprintf(`{"type":"authorized_user","refresh_token":"dummy","quota_project_id":"q","token_uri":%q}`, issuer.URL)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	header, err := modelFrom(t, "{project: p}").googleCredentials(t.Context())
	if err != nil || header.Get("Authorization") != "Bearer issued" || header.Get("X-Goog-User-Project") != "q" {
		t.Errorf("got %v, %v", header, err)
	}
}

func TestOnlyAFinishedReplyWithTextIsAccepted(t *testing.T) {
	for _, c := range []struct {
		provider string
		reply    tester.Reply
		says     string
		requests int
	}{
		{"vertex", tester.Reply{Text: " \n"}, "empty", 1},
		{"vertex", tester.Reply{Body: `{}`}, "empty", 1},
		{"vertex", tester.Reply{Body: `<html>`}, "invalid character", 1},
		{"vertex", tester.Reply{Body: `{"promptFeedback":{"blockReason":"SAFETY"}}`}, "blocked (SAFETY)", 1},
		{"vertex", tester.Reply{Body: `{"candidates":[{"content":{"parts":[{"text":"x"}]},"finishReason":"MAX_TOKENS"}]}`}, "MAX_TOKENS", 1},
		{"vertex", tester.Reply{Status: 500}, "500", attempts},
		{"gemini", tester.Reply{Status: 403, Text: "bad key " + fakeKey}, "bad key [masked]", 1},
		{"openai", tester.Reply{Status: 401, Text: "bad key " + fakeKey}, "bad key [masked]", 1},
		{"openai", tester.Reply{Status: 307}, "307", 1},
		{"openai", tester.Reply{Text: "```\n```"}, "empty", 1},
		{"openai", tester.Reply{Body: `{"choices":[]}`}, "empty", 1},
		{"openai", tester.Reply{Body: `<html>`}, "not a chat completion", 1},
		{"openai", tester.Reply{Body: `{"choices":[{"message":{"content":"x"},"finish_reason":"length"}]}`}, "length", 1},
	} {
		m, server := scripted(t, c.provider, c.reply)
		if _, err := m.Write(t.Context(), prompt); err == nil || !strings.Contains(err.Error(), c.says) || len(server.Requests()) != c.requests {
			t.Errorf("%s %+v: got %v after %d requests", c.provider, c.reply, err, len(server.Requests()))
		}
	}
}

func TestAWaitToRetryCanBeCancelled(t *testing.T) {
	m, _ := scripted(t, "openai", tester.Reply{Status: 429})
	m.firstDelay = time.Hour
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := m.Write(ctx, prompt); err == nil || !strings.Contains(err.Error(), "deadline") {
		t.Errorf("got %v", err)
	}
}

func TestWaitsDoubleOrFollowTheServer(t *testing.T) {
	r := retrier{time.Second}
	if got := r.wait(3, nil, nil); got < 4*time.Second || got >= 5*time.Second {
		t.Errorf("the third wait is %v", got)
	}
	const google = `{"error": {"details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "40.5s"}]}}`
	if got := r.wait(1, nil, []byte(google)); got < 40500*time.Millisecond || got > 42*time.Second {
		t.Errorf("told to wait 40.5s, it waits %v", got)
	}
	for after, want := range map[string]time.Duration{"7": 7 * time.Second, "9999": longestDelay} {
		if got := r.wait(1, http.Header{"Retry-After": {after}}, nil); got != want {
			t.Errorf("Retry-After %s gives %v", after, got)
		}
	}
}

// Ready contacts nothing, so these may name the real endpoints.
func TestCodeGoesOnlyWhereTheSettingsAllow(t *testing.T) {
	for _, name := range []string{"GOOGLE_CLOUD_PROJECT", "GEMINI_API_KEY", "OPENAI_API_KEY"} {
		t.Setenv(name, "")
	}
	for yaml, want := range map[string]string{
		`{project: p, zero_data_retention: true}`:                         "",
		`{project: p, zero_data_retention: true, location: europe-west4}`: "",
		`{project: p, zero_data_retention: true, location: eu}`:           "",
		`{project: p}`:                "zero_data_retention",
		`{zero_data_retention: true}`: "adversarial.project",
		`{project: p, zero_data_retention: true, location: "x.invalid/"}`:        "allow_other_endpoint",
		`{project: p, zero_data_retention: true, base_url: "http://127.0.0.1"}`:  "allow_other_endpoint",
		`{project: p, allow_other_endpoint: true, base_url: "http://127.0.0.1"}`: "default Google credentials",
		`{provider: gemini, zero_data_retention: true}`:                          "allow_other_endpoint",
		`{provider: gemini, allow_other_endpoint: true}`:                         "$GEMINI_API_KEY",
		`{provider: openai, allow_other_endpoint: true, models: {fast: m}}`:      "$OPENAI_API_KEY",
	} {
		if err := modelFrom(t, yaml).Ready(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
	m, server := scripted(t, "vertex", tester.Reply{Text: "x"})
	m.settings.AllowOtherEndpoint = false
	if _, err := m.Write(t.Context(), prompt); err == nil || len(server.Requests()) > 0 {
		t.Errorf("got %v after %d requests", err, len(server.Requests()))
	}
}

func TestTiersAndPrices(t *testing.T) {
	million := Usage{Input: 1e6, Output: 1e6}
	for tier, want := range map[string]float64{"fast": 10.5, "pro": 14} {
		if m, _ := (Settings{}).Model(Tier(tier)); *m.Price.Cost(million) != want {
			t.Errorf("%s costs %v", tier, *m.Price.Cost(million))
		}
	}
	for _, prices := range []string{"{}", "{m: {input: 1}}", "{m: {input: -1, output: 1}}"} {
		if cost := modelFrom(t, "{models: {fast: m}, prices: "+prices+"}").Price.Cost(million); cost != nil {
			t.Errorf("%s costs %v, want unknown", prices, *cost)
		}
	}
	_, badTier := Settings{}.Model("ultra")
	_, noModel := Settings{Provider: openAI}.Model("pro")
	if badTier == nil || noModel == nil || new(Provider).UnmarshalText([]byte("x")) == nil {
		t.Errorf("got %v and %v", badTier, noModel)
	}
}

func TestAModelIsKnownInAnySpelling(t *testing.T) {
	m := Model{Name: "gemini-3.1-pro-preview"}
	for name, want := range map[string]bool{
		"Gemini 3.1 Pro": true, "models/gemini-3.1-pro-002": true, "google/gemini-3-1-pro-preview-05-06": true,
		"gemini-3.1-pro@default": true, "gemini-3-pro": false, "gemini-3.1-flash": false, "": false,
	} {
		if m.Is(name) != want {
			t.Errorf("Is(%q) is not %v", name, want)
		}
	}
}

func TestCodeIsTakenFromAReply(t *testing.T) {
	for reply, want := range map[string]string{
		"x = 1":                             "x = 1\n",
		"```sh\nls\n```\n```py\nx = 1\n```": "x = 1\n",
		"````py\r\ns = '''\r\n```\r\n'''\r\n````": "s = '''\n```\n'''\n",
	} {
		if got := extractCode(reply); got != want {
			t.Errorf("%q gives %q", reply, got)
		}
	}
}
