package sysmon_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/producers/sysmon"
)

func ebpfBed(t *testing.T) *bed {
	rig.NeedEBPF(t)
	b := newBed(t, sysmon.EBPF)
	b.setUp(layout)
	return b
}

// longLinkBed is on tmpfs, which never keeps a long symlink's text in its inode.
func longLinkBed(t *testing.T) *bed {
	b := ebpfBed(t)
	work, err := os.MkdirTemp("/dev/shm", "acrec-test-")
	b.must(err)
	t.Cleanup(func() { os.RemoveAll(work) })
	b.work = work
	b.own(work)
	b.setUp(layout + "; ln -s " + padding + "private long; ln -s " + padding + "../f src/long; ln -s /" + padding + "media dst/long")
	return b
}

// late records a script, and lets the monitor read nothing until the script is over.
func (b *bed) late(script string) *recording {
	b.Helper()
	monitor, err := sysmon.Open(sysmon.EBPF)
	b.must(err)
	defer monitor.Close()
	over, held, err := os.Pipe()
	b.must(err)
	defer over.Close()
	r := &recording{bed: b}
	tree, err := monitor.Start(sysmon.Command{
		Argv: []string{"/bin/sh", "-ec", script}, Env: b.env, Dir: b.work, Files: []*os.File{nil, nil, nil, held},
		Credential: &syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody},
	}, event.PublisherFunc(func(e *event.Event) {
		if len(r.events) == 0 {
			_, _ = over.Read(make([]byte, 1)) // it ends when the last process does
		}
		r.events, r.lines = append(r.events, *e), append(r.lines, strings.ReplaceAll(line(e), b.work, "~"))
	}))
	held.Close()
	b.must(err)
	exit, err := tree.Wait()
	b.must(err)
	r.status = exit.Status()
	return r
}

// padding makes a symlink's text too long to be kept in its inode.
var padding = strings.Repeat("./", 100)

func TestEBPFNeedsNothingToOutliveTheCall(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"symlink swapped for a folder": {"rm folder/a folder; mkdir folder", "unlink write ok ~/private/a as ~/folder/a"},
		"last symlink removed":         {"chmod 600 link; rm link", "chmod write ok ~/private/a as ~/link"},
		"refused through a symlink":    {"cat shut >f || rm shut", "open read denied EACCES ~/closed as ~/shut"},
		"folder renamed":               {"cd src; mkdir d; mv ../src ../other", "mkdir write ok ~/src/d"},
		"descriptor closed":            {"{ mkdir /dev/fd/7/d; } 7<private", "mkdir write ok ~/private/d as /dev/fd/7/d"},
		"script removed":               {"echo '#!/bin/sh' >s; chmod +x s; ln -s s t; ./t; rm s t", "exec ok ~/s as ~/t"},
	} {
		t.Run(name, func(t *testing.T) { ebpfBed(t).late(c.script).clean().has(c.want) })
	}
}

func TestEBPFFollowsLongSymlinks(t *testing.T) {
	longLinkBed(t).late("ln -s "+padding+"private l; mv l m; rm m/a m; chmod 600 long/out; mkdir long/d; rmdir long/d").clean().has(
		"unlink write ok ~/private/a as ~/m/a", "chmod write ok ~/f as ~/long/out", "rmdir write ok ~/private/d as ~/long/d")
}

func TestEBPFInASandboxThatIsGone(t *testing.T) {
	b := longLinkBed(t)
	b.needUserNamespaces()
	b.late(need.Program(t, "bwrap")+` --ro-bind / / --bind dst /mnt --bind private /media --tmpfs /tmp sh -c '
		mv /mnt/../media/a /media/b; mkdir /mnt/long/d /tmp/d; touch /etc/x; true'`).clean().has(
		"rename write ok ~/private/a as /media/a to ~/private/b as /media/b", "mkdir write ok ~/private/d as /mnt/long/d",
		"mkdir write ok /tmp/d private shadowed", "create write denied EROFS /etc/x")
}

func TestEBPFOwnsUpToALongSymlinkThatChanged(t *testing.T) {
	for name, script := range map[string]string{
		"removed":            "rm long/a long",
		"pointed elsewhere":  "rm long/a; ln -sfn " + padding + "dst long",
		"next one swapped":   "chmod 600 long/out; rm private/out; touch private/out",
		"its folder renamed": "chmod 600 src/long; mv src old; mkdir src; ln -s " + padding + "../g src/long",
	} {
		t.Run(name, func(t *testing.T) { longLinkBed(t).late(script).exits(0).has("gap unresolved [files*") })
	}
}

