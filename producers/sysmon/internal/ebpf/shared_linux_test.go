package ebpf

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

var (
	alice = &backend.Owner{UID: 61001, GID: 61001}
	bob   = &backend.Owner{UID: 61002, GID: 61002}
)

// A sharedBed is the programs, loaded once for all these tests, and a folder that all may enter.
type sharedBed struct {
	*testing.T
	*Shared
	dir string
}

func TestShared(t *testing.T) {
	if need.Root(t); thisHost().check() != nil {
		need.Missing(t, "a kernel that loads the eBPF monitor")
	}
	s, err := openShared(256 << 10)
	check(t, err)
	defer s.Close()
	for name, test := range map[string]func(b sharedBed){
		"AStormHoldsUpOnlyItsUser":             aStormHoldsUpOnlyItsUser,
		"OtherCredentialsAreFlagged":           otherCredentialsAreFlagged,
		"AUserNamespaceIsTheUsersOwn":          aUserNamespaceIsTheUsersOwn,
		"OtherCredentialsAreNeverStopped":      otherCredentialsAreNeverStopped,
		"OnlyWhatWasPausedIsContinued":         onlyWhatWasPausedIsContinued,
		"ClosedFoldersStayClosed":              closedFoldersStayClosed,
		"WithheldNamesStayWithheld":            withheldNamesStayWithheld,
		"AFullQuotaIsOneUsersLoss":             aFullQuotaIsOneUsersLoss,
		"ABugIsOneTreesGap":                    aBugIsOneTreesGap,
		"TreesNest":                            treesNest,
		"AttachingWithholdsWhatIsClosed":       attachingWithholdsWhatIsClosed,
		"TheProgramsRestAndWakeForTheNextTree": theProgramsRestAndWake,
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := os.MkdirTemp("/var/tmp", "acrec-test") // /tmp may be mounted nosuid
			check(t, err)
			t.Cleanup(func() { os.RemoveAll(dir) })
			check(t, os.Chmod(dir, 0o755))
			test(sharedBed{t, s, dir})
		})
	}
}

func (b sharedBed) monitor() backend.Share {
	m, err := b.NewMonitor()
	check(b.T, err)
	b.Cleanup(func() { m.Close() })
	return m
}

// setUp runs a script as root.
func (b sharedBed) setUp(script string) {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir = b.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
}

// A shell runs the lines that it is given.
type shell struct {
	sharedBed
	backend.Target
	pid int
	in  io.WriteCloser
	out io.Reader
}

func (b sharedBed) shell(user *backend.Owner) *shell {
	cmd := exec.Command("/bin/sh")
	cmd.Dir, cmd.Env = b.dir, []string{"PATH=" + need.SystemPath}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: &syscall.Credential{Uid: user.UID, Gid: user.GID}}
	s := &shell{sharedBed: b}
	s.in, _ = cmd.StdinPipe()
	s.out, _ = cmd.StdoutPipe()
	check(b.T, cmd.Start())
	s.pid = cmd.Process.Pid
	fd, err := unix.PidfdOpen(s.pid, 0)
	check(b.T, err)
	s.Target = backend.Target{Process: os.NewFile(uintptr(fd), "pidfd"), Owner: user}
	b.Cleanup(func() { _ = syscall.Kill(-s.pid, syscall.SIGKILL); _ = cmd.Wait(); s.Process.Close() })
	s.run(":")
	return s
}

func (s *shell) send(line string) {
	_, err := io.WriteString(s.in, line+"\n")
	check(s.T, err)
}

// awaitLine returns once the shell or a child has printed an empty line.
func (s *shell) awaitLine() {
	s.Helper()
	_, err := s.out.Read(make([]byte, 1))
	check(s.T, err)
}

func (s *shell) run(line string) {
	s.Helper()
	s.send(line + "; echo")
	s.awaitLine()
}

// watch records the shell from a fresh exec on.
func (s *shell) watch(m backend.Share, pub event.Publisher) backend.Attachment {
	tree, err := m.Watch(s.Target, pub)
	check(s.T, err)
	s.send("exec /bin/sh -c 'echo; exec /bin/sh'")
	s.awaitLine()
	return tree
}

func (s *shell) finish(trees ...backend.Attachment) {
	s.in.Close()
	for _, tree := range trees {
		<-tree.Empty()
		check(s.T, tree.Finish())
	}
}

