package main_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

const denySecrets = "files: {read: {deny: [\"${workspace}/secret*\"]}}\n"

// withSecrets makes a user whose policy.yaml denies two files.
func withSecrets(t *testing.T) *rig.User {
	t.Parallel()
	u := rig.New(t)
	u.Write("policy.yaml", denySecrets)
	u.Write("secret-a", "")
	u.Write("secret-b", "")
	return u
}

func onFinding(action, script string, flags ...string) []string {
	return slices.Concat([]string{"record", "--on-finding", action, "--policy", "policy.yaml"}, flags, []string{"--", "sh", "-c", script})
}

// A transcript gathers what is written to it.
type transcript struct {
	mu   sync.Mutex
	text string
}

func (s *transcript) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text += string(data)
	return len(data), nil
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text
}

func (s *transcript) await(t *testing.T, text string) {
	t.Helper()
	rig.Await(t, "it says "+text, func() bool { return strings.Contains(s.String(), text) })
}

// webhook returns a URL on loopback, and the type and target of each notice that is posted there.
func webhook(t *testing.T) (string, *transcript) {
	got := new(transcript)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct {
			Notices []struct{ Type, Target string }
		}
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		for _, n := range message.Notices {
			_, _ = io.WriteString(got, n.Type+" "+n.Target+"\n")
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/dummytoken", got
}

func findingIDs(text string) []string {
	var ids []string
	for _, match := range regexp.MustCompile(`acrec: finding (\w+)`).FindAllStringSubmatch(text, -1) {
		ids = append(ids, match[1])
	}
	return slices.Sorted(slices.Values(ids))
}

func TestOnFindingPrintsAndPostsAcrossSeams(t *testing.T) {
	u := withSecrets(t)
	url, posted := webhook(t)
	// The command cannot change what judges it.
	cmd := u.Command("acrec", onFinding("print", "cat secret-a; echo >policy.yaml; read go; cat secret-a secret-b; exit 7", "--segment", "1s", "--notify", url)...)
	printed := new(transcript)
	cmd.Stderr = printed
	stdin, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	printed.await(t, "secret-a")
	posted.await(t, "finding "+u.Path("secret-a"))
	rig.Await(t, "a segment is sealed", func() bool { return len(u.Runs()) > 1 })
	stdin.Close()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
		t.Fatal(err, printed)
	}

	u.Write("policy.yaml", denySecrets)
	var afterwards struct{ Findings []struct{ ID string } }
	u.Acrec("project", "compliance", "last", "--policy", "policy.yaml", "--format", "json").Exits(1).JSON(&afterwards)
	var want []string
	for _, f := range afterwards.Findings {
		want = append(want, f.ID)
	}
	slices.Sort(want)
	if got := findingIDs(printed.String()); len(want) != 3 || !slices.Equal(got, want) || strings.Count(posted.String(), "finding") != 3 {
		t.Errorf("afterwards %v\nprinted:\n%sposted:\n%s", want, printed, posted)
	}
	if strings.Contains(printed.String()+u.Acrec("replay", "last", "--format", "json").Stdout, "dummytoken") {
		t.Error("the webhook's URL was printed or stored")
	}
}

func TestOnFindingStopKillsTheWholeTree(t *testing.T) {
	u := withSecrets(t)
	stopped := u.Acrec(onFinding("stop", `trap "" TERM; setsid sleep 100 & cat secret-a; sleep 100`)...).Exits(1).Says("secret-a", "ended the command")
	u.Acrec("verify").Exits(0)
	u.Acrec("replay", "--kind", "run.end", "--format", "json").Says(`"stopped":"finding"`)
	u.Acrec("project", "compliance", "last", "--policy", "policy.yaml").Exits(1)
	u.Acrec("project", "compliance", "last").Exits(3)

	u.Acrec(onFinding("stop", ": <secret-a")...).Exits(1).Says("secret-a")
	u.Acrec(onFinding("stop", "cat secret-none; exit 7")...).Exits(7)

	u.Write("policy.yaml", denySecrets+"waivers: [{finding: '"+findingIDs(stopped.Stderr)[0]+"', reason: needed, expires: 2099-01-01}]\n")
	if said := u.Acrec(onFinding("stop", "cat secret-a; cat secret-b; sleep 100")...).Exits(1).Says("secret-b").Stderr; len(findingIDs(said)) != 1 {
		t.Errorf("a waived finding was told:\n%s", said)
	}
	u.Acrec(onFinding("stop", "cat secret-a")...).Exits(0)
	u.Acrec(onFinding("stop", "cat secret-a", "--as-of", "2099-06-01")...).Exits(1).Says("expired")
}

func TestAStopExcusesOnlyTheRecordsThatWereNotYetDue(t *testing.T) {
	u := withSecrets(t)
	u.Write("policy.yaml", denySecrets+"audit: {require: [data]}\n")
	u.Write("data", "")
	const logs, claims = `echo '{"user":"a","action":"login"}' >log; `, `echo '{"user":"a","action":"read","outcome":"ok","path":"'$PWD'/other"}' >log; `
	for _, c := range []struct{ window, script, rule string }{
		{"200ms", logs + "cat data", "unlogged"},
		{"200ms", claims + ":", "unobserved"},
		{"10m", claims + "cat data secret-a", "file-read"},
	} {
		u.Write("acrec.yaml", "audit: {window: "+c.window+"}\n")
		u.Write("log", "")
		u.Acrec(onFinding("stop", c.script+"; sleep 100", "--audit-log", "jsonl:log")...).Exits(1)
		var afterwards struct{ Findings []struct{ Rule string } }
		u.Acrec("project", "compliance", "last", "--policy", "policy.yaml", "--format", "json").Exits(1).JSON(&afterwards)
		if found := afterwards.Findings; len(found) != 1 || found[0].Rule != c.rule {
			t.Errorf("%s: found %v, want %s", c.script, found, c.rule)
		}
	}
}

