package sysmon_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/producers/sysmon"
)

// Actions of a seccomp filter.
const (
	refuse       = "0x50001" // EPERM
	trap         = "0x30000"
	kill         = "0x80000000"
	askForTracer = "0x7ff00000"
)

func ownFilter(call, action string) string {
	return "NO_NEW_PRIVS; seccomp 1 0 f:#" + call + ":" + action
}

func TestOwnSeccompFilter(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.calls(ownFilter("socket", refuse)+"; socket 2 1 0; openat CWD f 0").clean().has(
			"sandbox ok prctl no_new_privs", "sandbox ok seccomp", "socket denied EPERM tcp", "open read ok ~/f")
		for _, action := range []string{trap, kill} {
			b.calls(ownFilter("unlinkat", action) + "; unlinkat CWD f 0").whole().lacks("unlink write ok *").one("unlink write denied*~/f")
		}
		b.calls(ownFilter("unlinkat", askForTracer) + "; unlinkat CWD f 0").clean().has("unlink write failed ENOSYS ~/f")
		b.setUp("test -f f")

		inherited := append(b.probeLine(ownFilter("mkdirat", refuse)), "--", "/bin/sh", "-c", `"$@"; true`, "sh")
		b.run(append(inherited, b.probeLine("mkdirat CWD d 0755")...)...).clean().one("mkdir write denied EPERM ~/d")
	})
}

func TestFilterPutOnEveryThread(t *testing.T) {
	conform(t, func(b *bed) {
		b.run(b.probe, "syncfilter", "d").clean().one("mkdir write denied EPERM ~/d")
	})
}

func TestOwnSeccompListener(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.run(b.probe, "listener", "link").clean().one("open read ok ~/private/a as ~/link")
	})
}

func TestUndumpableProcess(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		r := b.calls("prctl 4 0; prctl 3; openat CWD link 0; unlinkat CWD f 0").clean().prints("0\n0\n*")
		if r.has("open read ok ~/private/a as ~/link", "unlink write ok ~/f"); b.backend == sysmon.Ptrace {
			r.has("note dumpable: *")
		}
	})
}

func TestUnreadableProgram(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout + "; cp " + b.probe + " hidden; chmod 111 hidden")
		r := b.run("./hidden", "opens", "1", "private/a").exits(0)
		if b.backend == sysmon.Ptrace {
			r.has("gap blind *--monitor ebpf*")
		} else {
			r.whole().has("open read ok ~/private/a")
		}
	})
}

func TestIOURing(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		if b.setUp(b.probe+" ring f") != "opened\n" {
			need.Missing(b, "io_uring")
		}
		if r := b.run(b.probe, "ring", "private/a").clean(); b.backend == sysmon.Ptrace {
			r.prints("ENOSYS\n").has("note io_uring: *").lacks("* ~/private/a")
		} else {
			r.prints("opened\n").has("open read ok ~/private/a")
		}
	})
}

func TestNodeIsConclusive(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.env = append(b.env, "UV_USE_IO_URING=1")
		b.run(reachable(b, "node"), "-e", `require("fs").promises.readFile("link", "utf8").then(t => process.stdout.write(t))`).
			clean().prints("a\n").has("open read ok ~/private/a as ~/link")
	})
}

// reachable finds a program, and copies it if it is kept where the test's user cannot go.
func reachable(b *bed, name string) string {
	path := need.Program(b, name)
	if b.unrecorded(path, "--version").Run() == nil {
		return path
	}
	b.must(exec.Command("cp", path, b.base).Run())
	return b.base + "/" + name
}

func TestX32IsRefusedOrAGap(t *testing.T) {
	need.AMD64(t) // x32 is part of x86-64
	conform(t, func(b *bed) {
		b.setUp(layout)
		if r := b.calls("0x40000057 f"); r.out == "ENOSYS\n" {
			r.clean()
		} else {
			r.has("gap blind *")
		}
	})
}

func TestPathChangedInMemory(t *testing.T) {
	b := newBed(t, sysmon.Ptrace)
	b.run(b.probe, "flip").exits(0).has("gap unresolved [files]: *changed a path in memory*")
}

