package daemon

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// sleeper returns a process once it runs its own program.
func (m *machine) sleeper(program string, who *syscall.SysProcAttr) int {
	cmd := exec.Command(program)
	in, out := must(cmd.StdinPipe())(m.t), must(cmd.StdoutPipe())(m.t)
	process := m.start(cmd, who)
	must(in.Write([]byte("\n")))(m.t)
	must(out.Read(make([]byte, 1)))(m.t)
	return process.Pid
}

func (m *machine) install(name, program string, mode os.FileMode) string {
	path := filepath.Join(m.work, name)
	check(m.t, os.WriteFile(path, must(os.ReadFile(program))(m.t), 0o700), os.Chmod(path, mode))
	return path
}

// The daemon must refuse these by itself, whatever the client shows it.
func TestProcessesThatAUserMayNotRecord(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	a.do("Begin", event.RunStart{Attached: "1"})
	caller := &caller{process: must(inspect(openPidfd(a.process.Pid)))(t), uid: alice, gid: alice}
	capable := as(alice)
	capable.AmbientCaps = []uintptr{unix.CAP_NET_BIND_SERVICE}
	for why, pid := range map[string]int{
		"another user's":        m.sleeper("cat", as(bob)),
		"is another user's":     m.sleeper("cat", as(0)),
		"a group that":          m.sleeper("cat", as(alice, bob)),
		"has capabilities that": m.sleeper("cat", capable),
		"not dumpable":          m.sleeper(m.install("unreadable", "/bin/cat", 0o711), as(alice)),
	} {
		memory := must(os.Open(fmt.Sprintf("/proc/%d/mem", pid)))(t)
		refused(t, caller.checkTraceable(openPidfd(pid), int(memory.Fd())), why)
		memory.Close()
		if err := a.try("Attach", pid); err == nil {
			t.Errorf("alice attached to a process that %s", why)
		}
	}
	refused(t, a.try("AttachCgroup", "/no.slice"), "only root")
	wantGaps(t, a.end("Seal"), event.GapNoMonitor)
}

func TestAttachingTakesTheKernelsWord(t *testing.T) {
	m := newMachine(t)
	w, pid := m.wire(), m.sleeper("cat", as(bob))
	w.begin(event.RunStart{Attached: "1"})
	open := func(path string, flags int) int {
		fd := must(unix.Open(path, flags|unix.O_CLOEXEC, 0))(t)
		t.Cleanup(func() { unix.Close(fd) })
		return fd
	}
	target := openPidfd(pid)
	defer target.Close()
	pidfd, folder := int(target.Fd()), fmt.Sprintf("/proc/%d/", pid)
	attach := &protocol.Request{Attach: &protocol.Attach{Tree: 1}}
	for _, wrong := range []int{open(folder+"mem", unix.O_PATH), open(folder+"status", 0), open("/proc/self/mem", 0), pidfd} {
		_, err := w.ask(attach, pidfd, wrong)
		refused(t, err, "has not shown")
	}
	_, err := w.ask(attach, pidfd)
	refused(t, err, "lacks its descriptors")
	_, err = w.ask(attach, open(folder, 0), open(folder+"mem", 0))
	refused(t, err, "no pidfd")
	must(w.ask(attach, pidfd, open(folder+"mem", 0)))(t)
}

func TestAUserAttachesToTheirOwnProcess(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	a.do("Begin", event.RunStart{Attached: "1"})
	pid := ask[int](a, "Spawn", `API_TOKEN=dummy4f7c2a9e exec sh -c ': >ready; `+waitFor("go")+`/bin/echo $API_TOKEN >after'`)
	m.awaitFile("ready")
	a.do("Attach", pid)
	m.touch("go")
	a.do("Wait", None{})
	wantText(t, "the run", text(a.end("Seal")), m.work+"/after", "dummy4f7c2a9e")
	if secrets := ask[Seen](a, "Seen", None{}).Secrets; !slices.Contains(secrets, "API_TOKEN=dummy4f7c2a9e") {
		t.Errorf("the client was given the secrets %q to mask", secrets)
	}
}