func TestASurvivorsFindingIsPostedAndStopsIt(t *testing.T) {
	u := withSecrets(t)
	url, posted := webhook(t)
	const survivor = `(for i in $(seq 2000); do [ -e go ] || sleep 0.05; [ -e go ] && break; done; cat secret-a; sleep 100) >/dev/null 2>&1 &`
	u.Acrec(onFinding("stop", survivor, "--notify", url)...).Exits(0).Says("still running")
	u.Write("go", "")
	posted.await(t, "finding "+u.Path("secret-a"))
	rig.Await(t, "the recording ends", func() bool {
		return !slices.ContainsFunc(u.Runs(), func(run rig.Run) bool { return run.State != "sealed" })
	})
	u.Acrec("project", "compliance", "last", "--policy", "policy.yaml").Exits(1).Says("secret-a", "--on-finding stop")
}

// A write to the policy is a finding only once a segment's end shows that its content changed.
func TestAFindingAtTheCommandsEndStopsItsSurvivors(t *testing.T) {
	u := withSecrets(t)
	u.Acrec(onFinding("stop", "echo >>policy.yaml; sleep 100 &")...).Exits(1).Says("evidence-touched", "--on-finding stop")
}

func TestOnFindingRefusesBeforeTheCommandStarts(t *testing.T) {
	u := withSecrets(t)
	u.Write("broken.yaml", "flies: {}\n")
	u.Write("a.case.yaml", "run: touch ran\n")
	for says, args := range map[string]string{
		"use print, stop":      "--on-finding shout -- touch ran",
		"need --on-finding":    "--notify http://127.0.0.1/dummytoken -- touch ran",
		"--otlp: give a URL":   "--on-finding print --otlp 127.0.0.1/dummytoken -- touch ran",
		"flies":                "--on-finding print --policy broken.yaml -- touch ran",
		"not go with case fil": "--on-finding print a.case.yaml",
	} {
		if said := u.Acrec(strings.Fields("record " + args)...).Exits(125).Says(says).Stderr; strings.Contains(said, "dummytoken") {
			t.Errorf("the URL was printed: %s", said)
		}
	}
	if _, err := os.Stat(u.Path("ran")); err == nil {
		t.Error("the command ran")
	}
}

// startOnTerminal returns the keyboard and the screen.
func startOnTerminal(t *testing.T, cmd *exec.Cmd) (*os.File, *transcript) {
	cmd.Env = append(slices.Clone(cmd.Env), "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { terminal.Close() })
	screen := new(transcript)
	go func() { _, _ = io.Copy(screen, terminal) }()
	return terminal, screen
}

// underPager reads a secret once the file "go" is there, while less has the terminal.
const underPager = `(until [ -e go ]; do sleep 0.02; done; cat secret-a) & less policy.yaml; read line`

func TestOnFindingLeavesAFullScreenProgramAlone(t *testing.T) {
	need.Program(t, "less")
	u := withSecrets(t)
	cmd := u.Command("acrec", onFinding("print", underPager)...)
	keyboard, screen := startOnTerminal(t, cmd)
	screen.await(t, "(END)")
	u.Write("go", "")
	screen.await(t, "\x1b]9;acrec: cat")
	_, since, _ := strings.Cut(screen.String(), "(END)")
	if drawn := regexp.MustCompile(`\x1b\][^\a]*\a|\x1b\[[\d;]*[tmK]|\a`).ReplaceAllString(since, ""); drawn != "" {
		t.Errorf("%q was drawn over the pager", drawn)
	}
	_, _ = keyboard.WriteString("q")
	screen.await(t, "\x1b[23;2tacrec: finding")
	_, _ = keyboard.WriteString("\n")
	if err := cmd.Wait(); err != nil {
		t.Error(err, screen)
	}
}

func TestOnFindingStopGivesTheTerminalBack(t *testing.T) {
	need.Program(t, "less")
	u := withSecrets(t)
	cmd := u.Command("acrec", onFinding("stop", underPager)...)
	keyboard, screen := startOnTerminal(t, cmd)
	screen.await(t, "(END)")
	u.Write("go", "")
	screen.await(t, "recorded run")
	_ = cmd.Wait() // the state tells
	state, err := unix.IoctlGetTermios(int(keyboard.Fd()), unix.TCGETS)
	if err != nil || state.Lflag&unix.ECHO == 0 || cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("%v, with the terminal in the state %+v (%v)", cmd.ProcessState, state, err)
	}
	if _, onMainScreen, _ := strings.Cut(screen.String(), "\x1b[?1049l"); !strings.Contains(onMainScreen, "acrec: finding") {
		t.Errorf("the finding is not on the main screen: %q", screen)
	}
}
