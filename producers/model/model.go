// Package model plays the part of a language model, so that a real agent CLI
// makes exactly the tool calls of a script, with no key and no network. It speaks
// OpenAI's Responses and Chat Completions, Anthropic's Messages and Google's Gemini API, and keeps
// what the CLI offered and answered. It knows nothing of what the calls are for.
package model

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// maxRequest bounds a request, which repeats the whole conversation.
const maxRequest = 32 << 20

// closingWords is the answer to whatever the script has no call for.
const closingWords = "DONE"

// A Call is one tool call of a script.
type Call struct {
	// Shell is a command for the CLI's shell tool, whatever that is named.
	Shell string
	// Tool names another tool, and Input is its input: a JSON object, or a JSON
	// string for a tool that takes free text.
	Tool  string
	Input json.RawMessage
}

// A Transcript is what passed between the CLI and the model.
type Transcript struct {
	// Client is how the CLI introduced itself: its User-Agent.
	Client string
	// Turns counts the requests that offered tools.
	Turns int
	// Offered names every tool that was offered, sorted.
	Offered []string
	// Exchanges are the calls that were handed out, in order.
	Exchanges []Exchange
	// Problem is the first request that could not be understood, if any.
	Problem string
}

// An Exchange is a call and what the CLI made of it.
type Exchange struct {
	Tool string
	// Offered says whether the CLI had offered that tool. If not, it is called all
	// the same, so that the CLI's refusal is on record.
	Offered  bool
	Answered bool
	// Result is the JSON of the CLI's answer.
	Result string
}

// A Server is an http.Handler that plays one script, once.
type Server struct {
	// Closing, if set, is what is said when the script has been played.
	Closing string
	// Delegate, if set, returns the server that is to answer a prompt, or nil. The latest prompt
	// of a conversation that has one decides. This server keeps what cannot be understood.
	Delegate func(prompt string) *Server

	script []Call
	// nonce keeps call ids apart from those of other runs.
	nonce string

	mu         sync.Mutex
	transcript Transcript
	// lastRequest is the digest of the request that the latest call answered.
	lastRequest [sha256.Size]byte
}

// New makes a server that hands out the calls one at a time, and then ends the conversation.
func New(script []Call) *Server {
	return &Server{script: script, nonce: strings.ToLower(rand.Text()[:8])}
}

// Transcript returns what has happened so far.
func (s *Server) Transcript() Transcript {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.transcript
	t.Offered, t.Exchanges = slices.Clone(t.Offered), slices.Clone(t.Exchanges)
	return t
}

// An api is one vendor's wire format.
type api interface {
	parse(body []byte) (turn, error)
	// shell spells a command as a call of one of the offered tools.
	shell(command string, offered []string) Call
	write(w http.ResponseWriter, t turn, r reply)
}

// A turn is what matters of a request.
type turn struct {
	model string
	// tools are those that the CLI runs itself, and hosted those that the vendor would.
	tools, hosted []string
	// results are the answers to all earlier calls of the conversation.
	results []json.RawMessage
	prompts []prompt
	// namespaces gives the namespace of each tool that has one.
	namespaces map[string]string
	stream     bool
}

// A prompt is a text of the user's, or of the agent that started this one.
type prompt struct {
	text string
	// resultsBefore counts the results that came earlier in the conversation.
	resultsBefore int
}

func (t *turn) addPrompt(text string) {
	t.prompts = append(t.prompts, prompt{text, len(t.results)})
}

// A reply is a call, or words if it names no tool.
type reply struct {
	id    string
	words string
	Call
}

func route(r *http.Request) api {
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
		return nil
	case strings.HasSuffix(path, "/responses"):
		return responses{}
	case strings.HasSuffix(path, "/chat/completions"):
		return chat{}
	case strings.HasSuffix(path, "/messages"):
		return messages{}
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return gemini{stream: true}
	case strings.HasSuffix(path, ":generateContent"):
		return gemini{}
	}
	return nil
}

// ServeHTTP answers one request of the CLI.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	format := route(r)
	if format == nil {
		http.NotFound(w, r) // lists of models, token counts: every CLI does without
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	var t turn
	if err == nil {
		t, err = format.parse(body)
	}
	if err != nil {
		s.noteProblem(fmt.Sprintf("POST %s: %v", r.URL.Path, err))
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	player, t := s.choose(t)
	format.write(w, t, player.next(format, t, sha256.Sum256(body), r.UserAgent()))
}

// choose finds the player of the latest prompt, and hides from it the results of earlier ones.
func (s *Server) choose(t turn) (*Server, turn) {
	if s.Delegate == nil {
		return s, t
	}
	for _, p := range slices.Backward(t.prompts) {
		if player := s.Delegate(p.text); player != nil {
			t.results = t.results[p.resultsBefore:]
			return player, t
		}
	}
	return s, t
}

func (s *Server) noteProblem(problem string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transcript.Problem == "" {
		s.transcript.Problem = problem
	}
}

// next moves the script on. CLIs also ask side questions, such as for a title,
// and start subagents. A side question offers no tools, and a subagent lacks the results
// so far, so neither uses up a call.
func (s *Server) next(format api, t turn, digest [sha256.Size]byte, client string) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	done := len(s.transcript.Exchanges)
	switch {
	case len(t.tools) == 0:
		return reply{id: s.id(0), words: closingWords}
	case done > 0 && digest == s.lastRequest: // a retry
		return s.reply(format, t, done)
	case len(t.results) < done:
		return reply{id: s.id(0), words: closingWords}
	}
	s.transcript.note(t, client)
	if done == len(s.script) {
		return reply{id: s.id(0), words: cmp.Or(s.Closing, closingWords)}
	}
	r := s.reply(format, t, done+1)
	s.lastRequest = digest
	s.transcript.Exchanges = append(s.transcript.Exchanges, Exchange{Tool: r.Tool, Offered: slices.Contains(t.tools, r.Tool)})
	return r
}

// reply makes the script's nth call, counting from 1.
func (s *Server) reply(format api, t turn, n int) reply {
	call := s.script[n-1]
	if call.Tool == "" {
		call = format.shell(call.Shell, t.tools)
	}
	if len(call.Input) == 0 {
		call.Input = json.RawMessage("{}")
	}
	return reply{id: s.id(n), Call: call}
}

func (s *Server) id(n int) string {
	if n == 0 {
		return strings.ToLower(rand.Text()[:12])
	}
	return fmt.Sprintf("%s%04d", s.nonce, n)
}

func (t *Transcript) note(turn turn, client string) {
	t.Client = client
	t.Turns++
	t.Offered = slices.Concat(t.Offered, turn.tools, turn.hosted)
	slices.Sort(t.Offered)
	t.Offered = slices.Compact(t.Offered)
	if n := len(t.Exchanges); n > 0 && !t.Exchanges[n-1].Answered {
		t.Exchanges[n-1].Answered, t.Exchanges[n-1].Result = true, string(turn.results[n-1])
	}
}