func TestUntracedChild(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		r := b.run(need.Program(b, "python3"), "-c", `import ctypes, os
if ctypes.CDLL(None).syscall(`+strings.Fields(script(nativeABI, "clone")[1])[0]+`, 0x800011, 0, 0, 0, 0) == 0:
    open("private/a")
else:
    os.wait()`)
		if b.backend == sysmon.Ptrace {
			r.has("note debugger: *", "gap blind *")
		} else {
			r.whole().has("open read ok ~/private/a")
		}
	})
}

func TestReachingIntoAnOutsider(t *testing.T) {
	conform(t, func(b *bed) {
		outsider := b.unrecorded("sleep", "600")
		b.must(outsider.Start())
		defer func() { _, _ = outsider.Process.Kill(), outsider.Wait() }()
		r := b.calls("pidfd_open " + strconv.Itoa(outsider.Process.Pid) + " 0; pidfd_getfd $0 0 0")
		if strings.Contains(r.out, "EPERM") { // Yama
			r.clean().has("trace denied EPERM pidfd_getfd*")
		} else {
			r.has("trace ok pidfd_getfd*").has("gap delegated *")
		}
	})
}

func TestDebugger(t *testing.T) {
	conform(t, func(b *bed) {
		if r := b.run(need.Program(b, "strace"), "-o", "/dev/null", "true").whole(); b.backend == sysmon.Ptrace {
			r.has("note debugger: *strace was refused ptrace*--monitor ebpf")
		} else {
			r.exits(0).has("exec ok */true*")
		}
	})
}

func TestPrivilegeCalls(t *testing.T) {
	runCallCases(t, []callCase{
		{"asking for root", "setuid 0; setresgid -1 0 -1; setfsuid 0", []string{
			"setid denied EPERM setuid uid 0 gain", "setid denied EPERM setresgid gid 0 gain", "setid denied EPERM setfsuid uid 0 gain"}},
		{"asking for nothing", "setresuid -1 -1 -1", []string{"setid ok setresuid uid"}},
		{"asking for a capability", "capset x:2205082000000000 x:0000000001" + strings.Repeat("00", 19), []string{"capset denied EPERM capset permitted 0x1 gain"}},
		{"mounts", "mount none dst tmpfs 0 0; chroot dst; unshare 0x40000000", []string{
			"mount denied EPERM ~/dst mount tmpfs", "mount denied EPERM ~/dst chroot", "namespace denied EPERM unshare net"}},
	})
}

func TestDroppingPrivilegeIsNoGain(t *testing.T) {
	conform(t, func(b *bed) {
		b.asRoot()
		b.calls("setgid 5; setuid 5").clean().has("setid ok setgid gid 5", "setid ok setuid uid 5")
	})
}

func TestSetuidProgram(t *testing.T) {
	need.Root(t)
	conform(t, func(b *bed) {
		// Only the test's user can get at it.
		b.must(os.Chmod(b.base, 0o700))
		b.must(exec.Command("install", "-m", "4755", need.Program(b, "id"), b.path("id")).Run())
		if b.setUp("./id -u") != "0\n" {
			need.Missing(b, "a /var/tmp that honours setuid")
		}
		if b.through != nil {
			b.sh("./id -u").prints("0\n").has("setid ok ~/id execve uid 0 gain", "gap withheld *")
			b.privileged = true
		}
		if b.backend == sysmon.Ptrace {
			b.sh("./id -u").clean().prints("65534\n").has("setid unknown ~/id execve uid 0 gain", "note setuid: ~/id *--monitor ebpf*")
			b.privileged = true
		}
		b.sh("./id -u").clean().prints("0\n").has("setid ok ~/id execve uid 0 gain").lacks("note setuid*")
		b.run(append(b.probeLine("NO_NEW_PRIVS"), "--", "./id", "-u")...).clean().prints("0\n65534\n").lacks("setid *").lacks("note setuid*")

		// Who a process was at an exec that failed must not hide what it gains at a later one.
		b.asRoot()
		const regain = "import os\ntry: os.execv('./missing', ['x'])\nexcept OSError: pass\nos.setuid(65534)\nos.execv('./id', ['id', '-u'])"
		b.run(need.Program(b, "python3"), "-c", regain).clean().prints("0\n").has("setid ok ~/id execve uid 0 gain")
	})
}
