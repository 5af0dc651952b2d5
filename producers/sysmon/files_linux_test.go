package sysmon_test

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/producers/sysmon/internal/calls"
)

const layout = `mkdir src private dst; echo a >private/a; echo f >f; echo g >g; echo s >src/s
	ln -s private/a link; ln -s "$PWD/private" folder; ln -s ../f private/out; echo >closed; chmod 0 closed; ln -s closed shut`

type callCase struct {
	name, script string
	want         []string
}

var fileCases = []callCase{
	{"relative path", "chdir src; openat CWD ../private/a 0", []string{"open read ok ~/private/a"}},
	{"through a symlink", "openat CWD link 0; openat CWD folder/a 0", []string{"open read ok ~/private/a as ~/link", "open read ok ~/private/a as ~/folder/a"}},
	{"name that is a symlink", "openat CWD private/out 0", []string{"open read ok ~/f as ~/private/out"}},
	{"dots after a symlink", "symlinkat private/../src/../private CWD dst/../p; mkdirat CWD src/in 0755; symlinkat ../src/in CWD dst/l; unlinkat CWD dst/l/../s 0",
		[]string{"unlink write ok ~/src/s as ~/dst/s"}},
	{"same name after a change of folder", "openat CWD f 0; symlinkat ../f CWD src/f; chdir src; openat CWD f 0", []string{"open read ok ~/f", "open read ok ~/f as ~/src/f"}},
	{"folder renamed underfoot", "chdir src; openat CWD s 0; renameat CWD ../src CWD ../new; openat CWD s 0", []string{"open read ok ~/src/s", "open read ok ~/new/s"}},
	{"missing", "openat CWD nope 0; openat CWD folder/no/pe 0", []string{"open read failed ENOENT ~/nope", "open read failed ENOENT ~/private/no/pe as ~/folder/no/pe"}},
	{"denied", "openat CWD closed 0; openat CWD shut 1", []string{"open read denied EACCES ~/closed", "open write denied EACCES ~/closed as ~/shut"}},
	{"denied folder behind a symlink", "fchmodat CWD private 0; unlinkat CWD folder/a 0; fchmodat CWD private 0755",
		[]string{"unlink write denied EACCES ~/private/a as ~/folder/a"}},
	{"access modes", "openat CWD f 1; openat CWD f 2; openat CWD f 0x200; openat CWD new 0x41 0644; openat CWD g 0x200002",
		[]string{"open write ok ~/f", "open read+write ok ~/f", "open read+write ok ~/f", "create write ok ~/new", "open ok ~/g"}},
	{"create through a dangling symlink", "symlinkat private/new CWD l; openat CWD l 0x41 0644",
		[]string{"symlink write ok ~/l to private/new", "create write ok ~/private/new as ~/l"}},
	{"openat2", "openat2 CWD link x:01" + strings.Repeat("00", 23) + " 24", []string{"open write ok ~/private/a as ~/link"}},
	{"openat2 in a root", "openat CWD private 0; openat2 $0 /a x:" + strings.Repeat("00", 16) + "1000000000000000 24", []string{"open read ok ~/private/a*"}},
	{"two descriptors", "openat CWD src 0; openat CWD dst 0; linkat $0 s $1 hard 0; renameat $0 s $1 moved",
		[]string{"link write ok ~/src/s to ~/dst/hard", "rename write ok ~/src/s to ~/dst/moved"}},
	{"link that follows", "linkat CWD link CWD h1 0x400; linkat CWD link CWD h2 0", []string{"link write ok ~/private/a as ~/link to ~/h1", "link write ok ~/link to ~/h2"}},
	{"exchange", "renameat2 CWD f CWD folder/a 2", []string{"rename write ok ~/f to ~/private/a as ~/folder/a exchange"}},
	{"through /proc/self/fd", "openat CWD dst 0; fcntl $0 0 77; openat CWD /proc/self/fd/77/name.tmp 0x41 0644; renameat CWD /proc/self/fd/77/name.tmp CWD /dev/fd/77/name",
		[]string{"create write ok ~/dst/name.tmp as /proc/self/fd/77/name.tmp", "rename write ok ~/dst/name.tmp as /proc/self/fd/77/name.tmp to ~/dst/name as /dev/fd/77/name"}},
	{"through /proc/self/cwd", "unlinkat CWD /proc/thread-self/cwd/f 0; unlinkat CWD /proc/self/root/proc/self/cwd/g 0",
		[]string{"unlink write ok ~/f as /proc/thread-self/cwd/f", "unlink write ok ~/g as /proc/self/root/proc/self/cwd/g"}},
	{"reopened for writing", "openat CWD f 0x200000; fcntl $0 0 77; openat CWD /proc/self/fd/77 1", []string{"open write ok ~/f as /proc/self/fd/77"}},
	{"reopened after deletion", "openat CWD f 0; fcntl $0 0 77; unlinkat CWD f 0; openat CWD /proc/self/fd/77 0", []string{"open read ok ~/f as /proc/self/fd/77"}},
	{"memfd", "memfd_create m 0; fcntl $0 0 77; openat CWD /proc/self/fd/77 1", []string{"open write ok * anonymous"}},
	{"unnamed file given a name", "openat CWD private TMPFILE 0644; fcntl $0 0 77; linkat CWD /proc/self/fd/77 CWD dst/named 0x400",
		[]string{"create write ok ~/private/#*", "link write ok ~/private/#* to ~/dst/named"}},
	{"folders", "mkdirat CWD folder/d/ 0755; unlinkat CWD folder/d 0x200; unlinkat CWD link 0; mknodat CWD fifo 0x11a4",
		[]string{"mkdir write ok ~/private/d as ~/folder/d", "rmdir write ok ~/private/d as ~/folder/d", "unlink write ok ~/link", "create write ok ~/fifo"}},
	{"metadata by name", "fchmodat CWD link 0600; fchownat CWD link -1 -1 0x100; utimensat CWD link 0 0; truncate link 0; setxattr link user.a b 1 0",
		[]string{"chmod write ok ~/private/a as ~/link", "chown write ok ~/link", "utime write ok ~/private/a as ~/link", "truncate write ok ~/private/a as ~/link", "xattr write * ~/private/a as ~/link"}},
	{"metadata by a read-only descriptor", "openat CWD link 0; fchmod $0 0600; fchown $0 -1 -1; utimensat $0 0 0 0; fsetxattr $0 user.a b 1 0; fchownat $0 '' 0 0 0x1000; ioctl $0 0x40086602 x:0000080000000000",
		[]string{"chmod write ok ~/private/a", "chown write ok ~/private/a", "utime write ok ~/private/a", "xattr write * ~/private/a", "chown write denied EPERM ~/private/a", "chmod write * ~/private/a"}},
	{"truncation by a descriptor", "openat CWD link 1; ftruncate $0 0", []string{"truncate write ok ~/private/a"}},
	{"bad pointer and descriptor", "openat CWD 1 0; unlinkat 99 x 0; fchmod 99 0; openat CWD f 0", []string{"open read ok ~/f"}},
}