func TestEBPFOwnsUpToWhatItCannotSee(t *testing.T) {
	const killThread = "0"
	b := ebpfBed(t)
	// Nothing has touched the mapped page, and the filter keeps the kernel from doing so.
	unread := fmt.Sprintf("openat CWD f 0; %d 0 4096 1 2 $0 0; %s; unlinkat CWD $1 0", syscall.SYS_MMAP, ownFilter("unlinkat", refuse))
	b.calls(unread).has("gap unresolved [files]: *unlinkat with arguments that could not be read")

	// The probe's other threads would wait for ever.
	line := append([]string{"sh", "-c", `"$@" & until grep -q zombie /proc/$!/status; do sleep 0.01; done; kill -9 $!; wait`, "sh"}, b.probeLine(ownFilter("unlinkat", killThread)+"; unlinkat CWD f 0")...)
	b.run(line...).has("gap unresolved [files]: *thread killed*unlinkat")
}

func TestEBPFPathsLongerThanTheKernelTakes(t *testing.T) {
	b := ebpfBed(t)
	descend := func(levels int) string {
		name := strings.Repeat("n", 250)
		return strings.Repeat("mkdirat CWD "+name+" 0755; chdir "+name+"; ", levels) + "openat CWD deep 0x41 0644"
	}
	if e := b.calls(descend(20)).clean().one("create write ok *"); len(e.Path) != len(b.work)+20*251+len("/deep") {
		t.Errorf("got a path of %d bytes", len(e.Path))
	}
	b.calls(descend(110)).has("gap unresolved [files]: *too long*")
}

func (b *bed) requests(text string) *recording {
	b.Helper()
	return b.run(append([]string{b.probe, "requests"}, strings.Split(constants.Replace(text), "; ")...)...)
}

func TestEBPFFollowsIOURing(t *testing.T) {
	b := ebpfBed(t)
	const inWorker, noCompletion = " 0x10", " 0x40"
	b.requests("18 CWD link; 18 CWD shut 0 0 0"+inWorker+"; 18 CWD folder/a 0 0 1 0 1; 28 CWD f x:02"+strings.Repeat("00", 23)+" 24").clean().has(
		"open read ok ~/private/a as ~/link", "open read denied EACCES ~/closed as ~/shut",
		"open write ok ~/private/a as ~/folder/a", "open read+write ok ~/f")
	b.requests("37 CWD folder/d 0 0755; 38 CWD text l; 39 CWD f h CWD; 35 CWD h folder/h CWD; 36 CWD folder/h; 36 CWD folder/d 0 0 0x200").clean().has(
		"mkdir write ok ~/private/d as ~/folder/d", "symlink write ok ~/l to text", "link write ok ~/f to ~/h",
		"rename write ok ~/h to ~/private/h as ~/folder/h", "unlink write ok ~/private/h*", "rmdir write ok ~/private/d*")
	b.requests("18 CWD link 0 0 0" + noCompletion).has("gap unresolved [files]: *openat through io_uring*")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.must(err)
	defer listener.Close()
	at := listener.Addr().String()
	b.requests("45 2 0 1; 16 $0 " + inet(at)).clean().has("connect ok tcp " + at)
	b.requests("45 2 0 2; 26 $0 data x:" + sockaddr(at) + " 4 0 0 16").clean().has("send ok udp " + at)
	b.requests("45 2 0 2; 16 $0 " + inet(at) + "; 23 $0 data 0 4").clean().has("connect ok udp " + at)
	b.requests("45 2 0 1; 16 $0 " + inet(at) + "; 26 $0 CONNECT 0 7").has("gap blind [network names]: *proxy*")
	b.calls(fmt.Sprintf("socket 2 1 0; connect $0 %s; openat CWD f 0; %d $0 $2 0 1", inet(at), syscall.SYS_SENDFILE)).has("gap blind [network names]: *proxy*")
}

func TestEBPFKnowsItsOwnByPidfd(t *testing.T) {
	b := ebpfBed(t)
	b.asRoot()
	b.sh(fmt.Sprintf(`%s calls "%d $$ 0" '%d $0 1 0'; true`, b.probe, unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_GETFD)).clean().has("trace ok pidfd_getfd*")
}

func TestEBPFRunsTheCommandAsTheUser(t *testing.T) {
	b := ebpfBed(t)
	b.sh("id -u; id -g; id -G; grep CapEff /proc/self/status").clean().
		prints("65534\n65534\n65534\nCapEff:\t0000000000000000\n").lacks("setid *")
}

func TestEBPFNeedsTwoCapabilities(t *testing.T) {
	b := ebpfBed(t)
	b.privileged, b.wrapperNeedsRoot = false, true
	with := func(capabilities string) []string {
		return []string{need.Program(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=" + capabilities, "--ambient-caps=" + capabilities}
	}
	b.wrapper = with("+bpf,+perfmon")
	b.sh("cat link").clean().has("open read ok ~/private/a as ~/link")

	b.wrapper = with("+bpf")
	if out, err := b.command("true").CombinedOutput(); err == nil || !strings.Contains(string(out), "needs CAP_PERFMON; run acrec with sudo") {
		t.Errorf("got %v: %s", err, out)
	}
}
