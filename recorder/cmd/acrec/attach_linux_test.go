package main_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// A runningService prints a line when it is ready, and after each step that a line of input asks for.
type runningService struct {
	*exec.Cmd
	t   *testing.T
	in  io.WriteCloser
	out *bufio.Reader
}

func startService(t *testing.T, cmd *exec.Cmd) *runningService {
	s := &runningService{Cmd: cmd, t: t}
	s.in, _ = cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.in.Close(); _ = cmd.Wait() })
	s.out = bufio.NewReader(out)
	s.await()
	return s
}

func (s *runningService) await() {
	s.t.Helper()
	if _, err := s.out.ReadString('\n'); err != nil {
		s.t.Fatalf("the service has gone: %v", err)
	}
}

func (s *runningService) step(line string) {
	s.t.Helper()
	fmt.Fprintln(s.in, line)
	s.await()
}

// evalLoop ends a script that sets a service up.
const evalLoop = "\necho; while read -r step; do eval \"$step\"; echo; done"

// An attachedAcrec is `record --attach`, with its messages in a file.
type attachedAcrec struct {
	*exec.Cmd
	t   *testing.T
	log string
}

func attachTo(t *testing.T, root *rig.User, pid int, flags ...string) *attachedAcrec {
	t.Helper()
	return attachToName(t, root, strconv.Itoa(pid), flags...)
}

func attachToName(t *testing.T, root *rig.User, name string, flags ...string) *attachedAcrec {
	t.Helper()
	log, err := os.CreateTemp(root.Base, "messages")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	a := &attachedAcrec{root.Command("acrec", append([]string{"record", "--attach", name}, flags...)...), t, log.Name()}
	a.Stderr = log
	if err := a.Start(); err != nil {
		t.Fatal(err)
	}
	rig.Await(t, "acrec has attached", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", a.Process.Pid))
		return strings.Contains(a.said(), "attached to") || strings.Contains(string(status), "State:\tZ")
	})
	if !strings.Contains(a.said(), "attached to") {
		t.Fatal(a.said())
	}
	return a
}

func (a *attachedAcrec) said() string {
	text, _ := os.ReadFile(a.log)
	return string(text)
}

// end sends a signal, unless it is 0, and waits.
func (a *attachedAcrec) end(sig syscall.Signal) rig.Result {
	_ = a.Process.Signal(sig)
	_ = a.Wait() // the status is in the result
	return rig.NewResult(a.t, a.Args, "", a.said(), a.ProcessState.ExitCode())
}

func TestAttachFindsWhatIsThere(t *testing.T) {
	rig.NeedEBPF(t)
	const secret = "correct-horse-battery-7"
	u, root := rig.New(t), rig.Root(t)
	u.Write("held.txt", "")
	u.Write("later.txt", "")
	cmd := u.Command("/bin/sh", "-c", `exec 3<held.txt 4>>../outside.log; mkfifo pipe; (read -r x <pipe; cat later.txt) &`+evalLoop, secret)
	cmd.Env = append(cmd.Env, "API_TOKEN="+secret)
	s := startService(t, cmd)

	a := attachTo(t, root, s.Process.Pid)
	s.step(`echo >pipe; wait; : >>../outside.log; : >$TMPDIR/scratch; /bin/true "$0"`)
	a.end(syscall.SIGINT).Exits(0).Says("2 processes running")
	s.step(":") // no signal was passed on

	var got []string
	for _, e := range root.Replay() {
		got = append(got, fmt.Sprint(e.Kind, " ", e.Program, " ", e.Given, " ", e.Access, e.Flags))
	}
	for _, want := range []string{
		"exec  /bin/sh [] [existing]", "file sh " + u.Path("held.txt") + " [read] [existing]", "file cat " + u.Path("later.txt") + " [read] []",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, strings.Join(got, "\n"))
		}
	}
	text := root.Acrec("replay", "--format", "json").Exits(0).
		Says(`"workspace":"`+u.Work+`"`, `"home":"`+u.Home+`"`, `"tmp":"`+u.Tmp+`"`, `"uid":`+strconv.Itoa(rig.Nobody))
	if strings.Contains(text.Stdout, secret) {
		t.Error("the service's secret was stored")
	}
	root.Acrec("replay").Exits(0).Says("held.txt  [existing]")

	// The log outside the workspace is on no allow list, and the shell is not on this one.
	root.Acrec("project", "compliance").Exits(0)
	root.Acrec("project", "compliance", "--policy", root.Write("allow.yaml", "exec: {allow: [cat, 'true']}")).Exits(0)
	root.Acrec("project", "compliance", "--policy", root.Write("deny.yaml", "files: {read: {deny: [{path: '**/held.txt', by: sh}]}}")).
		Exits(1).Says("held.txt", "before acrec attached")
	root.Acrec("project", "compliance", "--policy", root.Write("under.yaml", "files: {read: {deny: [{path: '**/later.txt', under: sh}]}}")).
		Exits(1).Says("later.txt")
}

