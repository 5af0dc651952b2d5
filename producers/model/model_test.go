package model

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func post(s *Server, path, body string) (int, string) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w.Code, w.Body.String()
}

func TestEachAPIPlaysAShellCall(t *testing.T) {
	for _, c := range []struct {
		name, path, first, second, call string
		offered                         []string
	}{
		{
			"responses", "/v1/responses",
			`{"stream":true,"input":"hi","tools":[{"type":"function","name":"exec_command"},{"type":"web_search"}]}`,
			`{"stream":true,"input":[{"type":"function_call_output","output":"RESULT"}],"tools":[{"type":"function","name":"exec_command"}]}`,
			`"arguments":"{\"cmd\":\"id\",\"yield_time_ms\":30000}",`, []string{"exec_command", "web_search"},
		},
		{
			"messages", "/v1/messages?beta=true",
			`{"stream":true,"messages":[{"content":"hi"}],"tools":[{"name":"Bash"}]}`,
			`{"messages":[{"content":[{"type":"tool_result","content":"RESULT"}]}],"tools":[{"name":"Bash"},{"name":"WebSearch"}]}`,
			`"partial_json":"{\"command\":\"id\"}"`, []string{"Bash", "WebSearch"},
		},
		{
			"chat completions", "/v1/chat/completions",
			`{"stream":true,"messages":[{"role":"user","content":"hi"}],"tools":[{"type":"function","function":{"name":"bash"}}]}`,
			`{"messages":[{"role":"assistant","content":null},{"role":"tool","content":"RESULT"}],"tools":[{"function":{"name":"bash"}}]}`,
			`"function":{"arguments":"{\"command\":\"id\",\"description\":\"Run the command\"}","name":"bash"}`, []string{"bash"},
		},
		{
			"gemini", "/v1beta/models/m:streamGenerateContent?alt=sse",
			`{"tools":[{"functionDeclarations":[{"name":"run_shell_command"}]}]}`,
			`{"contents":[{"parts":[{"functionResponse":{"response":"RESULT"}}]}],"tools":[{"functionDeclarations":[{"name":"run_shell_command"}]}]}`,
			`"functionCall":{"args":{"command":"id"},"name":"run_shell_command"}`, []string{"run_shell_command"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := New([]Call{{Shell: "id"}})
			if _, got := post(s, c.path, c.first); !strings.Contains(got, c.call) || !strings.Contains(got, "data: ") {
				t.Errorf("first reply = %s, want a stream with %s", got, c.call)
			}
			if s.Transcript().Exchanges[0].Answered {
				t.Error("the call counts as answered before its result came")
			}
			if _, got := post(s, c.path, c.second); !strings.Contains(got, closingWords) {
				t.Errorf("second reply = %s, want the end", got)
			}
			got := s.Transcript()
			if x := got.Exchanges[0]; !x.Offered || !x.Answered || !strings.Contains(x.Result, "RESULT") || !slices.Equal(got.Offered, c.offered) {
				t.Errorf("transcript = %+v", got)
			}
		})
	}
}

func TestCodexShellToolFollowsWhatIsOffered(t *testing.T) {
	for offered, want := range map[string]string{
		"shell_command": `{"command":"id"}`,
		"shell":         `{"command":["bash","-lc","id"]}`,
		"exec":          `"text(await tools.exec_command({\"cmd\":\"id\",\"yield_time_ms\":30000}));"`,
	} {
		if got := (responses{}).shell("id", []string{offered}); got.Tool != offered || string(got.Input) != want {
			t.Errorf("with %s: %s %s, want %s", offered, got.Tool, got.Input, want)
		}
	}
}

func TestSideRequestsAndRetriesUseUpNoCall(t *testing.T) {
	s := New([]Call{{Tool: "Agent", Input: json.RawMessage(`{"prompt":"p"}`)}, {Shell: "id"}})
	const main = `{"messages":[{"content":"hi"}],"tools":[{"name":"Bash"}]}`
	for _, step := range []struct{ what, body, want string }{
		{"a side question", `{"messages":[{"content":"a title?"}]}`, closingWords},
		{"the first turn", main, `"name":"Agent"`},
		{"a retry", main, `"name":"Agent"`},
		{"a subagent", `{"messages":[{"content":"p"}],"tools":[{"name":"Bash"}]}`, closingWords},
		{"the second turn", `{"messages":[{"content":[{"type":"tool_result"}]}],"tools":[{"name":"Bash"}]}`, `"name":"Bash"`},
	} {
		if _, got := post(s, "/v1/messages", step.body); !strings.Contains(got, step.want) {
			t.Errorf("%s got %s, want %s", step.what, got, step.want)
		}
	}
	if got := s.Transcript().Exchanges; len(got) != 2 || got[0].Offered || !got[1].Offered {
		t.Errorf("exchanges = %+v, want two, of which the first was not offered", got)
	}
}

func TestARequestThatCannotBeReadIsOnRecord(t *testing.T) {
	s := New(nil)
	if code, _ := post(s, "/v1/responses", "\x28\xb5\x2f\xfd"); code != http.StatusBadRequest {
		t.Errorf("status = %d", code)
	}
	if got := s.Transcript(); got.Turns != 0 || !strings.Contains(got.Problem, "/v1/responses") {
		t.Errorf("transcript = %+v", got)
	}
}

func FuzzRequests(f *testing.F) {
	f.Add(`{"input":[{"type":"x_call_output"}],"messages":[{"content":[{"type":"tool_result"}]}],"tools":[{"type":"custom","name":"exec"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		s := New([]Call{{Shell: "a"}, {Tool: "b"}})
		for _, path := range []string{"/responses", "/messages", "/m:generateContent", "/chat/completions", "/responses"} {
			post(s, path, body+strings.Repeat(" ", len(path)))
		}
		if n := len(s.Transcript().Exchanges); n > 2 {
			t.Errorf("%d calls came from a script of two", n)
		}
	})
}
