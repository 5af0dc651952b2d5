package main_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// A session is a shell script in a session of its own, so that its process group can be signalled.
type session struct {
	*testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
}

// startSession runs a script in which $RECORD stands before the command.
func startSession(t *testing.T, u *rig.User, record, script string) *session {
	cmd := u.Command(need.Program(t, "bash"), "-c", script)
	cmd.Env = append(slices.Clone(cmd.Env), "RECORD="+record)
	cmd.SysProcAttr.Setsid = true
	s := &session{T: t, cmd: cmd}
	stdout, err := cmd.StdoutPipe()
	s.check(err)
	s.check(stdout.(*os.File).SetReadDeadline(time.Now().Add(time.Minute)))
	s.stdout = bufio.NewReader(stdout)
	s.stdin, err = cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			s.signalGroup(syscall.SIGKILL)
			_ = cmd.Wait() // it reports the kill
		}
	})
	return s
}

func (s *session) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *session) line() string {
	s.Helper()
	line, err := s.stdout.ReadString('\n')
	s.check(err)
	return strings.TrimSpace(line)
}

func (s *session) signalGroup(sig syscall.Signal) { s.check(syscall.Kill(-s.cmd.Process.Pid, sig)) }

// finish returns the rest of the output, and how the script ended.
func (s *session) finish() string {
	rest, err := io.ReadAll(s.stdout)
	s.check(err)
	s.stdin.Close()
	_ = s.cmd.Wait() // the state tells
	return string(rest) + s.cmd.ProcessState.String()
}

// echoSignals prints the number of each signal that it gets, until SIGUSR2. The
// wake-up pipe gets a byte for each, even where Python would run one handler for two.
const echoSignals = `
import os, signal
r, w = os.pipe()
os.set_blocking(w, False)
signal.set_wakeup_fd(w)
for number in 1, 2, 3, 10, 12, 15, 28: signal.signal(number, lambda *_: None)
print("ready", flush=True)
while (number := os.read(r, 1)[0]) != 12: print(number, flush=True)
`

// sendSignals sends each signal once the one before has arrived. The last one, to
// the process alone, queues behind any copies that acrec forwards.
func sendSignals(toGroup ...bool) func(*session) string {
	return func(s *session) string {
		s.line()
		var arrived []string
		for _, group := range toGroup {
			for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGWINCH} {
				if group {
					s.signalGroup(sig)
				} else {
					s.check(s.cmd.Process.Signal(sig))
				}
				arrived = append(arrived, s.line())
			}
		}
		s.check(s.cmd.Process.Signal(syscall.SIGUSR2))
		return strings.Join(arrived, " ") + " " + s.finish()
	}
}