// record runs a line as a user.
func (b sharedBed) record(user *backend.Owner, line string) *journal {
	s, j := b.shell(user), new(journal)
	tree := s.watch(b.monitor(), j)
	s.run(line)
	s.finish(tree)
	return j
}

// flagsOf says, for each event on a file of some name, whether it is "shown" or "withheld".
func (j *journal) flagsOf(kind event.Kind, name string) string {
	var flags []string
	for _, e := range j.events {
		if e.Kind == kind && filepath.Base(e.Path) == name {
			flags = append(flags, map[bool]string{false: "shown", true: "withheld"}[e.Flags&event.OtherCredentials != 0])
		}
	}
	return strings.Join(flags, " ")
}

func (b sharedBed) expect(j *journal, kind event.Kind, name, want string) {
	b.Helper()
	if got := j.flagsOf(kind, name); got != want {
		b.Errorf("the %s events of %s are %q, want %q", kind, name, got, want)
	}
}

func (b sharedBed) expectNoGap(j *journal) {
	b.Helper()
	for _, e := range j.events {
		if e.Gap != nil {
			b.Error(e.Gap.Reason)
		}
	}
}

const (
	stormOpens = 3000 // more than the ring holds
	stormLine  = `i=0; while [ $i -lt 3000 ]; do : </dev/null; i=$((i + 1)); done`
)

func aStormHoldsUpOnlyItsUser(b sharedBed) {
	stalled, other, s := b.monitor(), b.monitor(), b.shell(alice)
	stall := newStall(b.T)
	tree := s.watch(stalled, stall)
	s.send(stormLine)
	eventually(b.T, "the storm to be stopped", func() bool { return inState(s.pid, "T") })
	if !stalled.Pausing() || other.Pausing() {
		b.Errorf("pausing: %v and %v", stalled.Pausing(), other.Pausing())
	}
	j := b.record(bob, stormLine)
	if b.expectNoGap(j); strings.Count(j.flagsOf(event.KindFile, "null"), "shown") != stormOpens || !inState(s.pid, "T") {
		b.Error("the other user lost events, or continued the storm")
	}
	stall.release()
	if s.finish(tree); stall.opens != stormOpens {
		b.Errorf("got %d opens", stall.opens)
	}
}

func otherCredentialsAreFlagged(b sharedBed) {
	b.setUp(`cp /bin/sh setuid; chmod 4755 setuid; cp /bin/sh setgid; chmod 2755 setgid; cp /bin/sh capable; touch a b c d e`)
	const revision2Effective, netRaw = "\x01\x00\x00\x02", "\x00\x20\x00\x00"
	check(b.T, unix.Setxattr(b.dir+"/capable", "security.capability", []byte(revision2Effective+netRaw+strings.Repeat("\x00", 12)), 0))
	// Without -p a shell gives up what it gained, as does the one that opens b.
	j := b.record(alice, `./setuid -pc ': <a; sh -c "cat b"'; ./setgid -pc ': <c'; ./capable -c ': <d'; : <e`)
	for _, name := range []string{"setuid", "setgid", "capable"} {
		b.expect(j, event.KindExec, name, "shown")
		b.expect(j, event.KindPrivilege, name, "shown")
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		b.expect(j, event.KindFile, name, "withheld")
	}
	b.expect(j, event.KindExec, "cat", "withheld")
	b.expect(j, event.KindFile, "e", "shown")
}

func aUserNamespaceIsTheUsersOwn(b sharedBed) {
	b.setUp("touch a")
	b.expect(b.record(alice, need.Program(b, "unshare")+" -Urm unshare -Ur cat a"), event.KindFile, "a", "shown")
}

func otherCredentialsAreNeverStopped(b sharedBed) {
	b.setUp(`cp /bin/sh setuid; chmod 4755 setuid`)
	m, s := b.monitor(), b.shell(alice)
	stall := newStall(b.T)
	tree := s.watch(m, stall)
	s.send("exec ./setuid -pc '" + stormLine + "; echo'")
	s.awaitLine()
	stall.release()
	s.finish(tree)
	if len(stall.others) != 1 || stall.others[0].Gap == nil || stall.others[0].Flags&event.OtherCredentials != 0 {
		b.Errorf("want one gap that the user sees, got %+v", stall.others)
	}
}