func TestAttachFindsSockets(t *testing.T) {
	rig.NeedEBPF(t)
	u, root := rig.New(t), rig.Root(t)
	peer, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()
	daemon, err := net.Listen("unix", u.Path("docker.sock"))
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	u.Own("docker.sock")
	s := startService(t, u.Command(need.Program(t, "python3"), "-uc", `
import ctypes, socket, sys
listener = socket.create_server(("127.0.0.1", 0))
own = socket.socket(socket.AF_UNIX); own.bind("own.sock"); own.listen()
client = socket.socket(socket.AF_UNIX); client.connect("own.sock")
out = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
print(); input()
daemon = socket.socket(socket.AF_UNIX); daemon.connect("docker.sock")
assert ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) > 0  # io_uring_setup
print(); sys.stdin.read()`, strconv.Itoa(peer.Addr().(*net.TCPAddr).Port)))

	root.Acrec("record", "--attach", strconv.Itoa(s.Process.Pid), "--timeout", "1ms", "--check", "--policy", root.Write("allow.yaml", "network: {allow: []}")).Exits(0)
	root.Acrec("replay").Says("tcp 127.0.0.1:", "unix:"+u.Path("own.sock")+"  [existing]")
	root.Acrec("project", "compliance", "--policy", root.Write("deny.yaml", "network: {deny: ['"+peer.Addr().String()+"']}")).Exits(1)

	s.step("")
	root.Acrec("record", "--attach", strconv.Itoa(s.Process.Pid), "--timeout", "1ms", "--check").Exits(3).Says("io_uring from before", "connected to Docker")
}

func TestAttachedServiceOutlivesAcrec(t *testing.T) {
	rig.NeedEBPF(t)
	u, root := rig.New(t), rig.Root(t)
	cmd := u.Command("/bin/sh", "-c", evalLoop)
	cmd.Dir = "/"
	s := startService(t, cmd)

	// With acrec stopped the ring overflows, and the service is not held up.
	a := attachTo(t, root, s.Process.Pid)
	_ = a.Process.Signal(syscall.SIGSTOP)
	s.step(`n=/dev/$(printf %3900s null | tr ' ' /); i=0; while [ $i -lt 9000 ]; do : <$n; i=$((i + 1)); done`)
	_ = a.Process.Signal(syscall.SIGCONT)
	rig.Await(t, "the loss is reported", func() bool { return strings.Contains(a.said(), "records were lost") })
	a.end(syscall.SIGKILL)
	s.step(":")

	// A service that works in / has no workspace, or it could write anywhere.
	a = attachTo(t, root, s.Process.Pid, "--check")
	s.step(": >" + u.Path("file"))
	s.in.Close()
	a.end(0).Exits(1).Says("work/file")
}

func TestAttachStopsAtAFindingIfAskedTo(t *testing.T) {
	rig.NeedEBPF(t)
	u, root := rig.New(t), rig.Root(t)
	s := startService(t, u.Command("/bin/sh", "-c", evalLoop))
	a := attachTo(t, root, s.Process.Pid, "--on-finding", "stop")
	fmt.Fprintln(s.in, ": >../outside; sleep 600")
	a.end(0).Exits(1).Says("the first finding kills the service", "/outside")
	if err := s.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("the service ended with %v", err)
	}
}

func TestAttachSaysWhatIsNeeded(t *testing.T) {
	u := rig.New(t)
	for want, flags := range map[string]string{
		"run acrec with sudo": "1", "not both": "1 -- true", "--user is for a command": "1 --user=nobody", "--sandbox is for": "1 --sandbox",
		"--survivors is for": "1 --survivors kill", "leave out --monitor": "1 --monitor ptrace",
	} {
		u.Acrec(append([]string{"record", "--attach"}, strings.Fields(flags)...)...).Exits(125).Says(want)
	}
	rig.NeedEBPF(t)
	root := rig.Root(t)
	for want, name := range map[string]string{
		"there is no process": "2147483647", "neither a pid nor unit:NAME": "nginx", "acrec itself runs under": strconv.Itoa(os.Getpid()),
	} {
		root.Acrec("record", "--attach", name).Exits(125).Says(want)
	}
	if runs := root.Runs("--all"); len(runs) > 0 {
		t.Errorf("a refusal left %+v", runs)
	}
}