// olderCases use the calls that only x86 has.
var olderCases = []callCase{
	{"older calls", "open link 0; creat c 0644; rename c d; link d e; symlink e s; unlink e; mkdir m 0755; rmdir m; chmod link 0600; lchown link -1 -1; chown link -1 -1; utimes f 0; mknod p 0x11a4 0",
		[]string{
			"open read ok ~/private/a as ~/link", "create write ok ~/c", "rename write ok ~/c to ~/d", "link write ok ~/d to ~/e", "symlink write ok ~/s to e",
			"unlink write ok ~/e", "mkdir write ok ~/m", "rmdir write ok ~/m", "chmod write ok ~/private/a as ~/link", "chown write ok ~/link",
			"chown write ok ~/private/a as ~/link", "utime write ok ~/f", "create write ok ~/p",
		}},
}

func runCallCases(t *testing.T, cases []callCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			conform(t, func(b *bed) {
				b.setUp(layout)
				b.calls(c.script).clean().has(c.want...)
			})
		})
	}
}

func TestFileCalls(t *testing.T) {
	runCallCases(t, fileCases)
	if runtime.GOARCH == "amd64" {
		runCallCases(t, olderCases)
	}
}

func TestTruncation(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		r := b.calls("memfd_create m 0; ftruncate $0 4096; openat CWD f 0x201; openat CWD g 1").clean().lacks("truncate *")
		if r.one("open write ok ~/f").Flags != event.Truncating || r.one("open write ok ~/g").Flags != 0 {
			r.fail("only the open with O_TRUNC should be marked")
		}
	})
}

// eBPF follows a path after the call, when this one no longer leads where it did.
func TestRenameOverItsOwnSymlink(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		if r := b.calls("renameat CWD folder/a CWD folder"); b.backend == sysmon.Ptrace {
			r.clean().has("rename write ok ~/private/a as ~/folder/a to ~/folder")
		} else {
			r.exits(0).has("gap unresolved [files]: *renameat*", "rename write ok ~/folder/a to ~/folder")
		}
	})
}