func onlyWhatWasPausedIsContinued(b sharedBed) {
	m, s := b.monitor(), b.shell(alice)
	stall := newStall(b.T)
	tree := s.watch(m, stall)
	s.run("sleep 600 & :")
	sleeper := slices.DeleteFunc(tree.Members(), func(pid int) bool { return pid == s.pid })[0]
	check(b.T, syscall.Kill(sleeper, syscall.SIGSTOP))
	s.send(stormLine + "; echo")
	eventually(b.T, "both to be stopped", func() bool { return inState(s.pid, "T") && inState(sleeper, "T") })
	stall.release()
	s.awaitLine()
	if check(b.T, tree.Finish()); !inState(sleeper, "T") {
		b.Error("a process that somebody else had stopped was continued")
	}
}

func closedFoldersStayClosed(b sharedBed) {
	b.setUp(`mkdir -m 700 closed closed/folder; mkdir -m 750 shared; mkdir secret; touch known; chgrp 61001 shared
		ln -s ../secret closed/short; ln -s ../secret$(printf '/.%.0s' $(seq 100)) closed/long; ln -s ../known shared/link
		ls -lR >/dev/null; ls closed/*/ >/dev/null`)
	other := b.shell(bob)
	other.run("cd secret; ls /proc/$$/cwd/")
	j := b.record(alice, `cat closed/short closed/long closed/folder; unlink closed/folder; chmod 0 shared/link; cat /proc/`+strconv.Itoa(other.pid)+`/cwd`)
	for _, e := range j.events {
		if strings.Contains(e.Path, "secret") || filepath.Base(e.Path) == "folder" && e.Flags&event.Folder != 0 {
			b.Errorf("%s shows what the user could not see", e.Path)
		}
	}
	for _, name := range []string{"short", "long", "cwd", "known"} {
		b.expect(j, event.KindFile, name, "shown")
	}
	b.expect(j, event.KindFile, "folder", "shown shown")
	b.expectNoGap(j)
}

func withheldNamesStayWithheld(b sharedBed) {
	b.setUp(`cp /bin/cat setuid; chmod 4755 setuid`)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b.T, err)
	defer listener.Close()
	connect := fmt.Sprintf("%s -c ': </dev/tcp/127.0.0.1/%d'", need.Program(b, "bash"), listener.Addr().(*net.TCPAddr).Port)
	j := b.record(alice, "./setuid /etc/hosts >/dev/null; "+connect+"; cat /etc/hosts >/dev/null; "+connect)
	var named []bool
	for _, e := range j.events {
		if e.Op == event.OpConnect && e.Net.Protocol == "tcp" {
			named = append(named, len(e.Net.Names) > 0)
		}
	}
	if !slices.Equal(named, []bool{false, true}) {
		b.Errorf("whether each connect has a name: %v", named)
	}
}

func aFullQuotaIsOneUsersLoss(b sharedBed) {
	glutton := &backend.Owner{UID: 61003, GID: 61003}
	usages := make([]bpfUsage, uintptr(b.kernel.Usages.Size())/unsafe.Sizeof(bpfUsage{}))
	usages[int(glutton.UID)%len(usages)].Tasks = int32(b.kernel.Maps["tasks"].MaxEntries() / sharedQuotas)
	other := b.shell(bob).watch(b.monitor(), new(journal)) // so that the programs do not rest, and forget it
	defer func() { check(b.T, other.Finish()) }()
	check(b.T, b.kernel.Usages.Set(usages))
	isLoss := func(e event.Event) bool { return e.Gap != nil && e.Gap.Kind == event.GapLostEvents }
	if !slices.ContainsFunc(b.record(glutton, "cat /dev/null").events, isLoss) {
		b.Error("a thread beyond the quota is no gap")
	}
	b.expectNoGap(b.record(alice, "cat /dev/null"))
}

