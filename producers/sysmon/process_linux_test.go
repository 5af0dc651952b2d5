package sysmon_test

import (
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/producers/sysmon"
)

func TestProcessTree(t *testing.T) {
	conform(t, func(b *bed) {
		r := b.sh("/bin/true; exit 42").exits(42).whole().has("fork", "exec ok *sh*", "fork", "exec ok */true*", "exit 0", "exit 42")
		if forks := r.all("fork"); r.lines[1][:7] != "exec ok" || forks[0].Parent != 0 || forks[1].Parent != forks[0].PID {
			r.fail("got %+v", forks)
		}
		b.sh("kill -TERM $$").exits(143).whole().has("signal 15")
	})
}

func TestArguments(t *testing.T) {
	conform(t, func(b *bed) {
		argv := []string{"/bin/true", strings.Repeat("x", 100_000), "", "\xff", ""}
		r := b.run(argv...).clean()
		e := r.one("exec *")
		if whole := slices.Equal(e.Exec.Argv, argv); whole == (e.Flags&event.Cut != 0) || e.Exec.Cwd != b.work {
			r.fail("got %.100q in %s", e.Exec.Argv, e.Exec.Cwd)
		}
		if e := b.run("/bin/true", "", "a").one("exec *"); !slices.Equal(e.Exec.Argv, []string{"/bin/true", "", "a"}) {
			b.Errorf("got %q", e.Exec.Argv)
		}
		b.run("/bin/true", argv[1], argv[1], argv[1], argv[1]).clean().one("exec ok * cut")
	})
}

func TestOnlyIDsAreKeptOfTheEnvironment(t *testing.T) {
	conform(t, func(b *bed) {
		b.env = append(b.env, "CODEX_TOOL_CALL_ID=call_1", "AWS_ACCESS_KEY_ID=hush", "PASSWORD=hush")
		if ids := b.run("true").one("exec *").Exec.IDs; !maps.Equal(ids, map[string]string{"CODEX_TOOL_CALL_ID": "call_1"}) {
			b.Errorf("got %v", ids)
		}
	})
}

func TestKindsOfExec(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(`cp /bin/sh shell; printf '#!%s/shell\n' "$PWD" >script; chmod +x script; ln -s script alias; touch plain`)
		r := b.run("./alias", "a").clean()
		if e := r.one("exec ok ~/script as ~/alias").Exec; e.Interpreter != b.path("shell") || !slices.Equal(e.Argv, []string{"./alias", "a"}) {
			r.fail("got %+v", e)
		}
		b.sh("./plain; ./nope").whole().has("exec denied EACCES ~/plain", "exec failed ENOENT ~/nope")
		b.calls("openat CWD shell 0; execveat $0 '' v:sh,-c,true 0 0x1000").clean().has("exec ok ~/shell")
		r = b.run(b.probe, "threadexec", "./shell", "-c", "echo >made").clean()
		if r.one("exec ok ~/shell").PID != r.events[0].PID || r.one("create write ok ~/made").PID != r.events[0].PID {
			r.fail("the pid changed")
		}
		b.calls("memfd_create m 0; openat CWD shell 0; sendfile $0 $1 0 100000000; execveat $0 '' v:sh,-c,true 0 0x1000").clean().has("exec ok *memfd:m* anonymous")
	})
}

func TestStateIsAsUnrecorded(t *testing.T) {
	conform(t, func(b *bed) {
		const before = `trap '' HUP TTIN; ulimit -Sn 500; umask 027; exec "$@"`
		show := []string{"/bin/sh", "-c", `env; ls /proc/self/fd; grep -E '^(Sig(Ign|Blk)|Umask|.id|Groups|Cap(Prm|Eff))' /proc/self/status | grep -v '^[PN]'; cat /proc/self/limits`}
		b.env = append(b.env, "GODEBUG=x=1", "ODD=\xff\n")
		want, err := b.unrecorded(append([]string{"/bin/sh", "-c", before, "sh"}, show...)...).Output()
		b.must(err)
		b.wrapper = []string{"/bin/sh", "-c", before, "sh"}
		if r := b.run(show...).clean(); r.out != string(want) {
			r.fail("unrecorded:\n%s", want)
		}
	})
}

func TestParallelMake(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(`printf 'all: $(shell seq -f t%%g 40)\nt%%:\n\t@echo >$@.tmp; mv $@.tmp $@\n' >Makefile`)
		r := b.run(need.Program(b, "make"), "-j8").clean()
		for i := 1; i <= 40; i++ {
			r.one("rename write ok ~/t" + strconv.Itoa(i) + ".tmp to *")
		}
	})
}

func TestStopAndContinueInsideTheTree(t *testing.T) {
	conform(t, func(b *bed) {
		b.sh(`sh -c 'kill -STOP $$; echo resumed' & until grep -q '^State:.[Tt] ' /proc/$!/status && sleep 0.1 && grep -q '^State:.[Tt] ' /proc/$!/status; do :; done
			echo stopped; while kill -CONT $! 2>/dev/null && ! grep -q '^State:.Z' /proc/$!/status 2>/dev/null; do sleep 0.01; done; wait`).clean().prints("stopped\nresumed\n")
	})
}