func TestOnlyAChildIsWatched(t *testing.T) {
	m := newMachine(t)
	a := m.connect(alice)
	a.begin()
	for _, pid := range []int{m.sleeper("cat", as(bob)), m.sleeper("cat", as(alice)), a.process.Pid} {
		refused(t, a.try("Watch", pid), "no child of the caller")
	}
	pid := ask[int](a, "Spawn", "exec "+m.install("unreadable", "/bin/sh", 0o711)+" -c ': >ready; "+waitFor("never")+"'")
	m.awaitFile("ready")
	refused(t, a.try("Watch", pid), "not dumpable")
	refused(t, a.try("Attach", a.process.Pid), "which its start names")
}

func TestACallerInAnotherNamespaceCannotRecord(t *testing.T) {
	m := newMachine(t)
	same := []syscall.SysProcIDMap{{ContainerID: 0, HostID: bob, Size: 1}}
	inUserNamespace := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER, UidMappings: same, GidMappings: same, Credential: &syscall.Credential{NoSetGroups: true},
	}
	// There the daemon is not root.
	refused(t, m.puppet(inUserNamespace).dial(m.socket, version), "only root's is trusted")

	inUserNamespace = as(bob)
	same = append([]syscall.SysProcIDMap{{Size: 1}}, syscall.SysProcIDMap{ContainerID: bob, HostID: bob, Size: 1})
	inUserNamespace.UidMappings, inUserNamespace.GidMappings, inUserNamespace.GidMappingsEnableSetgroups = same, same, true
	for kind, flag := range map[string]uintptr{"pid": unix.CLONE_NEWPID, "mnt": unix.CLONE_NEWNS, "user": unix.CLONE_NEWUSER} {
		who := as(bob)
		if kind == "user" {
			who = inUserNamespace
		}
		who.Cloneflags = flag
		b := m.puppet(who)
		check(t, b.dial(m.socket, version))
		refused(t, b.try("Begin", event.RunStart{}), "another "+kind+" namespace")
	}
}

func TestAClientTrustsOnlyRootsDaemon(t *testing.T) {
	m := newMachine(t)
	socket := filepath.Join(m.work, "bobs")
	m.puppet(as(bob)).do("Listen", socket)
	refused(t, m.puppet(as(alice)).dial(socket, version), "run by uid 65533")
}

func (p *Puppet) Listen(socket string, _ *None) (err error) {
	if p.listener, err = net.Listen("unix", socket); err != nil {
		return err
	}
	return os.Chmod(socket, 0o666)
}

func TestASurvivorsFilesAreOpenedWithItsUsersRights(t *testing.T) {
	m := newMachine(t)
	// Codex's daemon is idle if the log that it holds ends a turn, which would tell of a file that is closed to the user.
	const release = "packages/app-server-daemon/releases/1"
	log := m.work + "/rollout-1"
	check(t, os.MkdirAll(filepath.Join(m.work, release), 0o755), os.WriteFile(log, []byte(`"payload":{"type":"task_complete"`), 0o644))
	check(t, os.WriteFile(m.work+"/app-server", []byte("exec 3<rollout-1; : >\"$2\"; read -r _ <fifo"), 0o644), unix.Mkfifo(m.work+"/fifo", 0o644))
	codex := m.install(release+"/codex", "/bin/sh", 0o755)
	for mode, want := range map[os.FileMode][]event.GapKind{0o644: nil, 0o600: {event.GapSurvivors}} {
		a := m.connect(alice)
		a.begin()
		check(t, os.Chmod(log, 0o644))
		a.do("StartProgram", []string{codex, "app-server", "--managed-daemon", mode.String()})
		m.awaitFile(mode.String())
		check(t, os.Chmod(log, mode))
		wantGaps(t, a.end("Seal"), want...)
	}
}