func treesNest(b sharedBed) {
	b.setUp("touch a b c")
	monitors, s := []backend.Share{b.monitor(), b.monitor()}, b.shell(alice)
	var trees []backend.Attachment
	var journals []*journal
	for i := range int(bpfLimitNESTING_MAX) - 1 {
		journals = append(journals, new(journal))
		trees = append(trees, s.watch(monitors[i%2], journals[i]))
	}
	attachedJournal := new(journal)
	attached, err := monitors[0].Attach(s.Target, attachedJournal)
	check(b.T, err)
	if _, err := monitors[0].Watch(s.Target, new(journal)); err == nil || !strings.Contains(err.Error(), "limit") {
		b.Errorf("one tree too many: %v", err)
	}
	around := b.Around(s.Process)
	if slices.Reverse(around); !slices.Equal(around, append(trees, attached)) {
		b.Errorf("the shell is in %v", around)
	}
	s.run("cat a")
	check(b.T, attached.Finish())
	s.run("cat b")
	check(b.T, trees[0].Finish())
	s.run("cat c")
	s.finish(trees[1:]...)
	b.expect(attachedJournal, event.KindFile, "a", "shown")
	b.expect(attachedJournal, event.KindFile, "b", "")
	for i, j := range journals {
		b.expectNoGap(j)
		b.expect(j, event.KindFile, "a", "shown")
		b.expect(j, event.KindFile, "b", "shown")
		b.expect(j, event.KindFile, "c", map[bool]string{false: "shown"}[i == 0])
		if first := j.events[0]; first.Kind != event.KindFork || first.Parent != 0 || j.events[1].Kind != event.KindExec {
			b.Errorf("tree %d begins with %+v", i, j.events[:2])
		}
	}
}

func attachingWithholdsWhatIsClosed(b sharedBed) {
	// A process that runs a program which it may not read is not dumpable.
	b.setUp(`cp /bin/sh setuid; chmod 4755 setuid; cp /bin/sh unreadable; chmod 711 unreadable; cp /bin/sh plain
		touch setuid.held unreadable.held plain.held setuid.read unreadable.read plain.read`)
	s, j, learnt := b.shell(alice), new(journal), ""
	names := []string{"setuid", "unreadable", "plain"}
	for _, name := range names {
		s.send("WHO=" + name + " ./" + name + ` -pc 'trap "cat $WHO.read; echo; exit" USR1; echo; while :; do sleep 0.05; done' 3<` + name + ".held &")
		s.awaitLine()
	}
	s.Environment = func(env []string) { learnt += strings.Join(env, " ") }
	tree, err := b.monitor().Attach(s.Target, j)
	check(b.T, err)
	s.run("trap : USR1")
	check(b.T, syscall.Kill(-s.pid, syscall.SIGUSR1))
	for range names {
		s.awaitLine()
	}
	check(b.T, tree.Finish())
	for _, name := range names {
		want := map[bool]string{false: "withheld", true: "shown"}[name == "plain"]
		b.expect(j, event.KindFile, name+".read", want)
		if held := slices.Compact(strings.Fields(j.flagsOf(event.KindFile, name+".held"))); !slices.Equal(held, []string{want}) {
			b.Errorf("the open file of %s is %v", name, held)
		}
		if strings.Contains(learnt, "WHO="+name) != (name == "plain") {
			b.Errorf("%s: the variables that were handed over are %s", name, learnt)
		}
	}
}

func theProgramsRestAndWake(b sharedBed) {
	b.setUp("touch a")
	m, survivor := b.monitor(), b.shell(alice)
	tree := survivor.watch(m, new(journal))
	if b.rest(); len(b.kernel.links) == 0 {
		b.Fatal("the programs were detached from a tree")
	}
	check(b.T, tree.Finish())
	b.rest()
	b.mu.Lock()
	attached := len(b.kernel.links)
	b.mu.Unlock()
	if left, err := b.kernel.Maps["tasks"].NextKeyBytes(nil); attached != 0 || left != nil || err != nil {
		b.Errorf("%d programs are attached, and the first task is %v, %v", attached, left, err)
	}
	j := new(journal)
	tree = survivor.watch(m, j)
	survivor.run("cat a")
	survivor.finish(tree)
	b.expectNoGap(j)
	b.expect(j, event.KindFile, "a", "shown")
}

func aBugIsOneTreesGap(b sharedBed) {
	log.SetOutput(io.Discard)
	defer log.SetOutput(os.Stderr)
	s, j := b.shell(alice), new(journal)
	tree := s.watch(b.monitor(), event.PublisherFunc(func(e *event.Event) {
		if filepath.Base(e.Path) == "fatal" {
			_ = AsOwner(alice, func() error { panic("a bug") })
		}
		if os.Geteuid() != 0 {
			b.Error("the reader is left with the user's rights")
		}
		j.Publish(e)
	}))
	s.run("cat fatal later 2>/dev/null")
	s.finish(tree)
	hasGap := slices.ContainsFunc(j.events, func(e event.Event) bool { return e.Gap != nil && e.Gap.Kind == event.GapLostEvents })
	if later := j.flagsOf(event.KindFile, "later"); !hasGap || later != "shown" {
		b.Errorf("there is a gap: %v, and the next call is %q", hasGap, later)
	}
}
