package deliver

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acrec/acrec/projections/compliance"
)

const secretPath = "/services/T0/dummytoken123"

// A server is a receiver on loopback that keeps each request.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

type received struct {
	*http.Request
	body []byte
	at   time.Time
}

// serve answers with the handlers in turn, and from then on with the last. With none it takes everything.
func serve(t *testing.T, answers ...http.HandlerFunc) *server {
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, received{r, body, time.Now()})
		turn := min(len(s.requests), len(answers)) - 1
		s.mu.Unlock()
		if turn >= 0 {
			answers[turn](w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) got() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
	}
}

func hangUp(http.ResponseWriter, *http.Request)          { panic(http.ErrAbortHandler) }
func neverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// A user is a Sender, with all that it has said.
type user struct {
	*Sender
	mu   sync.Mutex
	said string
}

func open(t *testing.T, opts Options, env map[string]string) *user {
	u := new(user)
	opts.Version, opts.Getenv = "1.2.3", func(name string) string { return env[name] }
	opts.Say = func(format string, args ...any) {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.said += fmt.Sprintf(format+"\n", args...)
	}
	var err error
	if u.Sender, err = Open(opts); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if strings.Contains(u.said, "dummytoken") {
			t.Errorf("a secret was given away: %s", u.said)
		}
	})
	return u
}

// deliver sends one notice, and waits to hear what became of it.
func (u *user) deliver(n compliance.Notice) bool {
	done := make(chan bool, 1)
	u.Send(n, func(delivered bool) { done <- delivered })
	return <-done
}

func finding(target string) compliance.Notice {
	return compliance.Notice{Type: compliance.NoticeFinding, Time: 1e18, Host: "web-1", Finding: &compliance.Finding{
		ID: "f00d", Rule: compliance.FileRead, Run: "run-1", Case: "make", Target: target, Count: 1, Message: "cat read " + target,
		Process: compliance.Process{PID: 7, Program: "/usr/bin/cat", Argv: []string{"cat", target}},
	}}
}

func decodeMessage(t *testing.T, r received) (m message) {
	if err := json.Unmarshal(r.body, &m); err != nil || r.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("%v: %s, as %s", err, r.body, r.Header.Get("Content-Type"))
	}
	return m
}

func TestWhatIsTriedAgain(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t)
	echo := func(w http.ResponseWriter, r *http.Request) { http.Error(w, "Cannot POST "+r.RequestURI, 404) }
	for name, c := range map[string]struct {
		first     http.HandlerFunc
		otlp      bool
		delivered bool
		said      string
	}{
		"hang-up":       {first: hangUp, delivered: true, said: "trying again"},
		"429":           {first: status(429), delivered: true, said: "429 Too Many Requests; trying again"},
		"500":           {first: status(500), delivered: true},
		"404":           {first: echo, said: "404 Not Found (Cannot POST /[masked]/T0/[masked]"},
		"redirect":      {first: status(307, "Location", elsewhere.URL+secretPath), said: "follows no redirect"},
		"OTLP 503":      {first: status(503), otlp: true, delivered: true},
		"OTLP 500":      {first: status(500), otlp: true, said: "1 notice could not be delivered to http://127.0.0.1:"},
		"OTLP web page": {first: status(200, "Content-Type", "text/html"), otlp: true, said: "no OTLP receiver"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, c.first, status(200))
			opts := Options{Webhooks: []string{s.URL + secretPath}}
			if c.otlp {
				opts = Options{Collectors: opts.Webhooks}
			}
			u := open(t, opts, nil)
			delivered, whole := u.deliver(finding("/a")), u.Close()
			wasRetried := len(s.got()) == 2
			if delivered != c.delivered || whole != c.delivered || wasRetried != c.delivered {
				t.Errorf("delivered %v, at the close %v, in %d requests", delivered, whole, len(s.got()))
			}
			if !strings.Contains(u.said, c.said) || len(elsewhere.got()) > 0 {
				t.Errorf("said %q, want %q; %d requests were redirected", u.said, c.said, len(elsewhere.got()))
			}
		})
	}
}

func TestClosingHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	soon, late := serve(t, status(429, "Retry-After", "1"), status(200)), serve(t, status(429, "Retry-After", "3600"), status(200))
	u := open(t, Options{Webhooks: []string{soon.URL, late.URL}}, nil)
	var delivered atomic.Bool
	u.Send(finding("/a"), delivered.Store)
	if u.closeWithin(time.Minute) || delivered.Load() {
		t.Error("a notice that one receiver lacks counts as delivered")
	}
	if got := soon.got(); len(got) != 2 || got[1].at.Sub(got[0].at) < time.Second {
		t.Errorf("want two requests a second apart, got %v", got)
	}
	if len(late.got()) != 1 || !strings.Contains(u.said, "1 notice could not be delivered to "+late.URL) {
		t.Errorf("%d requests; said %s", len(late.got()), u.said)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "NaN": 0, "7": 7 * time.Second, "0.5": time.Second / 2, "99999999999999999999": time.Hour,
		"Thu, 01 Jan 2026 00:02:00 GMT": 2 * time.Minute, "Wed, 31 Dec 2025 00:00:00 GMT": 0,
	} {
		if got := retryAfter(http.Header{"Retry-After": {text}}, now); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestAStormIsBatchedInOrder(t *testing.T) {
	t.Parallel()
	sent := make(chan struct{})
	s := serve(t, func(http.ResponseWriter, *http.Request) { <-sent })
	u := open(t, Options{Webhooks: []string{s.URL}}, nil)
	const storm = 1000
	commandLine := slices.Repeat([]string{"file"}, storm)
	for i := range storm {
		n := finding(fmt.Sprint("/", i))
		n.Finding.Process.Argv = commandLine
		u.Send(n, nil)
	}
	close(sent)
	if !u.closeWithin(time.Minute) || len(s.got()) > 5 {
		t.Fatalf("%d requests; said %s", len(s.got()), u.said)
	}
	next := 0
	for _, r := range s.got() {
		m := decodeMessage(t, r)
		shown := strings.Count(m.Text, "cat read")
		rest := len(m.Notices) - shown
		if len(m.Text) > 2000 || rest > 0 && !strings.Contains(m.Text, fmt.Sprintf("and %d more", rest)) {
			t.Errorf("%d notices in %s", len(m.Notices), m.Text)
		}
		for _, n := range m.Notices {
			if !strings.Contains(string(n), fmt.Sprintf(`"target":"/%d"`, next)) {
				t.Fatalf("notice %d is %s", next, n)
			}
			next++
		}
	}
	if next != storm {
		t.Errorf("%d arrived", next)
	}
}

func TestASilentReceiverHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := serve(t, neverAnswer)
	u := open(t, Options{Collectors: []string{s.URL + secretPath}}, nil)
	const size, count = 1 << 18, maxQueued >> 18
	big := finding("/a")
	big.Finding.RoleName = strings.Repeat("x", size)
	var lost atomic.Int32
	for range count + 10 {
		u.Send(big, func(delivered bool) {
			if !delivered {
				lost.Add(1)
			}
		})
	}
	if turnedAway := lost.Load(); turnedAway < 9 || turnedAway > 12 {
		t.Errorf("%d were turned away, want the 10 or so beyond the bound", turnedAway)
	}
	if u.closeWithin(50*time.Millisecond) || lost.Load() != count+10 || !strings.Contains(u.said, "74 notices could not be delivered") {
		t.Errorf("%d lost; said %s", lost.Load(), u.said)
	}
}

func TestRecordedTextStaysTextInAChat(t *testing.T) {
	t.Parallel()
	s := serve(t)
	u := open(t, Options{Webhooks: []string{s.URL}}, nil)
	const name = "/<!channel> @all ``` *b* <https://example.test|go> &lt;"
	u.deliver(finding(name + "\n\x1b\xff"))
	u.Close()
	m := decodeMessage(t, s.got()[0])
	inside := strings.TrimSuffix(strings.TrimPrefix(m.Text, "```\n"), "\n```")
	for _, active := range []string{"<", ">", "@all", "`", "://", "\n", "\x1b", " &lt;\\"} {
		if strings.Contains(inside, active) {
			t.Errorf("%q is in %q", active, m.Text)
		}
	}
	if shown := m.Blocks[0].Text; shown.Type != "plain_text" || !strings.HasSuffix(shown.Text, name+`\n\x1b\xff`) {
		t.Errorf("Slack would show %+v", shown)
	}
}

func TestAddresses(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{"", "localhost/dummytoken", "ftp://localhost/dummytoken", "http:///dummytoken", "http://localhost/%dummytoken", "@/none/dummytoken"} {
		if _, err := Open(Options{Webhooks: []string{bad}}); err == nil || strings.Contains(err.Error(), "dummytoken") {
			t.Errorf("%q: %v", bad, err)
		}
	}
	if hook, _ := newWebhook("https://dummytoken.example.test", Options{}); hook.String() != "https://[masked].example.test" {
		t.Errorf("it is named %s", hook)
	}
	s, file := serve(t), filepath.Join(t.TempDir(), "url")
	if err := os.WriteFile(file, []byte(s.URL+secretPath+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	u := open(t, Options{Webhooks: []string{"@" + file}}, nil)
	defer u.Close()
	if !u.deliver(finding("/a")) || s.got()[0].RequestURI != secretPath {
		t.Errorf("got %v", s.got())
	}
}