// In the scripts that close a descriptor, the command ends only once the other end has noticed.
var behaviours = []struct {
	name, script string
	drive        func(*session) string
	want         string
	// needsEntryPoint is set where acrec must be linked as the Makefile does it.
	needsEntryPoint bool
}{
	{name: "a signal to the group", script: `exec $RECORD python3 echo.py`, drive: sendSignals(true), want: "1 2 3 10 15 28 exit status 0"},
	{name: "a signal to the process", script: `exec $RECORD python3 echo.py`, drive: sendSignals(false), want: "1 2 3 10 15 28 exit status 0"},
	{
		name: "a signal to the group, then to the process", script: `exec $RECORD python3 echo.py`,
		drive: sendSignals(true, false), want: "1 2 3 10 15 28 1 2 3 10 15 28 exit status 0",
	},
	{
		name: "a signal to the group of a command that makes its own", want: "child exit status 3",
		script: `exec $RECORD python3 -c '
import os, signal
if os.getpgrp() != os.getpid(): os.setpgid(0, 0)
signal.signal(15, lambda *_: None)
os.system("echo child; exec sleep 600")
exit(3)'`,
		drive: func(s *session) string {
			first := s.line()
			s.signalGroup(syscall.SIGTERM)
			return first + " " + s.finish()
		},
	},
	{name: "death by SIGTERM", script: `exec $RECORD sh -c 'kill -TERM $$'`, want: "signal: terminated"},
	{name: "death by SIGKILL", script: `exec $RECORD sh -c 'kill -KILL $$'`, want: "signal: killed"},
	{name: "death by SIGSEGV", script: `ulimit -c 0; exec $RECORD sh -c 'kill -SEGV $$'`, want: "signal: segmentation fault"},
	{name: "an exit status that looks like a signal", script: `exec $RECORD sh -c 'exit 130'`, want: "exit status 130"},
	{
		name: "Ctrl-C in a loop", script: `for i in 1 2; do $RECORD sh -c "echo $i; [ $i = 2 ] || exec sleep 600"; done`, want: "1 signal: interrupt",
		drive: func(s *session) string {
			first := s.line()
			s.signalGroup(syscall.SIGINT)
			return first + " " + s.finish()
		},
	},
	{name: "closing stdout", script: `exec $RECORD sh -c 'echo hi; exec >&-; read line; exit 4'`, want: "hi\nexit status 4"},
	{name: "closing another pipe", script: `exec $RECORD sh -c 'echo hi >&7; exec 7>&-; read line; exit 4' 7>&1 >/dev/null`, want: "hi\nexit status 4"},
	{
		name: "closing stdout that holds a log", want: "{}\nexit status 4",
		script: `exec ${RECORD/record/record --audit-log jsonl:-} sh -c 'echo {}; exec >&-; read line; exit 4'`,
	},
	{
		name: "closing stdin", script: `mkfifo noticed; { yes; echo $? >noticed; } | $RECORD sh -c 'exec <&-; cat noticed; rm noticed'`,
		want: "141\nexit status 0",
	},
	{
		name: "starting with closed descriptors", needsEntryPoint: true, want: "1\n5\nexit status 0",
		script: `exec $RECORD sh -c 'for fd in 0 1 2 3 4 5; do test ! -e /proc/$$/fd/$fd || echo $fd; done' <&- 2>&- 5</dev/null`,
	},
	{name: "starting with /dev/null", script: `exec $RECORD readlink /proc/self/fd/0 <>/dev/null`, want: "/dev/null\nexit status 0"},
	{
		name: "starting with ignored signals", needsEntryPoint: true, want: "alive\nexit status 0",
		script: `trap '' PIPE TERM; exec $RECORD sh -c 'kill -PIPE $$; kill -TERM $$; echo alive'`,
	},
	{
		name: "starting with blocked signals", needsEntryPoint: true, want: "SigBlk:\t0000000000004202\nexit status 0",
		script: `exec env --block-signal=INT,USR1,TERM $RECORD grep SigBlk /proc/self/status`,
	},
}

func TestTheCommandBehavesAsUnrecorded(t *testing.T) {
	need.Program(t, "python3")
	for name, record := range map[string]string{"unrecorded": "", "ptrace": "acrec record --monitor ptrace --", "ebpf": "acrec record --monitor ebpf --"} {
		t.Run(name, func(t *testing.T) {
			u := rig.New(t)
			if name == "ebpf" {
				rig.NeedEBPF(t)
				u = rig.Root(t)
			}
			u.Write("echo.py", echoSignals)
			for _, b := range behaviours {
				if b.needsEntryPoint && rig.UnderRaceDetector() {
					continue // such a binary starts in the C library
				}
				t.Run(b.name, func(t *testing.T) {
					drive := b.drive
					if drive == nil {
						drive = (*session).finish
					}
					if got := drive(startSession(t, u, record, b.script)); got != b.want {
						t.Errorf("got %q, want %q", got, b.want)
					}
				})
			}
		})
	}
}

func TestKillingAcrecDuringBackPressureLeavesNothingStopped(t *testing.T) {
	rig.NeedEBPF(t)
	u := rig.Root(t)
	const storm = `echo $$ $PPID; read line; until test -e enough; do : </dev/null; done; echo finished`
	s := startSession(t, u, "acrec record --monitor ebpf --", "exec $RECORD sh -c '"+storm+"'")
	var pid, recorder int
	_, err := fmt.Sscan(s.line(), &pid, &recorder)
	s.check(err)
	// While acrec is stopped, nothing empties the monitor's ring.
	s.check(syscall.Kill(recorder, syscall.SIGSTOP))
	s.stdin.Close()
	rig.Await(t, "back-pressure stops the command", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return strings.Contains(string(status), "State:\tT")
	})
	u.Write("enough", "")
	s.check(s.cmd.Process.Kill())
	if got := s.finish(); got != "finished\nsignal: killed" {
		t.Errorf("got %q", got)
	}
}
