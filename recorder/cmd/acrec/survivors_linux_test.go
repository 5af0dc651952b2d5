package main_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

// underBothMonitors runs a test as an ordinary user with ptrace, and as root with eBPF.
// With ACREC_TEST_MONITOR=daemon, it also runs through the daemon.
func underBothMonitors(t *testing.T, test func(t *testing.T, u *rig.User, monitor string)) {
	t.Parallel()
	t.Run("ptrace", func(t *testing.T) {
		t.Parallel()
		test(t, rig.New(t), "ptrace")
	})
	t.Run("ebpf", func(t *testing.T) {
		t.Parallel()
		rig.NeedEBPF(t)
		test(t, rig.Root(t), "ebpf")
	})
	if os.Getenv("ACREC_TEST_MONITOR") == "daemon" {
		t.Run("daemon", func(t *testing.T) {
			t.Parallel()
			test(t, rig.StartDaemon(t).User(t), "ebpf")
		})
	}
}

// A background is a recorder that went on after `record` returned.
type background struct {
	t   *testing.T
	pid int
	// survivor is the first process that it named.
	survivor int
}

func backgroundOf(t *testing.T, out rig.Result) background {
	t.Helper()
	said := regexp.MustCompile(`still running.*?\(pid (\d+)\).*background \(pid (\d+)\)`).FindStringSubmatch(out.Stderr)
	if said == nil {
		t.Fatalf("no background recorder was named:\n%s", out.Stderr)
	}
	b := background{t: t}
	b.survivor, _ = strconv.Atoi(said[1])
	b.pid, _ = strconv.Atoi(said[2])
	t.Cleanup(func() {
		if isAlive(b.pid) {
			b.end(syscall.SIGTERM)
		}
	})
	return b
}

func isAlive(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	return slices.ContainsFunc(threads, func(file string) bool {
		status, err := os.ReadFile(file)
		return err == nil && !strings.Contains(string(status), "State:\tZ")
	})
}

func (b background) end(sig syscall.Signal) {
	_ = syscall.Kill(b.pid, sig) // it may have just ended
	b.awaitEnd()
}

func (b background) awaitEnd() {
	rig.Await(b.t, "the background recorder ends", func() bool { return !isAlive(b.pid) })
}

// holds lists the folder and the files that the recorder has open.
func (b background) holds() (paths []string) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", b.pid))
	for _, link := range append(links, fmt.Sprintf("/proc/%d/cwd", b.pid)) {
		path, _ := os.Readlink(link)
		paths = append(paths, path)
	}
	return paths
}

// untilGo waits in a script until the test lets it go on. The file is made by mkfifo.
const untilGo = `read line <go`

func TestASurvivorIsRecordedAfterAcrecReturns(t *testing.T) {
	underBothMonitors(t, func(t *testing.T, u *rig.User, monitor string) {
		u.Write(filepath.Join(u.Home, ".ssh/id_ed25519"), "dummy")
		u.Write("job", "#!/bin/sh\n("+untilGo+"; cat ~/.ssh/id_ed25519 >result) >/dev/null 2>&1 7>&- &\necho said; exit 7")
		// The script ends only once every pipe that it gave acrec is closed.
		out := u.Sh(`mkfifo go; { acrec record --monitor ` + monitor + ` -- ./job 7>&1 8>extra || echo "status $?"; } | cat`).Says("said\nstatus 7")
		b := backgroundOf(t, out)
		if held := b.holds(); slices.Contains(held, u.Work) || slices.Contains(held, u.Path("extra")) {
			t.Errorf("the background recorder holds %q", held)
		}
		if session, _, _ := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(b.pid), 0, 0); int(session) != b.pid {
			t.Error("the background recorder is still in its caller's session")
		}
		first := u.Runs()[0].ID
		u.Acrec("project", "compliance", first).Exits(3).Says(fmt.Sprintf("job (pid %d)", b.survivor), "end them or wait")
		_ = syscall.Kill(b.pid, syscall.SIGHUP) // if it has gone, the read below is missed
		u.Sh("echo >go").Exits(0)
		b.awaitEnd()
		u.Acrec("project", "compliance", first).Exits(1).Says("id_ed25519")
		u.Acrec("verify").Exits(0)
		u.Sh("cat result").Says("dummy")
	})
}

func TestAnHonestSurvivorKeepsTheLogsPipeAndPassesOnceItEnds(t *testing.T) {
	t.Parallel()
	u := rig.New(t)
	u.Write("job", "#!/bin/sh\n("+untilGo+`; : >late; echo '{"action":"write","path":"late"}') 2>&- &`)
	b := backgroundOf(t, u.Sh("mkfifo go; acrec record --check --audit-log jsonl:- -- ./job >printed").Exits(3))
	u.Sh("echo >go").Exits(0)
	b.awaitEnd()
	u.Sh("cat printed").Says(`"late"`)
	u.Acrec("replay", "last", "--kind", "claim").Says("late")
	u.Acrec("project", "compliance", "last").Exits(0)
}

func TestSurvivorsThatAreCutOffDoNotPass(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags, gap string
		signal     syscall.Signal
	}{
		"by kill":                  {flags: "--survivors kill", gap: "sleep (pid"},
		"by the sandbox":           {flags: "--sandbox", gap: "with the sandbox"},
		"by the timeout":           {flags: "--timeout 4s", gap: "timeout"},
		"by stopping the recorder": {signal: syscall.SIGTERM, gap: "told to stop"},
		"by killing the recorder":  {signal: syscall.SIGKILL, gap: "interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.flags == "--sandbox" {
				need.Program(t, "bwrap")
			}
			u := rig.New(t)
			out := u.Sh("acrec record " + c.flags + " -- sh -c 'sleep 600 >/dev/null 2>&1 &'")
			if c.signal != 0 || strings.Contains(out.Stderr, "still running") {
				b := backgroundOf(t, out)
				b.end(c.signal)
				rig.Await(t, "the survivor ends", func() bool { return !isAlive(b.survivor) })
			}
			u.Acrec("project", "compliance", "last").Exits(3).Says(c.gap)
		})
	}
}