func TestMovingTheCurrentFolderIsOneRename(t *testing.T) {
	b := newBed(t, sysmon.Ptrace)
	b.setUp("mkdir -p a/b")
	b.calls("chdir a/b; renameat CWD ../b CWD ../../c").clean().has("rename write ok ~/a/b to ~/c").one("rename *")
}

func TestThirtyTwoBitCalls(t *testing.T) {
	need.AMD64(t) // only x86-64 runs i386 programs
	probe := rig.Build386(t, "./fixtures/probe")
	if exec.Command(probe, "calls").Run() != nil {
		need.Missing(t, "a kernel that runs 32-bit programs")
	}
	conform(t, func(b *bed) {
		b.setUp(layout)
		run := func(text string) *recording { return b.run(append([]string{probe}, script(calls.I386, text)...)...) }
		run(olderCases[0].script).clean().has(olderCases[0].want...)
		one, two := listen(b, "udp", "127.0.0.1:0"), listen(b, "udp", "127.0.0.1:0")
		run("openat CWD nope 0; setuid32 0; socket 2 2 0; sendmmsg $2 m:"+sockaddr(one)+","+sockaddr(two)+" 2 0; execve /bin/echo v:echo,a,b 0").clean().has(
			"open read failed ENOENT ~/nope", "setid denied EPERM setuid32 uid 0 gain", "send ok udp "+one, "send ok udp "+two, "exec ok */echo*")
		server := listen(b, "tcp", "127.0.0.1:0")
		b.run(probe, "dial", server).clean().has("connect ok tcp " + server) // Go goes through socketcall
	})
}

func TestThreadsAreOneProcess(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp("touch 1 2 3 4")
		r := b.run(b.probe, "threads", "1", "2", "3", "4").clean()
		pid := r.one("exec *").PID
		for _, name := range []string{"1", "2", "3", "4"} {
			if e := r.one("open read ok ~/" + name); e.PID != pid {
				r.fail("file %s was opened by %d, want %d", name, e.PID, pid)
			}
		}
	})
}

func TestOddNames(t *testing.T) {
	conform(t, func(b *bed) {
		long := strings.Repeat(strings.Repeat("d", 199)+"/", 15) + "f"
		names := []string{long, "n\xfe", "n\xff", "two\nlines", "real (deleted)"}
		b.setUp("mkdir -p " + long[:len(long)-1])
		var want []string
		for _, name := range names {
			b.must(os.WriteFile(b.path(name), nil, 0o644))
			want = append(want, "open read ok ~/"+name)
		}
		b.run(append([]string{b.probe, "opens", "1"}, names...)...).clean().has(want...)
		b.calls("openat CWD " + strings.Repeat("x/", 3000) + " 0").clean().has("open read failed ENAMETOOLONG * cut")
	})
}

func TestPathWithNoHostNameIsAGap(t *testing.T) {
	conform(t, func(b *bed) {
		name := strings.Repeat("d", 250)
		// Deeper than the kernel will spell out.
		r := b.calls(strings.Repeat("mkdirat CWD "+name+" 0755; chdir "+name+"; ", 40) + "openat CWD deep 0x41 0644").exits(0)
		if len(r.all("create write ok ~/"+strings.Repeat(name+"/", 40)+"deep")) == 0 {
			r.has("gap unresolved [files]: *")
		}
	})
}

func TestPipeIsNoGap(t *testing.T) {
	conform(t, func(b *bed) {
		b.sh("echo hi | cat /dev/stdin").clean().prints("hi\n").has("open read ok pipe:* as /dev/stdin anonymous")
	})
}

func TestStormLosesNothing(t *testing.T) {
	conform(t, func(b *bed) {
		b.setUp(layout)
		r := b.run(b.probe, "opens", "200000", "f", "private/a").exits(0)
		if len(r.all("gap lost-events *")) > 0 && b.backend != "ptrace" {
			return
		}
		if n := len(r.whole().has("open read ok ~/private/a").all("open read ok ~/f")); n != 200000 {
			r.fail("%d opens", n)
		}
	})
}

func TestOpenByHandle(t *testing.T) {
	need.Root(t)
	conform(t, func(b *bed) {
		b.setUp(layout)
		b.asRoot()
		r := b.run(b.probe, "handle", "private/a")
		if strings.Contains(r.out, "not supported") {
			need.Missing(b, "a filesystem with file handles")
		}
		r.clean().has("open read ok ~/private/a")
	})
}