// Tracing wakes a sleeping task for an ignored signal, and for another thread's connect.
func TestWaitsAreNotInterrupted(t *testing.T) {
	need.AMD64(t) // only on x86-64 can a tracer restart the call
	conform(t, func(b *bed) {
		host, port, _ := strings.Cut(listen(b, "tcp", "127.0.0.1:0"), ":")
		b.run(need.Program(b, "python3"), "-c", `import ctypes, os, select, signal, socket, threading, time
r, w = os.pipe()
poll = select.epoll()
poll.register(r, select.EPOLLIN)
def disturb() -> None:
    for act in (lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGWINCH), lambda: socket.create_connection(("`+host+`", `+port+`))):
        while not open(f"/proc/{os.getpid()}/syscall").read().startswith("232 "):
            time.sleep(0.01)
        act()
        time.sleep(0.05)
    os.write(w, b"x")
threading.Thread(target=disturb, daemon=True).start()
print(ctypes.CDLL(None).epoll_wait(poll.fileno(), ctypes.create_string_buffer(12), 1, -1))`).clean().prints("1\n")
	})
}

func TestKilledInTheMiddleOfCalls(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp("touch f; mkfifo never")
		b.sh(`for i in 1 2 3 4 5 6 7 8; do ` + b.probe + ` opens 1000000 f & a=$!; cat never & sleep 0.02; kill -9 $a $!; done; wait`).clean()
	})
}

// A program's exit kills its other threads wherever they are, which must leave no gap.
func TestExitAmongBusyThreads(t *testing.T) {
	conform(t, func(b *bed) {
		b.needUserNamespaces()
		program := `import os, socket, subprocess, sys, threading, time
def churn(name: str) -> None:
    for _ in range(10000):
        os.makedirs("d/" + name, exist_ok=True); open(name, "w").close(); os.rename(name, "d/" + name + "/f"); os.chmod("d", 0o755)
def connect() -> None:
    for _ in range(100):
        with socket.socket() as s: s.connect_ex(("127.0.0.1", 9))
def spawn() -> None:
    for _ in range(100): subprocess.run(["true"])
for work in (lambda: churn("a"), lambda: churn("b"), connect, spawn): threading.Thread(target=work).start()
while not os.path.exists("d/a/f"): time.sleep(0.01)
time.sleep(0.03)
os._exit(0)`
		b.env = append(b.env, "PROGRAM="+program)
		b.bubblewrap("--ro-bind / / --bind ~ ~ --unshare-all", "for i in 1 2 3 4 5 6 7 8; do "+need.Program(b, "python3")+` -c "$PROGRAM"; done`).clean().has("rename write ok ~/a to ~/d/a/f")
	})
}

const daemon = `mkfifo go up; setsid sh -c 'trap "" TERM; echo $$ >pid; echo >up; read x <go; echo >late' & read x <up`

func (b *bed) daemonPID() int {
	text, err := os.ReadFile(b.path("pid"))
	b.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	b.must(err)
	return pid
}

func running(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestSurvivorIsEnded(t *testing.T) {
	conform(t, func(b *bed) {
		b.flags = []string{"-grace", "50ms"}
		b.sh(daemon).exits(0).has("exit 0", "signal 9").has("gap survivors *")
		b.eventually("the daemon's end", func() bool { return !running(b.daemonPID()) })
	})
}

func TestSurvivorIsWaitedFor(t *testing.T) {
	conform(t, func(b *bed) {
		b.flags = []string{"-grace", "1ms", "-survivors", "wait"}
		b.sh(`(while kill -0 $$ 2>/dev/null; do sleep 0.05; done; sleep 0.1; echo >late) & exit 3`).exits(3).whole().has("exit 3", "create write ok ~/late").lacks("note survivors*")
	})
}

func TestSurvivorIsLeft(t *testing.T) {
	conform(t, func(b *bed) {
		b.flags = []string{"-grace", "1ms", "-survivors", "leave"}
		r := b.sh(daemon)
		if b.backend == sysmon.Ptrace {
			r.exits(125).prints("*needs the eBPF monitor*").lacks("*")
			return
		}
		defer func() { b.must(syscall.Kill(b.daemonPID(), syscall.SIGKILL)) }()
		if r.exits(0).has("gap survivors *"); !running(b.daemonPID()) {
			r.fail("the daemon was ended")
		}
	})
}

func TestNothingRunsOnAfterTheTracerDies(t *testing.T) {
	b := newBed(t, sysmon.Ptrace)
	cmd := b.command("sh", "-c", daemon+"; echo >ready; wait")
	b.must(cmd.Start())
	b.eventually("the daemon", func() bool { _, err := os.Stat(b.path("ready")); return err == nil })
	b.must(cmd.Process.Kill())
	_ = cmd.Wait()
	b.eventually("the daemon's end", func() bool { return !running(b.daemonPID()) })
}

// ptrace holds a busy task on one processor, which the task must not take for its limit.
func TestProcessorsStayAsTheyWere(t *testing.T) {
	conform(t, func(b *bed) {
		held := b.backend == sysmon.Ptrace && runtime.NumCPU() > 1
		b.run(b.probe, "processors").clean().prints("held: " + strconv.FormatBool(held) + "\n")
	})
}

func TestNewProgramHasAllItsProcessors(t *testing.T) {
	conform(t, func(b *bed) {
		for _, asker := range []string{"nproc", "grep Cpus_allowed_list /proc/self/status"} {
			script := ": </dev/null; : </dev/null; : </dev/null; exec " + asker
			want, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
			if err != nil {
				t.Fatal(err)
			}
			b.run("sh", "-c", script).clean().prints(string(want))
		}
	})
}