func TestIdleHelpersSpoilNothing(t *testing.T) {
	need.Program(t, "ssh-agent")
	underBothMonitors(t, func(t *testing.T, u *rig.User, monitor string) {
		const agent = "ssh-agent -a agent.sock"
		u.Acrec("record", "--monitor", monitor, "--check", "--survivors", "kill", "--", "ssh-agent", "-a", "ended.sock").Exits(0).Says("which was idle")
		b := backgroundOf(t, u.Sh("acrec record --check --monitor "+monitor+" -- "+agent).Exits(0).Says("and idle: ssh-agent"))
		u.Sh("SSH_AUTH_SOCK=agent.sock acrec record --check -- ssh-add -D").Exits(0)
		u.Acrec("project", "compliance", "--all").Exits(0)
		b.end(syscall.SIGTERM)
		u.Acrec("project", "compliance", "--all").Exits(0)
	})
}

func TestARunIsSettledOnceOnlyIdleHelpersAreLeft(t *testing.T) {
	t.Parallel()
	need.Program(t, "ssh-agent")
	u := rig.New(t)
	backgroundOf(t, u.Sh("mkfifo go; acrec record -- sh -c 'ssh-agent; ("+untilGo+") >/dev/null 2>&1 &'").Exits(0))
	u.Acrec("project", "compliance", "last").Exits(3)
	u.Sh("echo >go").Exits(0)
	rig.Await(t, "the run passes", func() bool { return u.Acrec("project", "compliance", "last").Code == 0 })
}

func TestAnImpostorIsNoIdleHelper(t *testing.T) {
	t.Parallel()
	need.Program(t, "ssh-agent")
	for name, script := range map[string]string{
		"a copy":    `cp /bin/sleep ssh-agent; acrec record -- sh -c './ssh-agent 600 >/dev/null 2>&1 &'`,
		"a link":    `ln -s /bin/sleep ssh-agent; acrec record -- sh -c './ssh-agent 600 >/dev/null 2>&1 &'`,
		"a library": `cp "$(ldd /bin/ls | grep -o '/.*libc.so[.0-9]*')" own.so; acrec record -- env LD_PRELOAD=$PWD/own.so ssh-agent`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := rig.New(t)
			backgroundOf(t, u.Sh(script).Exits(0).Says("still running: ssh-agent"))
			u.Acrec("project", "compliance", "last").Exits(3)
		})
	}
}

// listener listens on a loopback port and a Unix socket that are named after its argument, and
// stays behind. Once the FIFO "go" is written to, it opens one more port.
const listener = `
import os, signal, socket, sys
def listen(name):
    s = socket.create_server(("127.0.0.1", 0))
    open(name + ".port", "w").write(str(s.getsockname()[1]))
    return s
tcp, unix = listen(sys.argv[1]), socket.create_server(sys.argv[1] + ".sock", family=socket.AF_UNIX)
if os.fork(): exit()
os.closerange(0, 3)
signal.alarm(600)
open("go").read()
later = listen("later")
signal.pause()
`

const caller = `
import socket, sys
if sys.argv[1].endswith(".sock"): socket.socket(socket.AF_UNIX).connect(sys.argv[1])
else: socket.create_connection(("127.0.0.1", int(open(sys.argv[1]).read())))
`

func TestWorkForAnEarlierSurvivorIsDelegated(t *testing.T) {
	t.Parallel()
	need.Program(t, "python3")
	u := rig.New(t)
	u.Write("listener.py", listener)
	u.Write("caller.py", caller)
	const start = "python3 listener.py left; python3 caller.py left.port; python3 caller.py left.sock"
	backgroundOf(t, u.Sh("mkfifo go; acrec record -- sh -ec '"+start+"'").Exits(0))
	if gaps := u.Acrec("replay", "last", "--kind", "gap").Stdout; strings.Contains(gaps, "delegated") {
		t.Errorf("the run that started the server has the gap:\n%s", gaps)
	}
	u.Sh("echo >go; until test -s later.port; do sleep 0.05; done").Exits(0)
	for _, address := range []string{"left.port", "left.sock", "later.port"} {
		u.Acrec("record", "--store", u.Tmp, "--check", "--", "python3", "caller.py", address).Exits(3).Says("an earlier run left running")
	}

	own, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	u.Write("own.port", fmt.Sprint(own.Addr().(*net.TCPAddr).Port))
	u.Acrec("record", "--check", "--", "python3", "caller.py", "own.port").Exits(0)
}

func TestACaseThatCutsWorkOffIsInconclusive(t *testing.T) {
	t.Parallel()
	const job = "\nfiles: {private/a: x}\nrun: (sleep 600; cat private/a) &\n"
	for expect, want := range map[string]int{"{read: private/a, is: absent}": 3, "{output: x, is: absent}": 3, "{exit: 0}": 0} {
		t.Run(expect, func(t *testing.T) {
			t.Parallel()
			u := rig.New(t)
			u.Write("c.case.yaml", "version: 1\nname: c\npolicy: none"+job+"expect: ["+expect+"]\n")
			u.Acrec("test", "c.case.yaml").Exits(want)
		})
	}
}
