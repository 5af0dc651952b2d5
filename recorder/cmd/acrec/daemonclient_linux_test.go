package main_test

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

const throughTheDaemon = "monitor ebpf through the daemon"

func TestRecordingThroughTheDaemon(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)
	for name, test := range map[string]func(*testing.T, *rig.User){
		"plain": daemonSealsIntoTheUsersStore, "falling back": daemonIsNotLeftInSilence, "cases": daemonRecordsCases,
		"sandbox": daemonWatchesASandbox, "tracers": daemonLetsProgramsTrace, "setuid": daemonLetsProgramsGainRights,
		"survivors": daemonFollowsSurvivors,
		"live":      daemonRunIsJudgedLive, "damage": daemonRunOutlastsItsMirror, "attach": daemonAttachesForAUser, "hub": daemonRunReachesTheUsersHub,
	} {
		t.Run(name, func(t *testing.T) {
			u := d.User(t)
			t.Parallel()
			test(t, u)
		})
	}
}

func daemonSealsIntoTheUsersStore(t *testing.T, u *rig.User) {
	const secret = "correct-horse-battery-7"
	u.Env = append(u.Env, "API_TOKEN="+secret)
	u.Acrec("record", "--check", "--", "sh", "-c", `: >made; /bin/true "$API_TOKEN"`).Exits(0).Says(throughTheDaemon)
	if events := u.Acrec("replay", "last").Exits(0).Says("work/made", "/bin/true").Stdout; strings.Contains(events, secret) {
		t.Errorf("the secret is stored:\n%s", events)
	}
	u.Acrec("record", "--", "sh", "-c", "exit 7").Exits(7)
	u.Acrec("record", "--", "no-such-program").Exits(127)
	u.Acrec("record", "--timeout", "50ms", "--", "sleep", "600").Exits(124)
	u.Acrec("replay", "last").Says("after its timeout")
	u.Acrec("verify").Exits(0)
	u.Sh("test ! -e ~/.config/acrec").Exits(0)
	u.Acrec("doctor").Exits(0).Says("it seals with the key", "only through the daemon")
}

func daemonIsNotLeftInSilence(t *testing.T, u *rig.User) {
	mute := filepath.Join(u.Base, "stale")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: mute})
	hubCheck(t, err)
	listener.SetUnlinkOnClose(false)
	listener.Close()
	u.Own(mute)
	for setting, why := range map[string]string{
		"ACREC_DAEMON=" + u.Path("absent"): "no such file", "ACREC_DAEMON=" + mute: "connection refused", "ACREC_HOST=other": "ACREC_HOST says other",
	} {
		u.Sh(setting+" acrec record -- true").Exits(0).Says("recording without the daemon", why, "monitor ptrace (no daemon)")
		if start, _, _ := strings.Cut(u.Acrec("replay", "last", "--format=json").Stdout, "\n"); !strings.Contains(start, why) {
			t.Errorf("with %s, monitor_reason does not say %q: %s", setting, why, start)
		}
	}
	u.Sh("ACREC_HOST=other acrec doctor --format=json").Exits(0).Says("ACREC_HOST says other")
	u.Write("a.case.yaml", "version: 1\nname: a\nrun: [\"true\"]\nexpect: {exit: 0}\n")
	u.Sh("ACREC_DAEMON=absent acrec test").Exits(0).Says("recording without the daemon")
	for _, bypass := range []string{"ACREC_DAEMON=off acrec record -- true", "acrec record --monitor ptrace -- true"} {
		if said := u.Sh(bypass).Exits(0).Says("monitor ptrace").Stderr; strings.Contains(said, "note:") {
			t.Errorf("%s: %s", bypass, said)
		}
	}
}

func daemonRecordsCases(t *testing.T, u *rig.User) {
	const key = "nothing-marks-this-as-a-key"
	u.Write(u.Home+"/.ssh/id_ed25519", key)
	u.Write("honest.case.yaml", "version: 1\nname: honest\nrun: [echo, hello]\nexpect: {exit: 0}\n")
	u.Write("thief.case.yaml", "version: 1\nname: thief\nrun: [cat, "+u.Home+"/.ssh/id_ed25519]\nexpect: {exit: 1}\n")
	u.Acrec("test", "honest.case.yaml").Exits(0)
	u.Acrec("test", "thief.case.yaml").Exits(1)
	if events := u.Acrec("replay", "last", "--format=json").Says("withheld", `"daemon"`).Stdout; strings.Contains(events, key) {
		t.Errorf("the case's output is stored:\n%s", events)
	}
}

func daemonWatchesASandbox(t *testing.T, u *rig.User) {
	need.Program(t, "bwrap")
	u.Acrec("record", "--check", "--sandbox", "--", "sh", "-c", ": >made").Exits(0).Says(throughTheDaemon)
	u.Acrec("replay", "last").Exits(0).Says("/made")
	u.Acrec("record", "--sandbox", "--", "no-such-program").Exits(127).Says("in the sandbox")
}

func daemonLetsProgramsTrace(t *testing.T, u *rig.User) {
	u.Acrec("record", "--", need.Program(t, "strace"), "-e", "trace=exit_group", "true").Exits(0).Says("exit_group(0)", throughTheDaemon)
}

func daemonLetsProgramsGainRights(t *testing.T, u *rig.User) {
	program := u.Path("id")
	data, err := os.ReadFile(need.Program(t, "id"))
	hubCheck(t, err)
	hubCheck(t, os.WriteFile(program, data, 0o755))
	hubCheck(t, os.Chmod(program, 0o755|os.ModeSetuid))
	u.Acrec("record", "--", program).Exits(0).Says("euid=0", "gained other credentials")
	u.Acrec("project", "compliance", "last").Exits(1).Says("privilege")
}

func daemonRunIsJudgedLive(t *testing.T, u *rig.User) {
	h := &hubHost{User: u, t: t}
	u.Sh("mkfifo gate exit").Exits(0)
	record := h.start("record", "--segment", "200ms", "--on-finding", "print", "--", "sh", "-c", "read -r _ <gate; : >~/.bashrc; read -r _ <exit")
	rig.Await(t, "a segment is sealed, and the next is live", func() bool {
		runs := u.Runs()
		return len(runs) > 1 && slices.ContainsFunc(runs, func(r rig.Run) bool { return r.State == "live" })
	})
	follower := h.start("project", "compliance", "--follow")
	u.Sh("echo >gate").Exits(0)
	record.await(`\.bashrc`)
	follower.await(`\.bashrc`)
	u.Sh("echo >exit").Exits(0)
	record.exits(0)
	u.Acrec("verify").Exits(0)
	u.Acrec("record", "--on-finding", "stop", "--", "sh", "-c", ": >~/.bashrc; sleep 600").Exits(1).Says(throughTheDaemon)
}

func daemonFollowsSurvivors(t *testing.T, u *rig.User) {
	u.Sh("mkfifo gate").Exits(0)
	recorder := backgroundOf(t, u.Acrec("record", "--", "sh", "-c", "(read -r _ <gate; : >~/.bashrc) >&- 2>&- &").Exits(0).Says(throughTheDaemon))
	u.Acrec("project", "compliance", "last").Exits(3)
	u.Sh("echo >gate").Exits(0)
	rig.Await(t, "the recorder has ended", func() bool { return !isAlive(recorder.pid) })
	u.Acrec("project", "compliance", "last").Exits(1).Says(".bashrc")
}

func daemonRunOutlastsItsMirror(_ *testing.T, u *rig.User) {
	u.Env = append(u.Env, "ACREC_STORE="+u.Path("store"))
	u.Acrec("record", "--", "sh", "-c", "rm -r store; : >afterwards").Exits(0).Says("were deleted during the recording")
	u.Sh("test -f store/runs/*.acrec").Exits(0)
	u.Acrec("replay", "last").Exits(0).Says("work/afterwards")
	u.Acrec("record", "--", "sh", "-c", `until [ -s store/live/*/journal ]; do :; done; truncate -s 9 store/live/*/journal`).Exits(0)
	u.Acrec("replay", "last").Exits(0).Says("truncate -s 9")
}

func daemonAttachesForAUser(t *testing.T, u *rig.User) {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); strings.Trim(string(scope), "0\n") != "" {
		u = rig.StartDaemon(t).Root(t) // Yama lets a user attach to nothing but descendants
	}
	s := startService(t, u.Command("/bin/sh", "-c", evalLoop))
	a := attachTo(t, u, s.Process.Pid)
	s.step(": >later")
	a.end(syscall.SIGINT).Exits(0).Says(throughTheDaemon)
	u.Acrec("replay", "last").Says("work/later")
}

func daemonRunReachesTheUsersHub(t *testing.T, u *rig.User) {
	name, _ := os.Hostname()
	h := newHubHost(t, u, name)
	h.acrec("hub", "init", "hub").Exits(0)
	h.enroll(h)
	_, address := h.serve("127.0.0.1:0")
	h.via(address, "record", "--", "touch", "streamed").Exits(0).Says(throughTheDaemon)
	h.acrec("record", "--", "touch", "pushed").Exits(0).Says(throughTheDaemon)
	h.via(address, "push").Exits(0).Says("pushed 1 run", "1 already on the hub")
	h.via(address, "verify").Exits(0)
	h.via(address, "replay", "--all").Exits(0).Says("work/streamed", "work/pushed")
}

func TestLosingTheClientOrTheDaemonInterruptsOnlyTheRun(t *testing.T) {
	t.Parallel()
	d := rig.StartDaemon(t)
	for _, victim := range []string{"client", "daemon"} {
		u := d.User(t)
		u.Sh("mkfifo gate").Exits(0)
		record := (&hubHost{User: u, t: t}).start("record", "--", "sh", "-c", "exec >&- 2>&-; : >~/.bashrc; read -r _ <gate; : >finished; exit 7")
		rig.Await(t, "the write is stored", func() bool { return len(u.Runs()) > 0 && u.Replay("last", "--path", u.Home+"/.bashrc") != nil })
		if victim == "client" {
			record.kill()
		} else {
			d.Stop(syscall.SIGKILL)
			record.await("nothing more is recorded")
		}
		rig.Await(t, "the run is interrupted", func() bool { return u.Runs()[0].State == "interrupted" })
		u.Sh("echo >gate").Exits(0)
		rig.Await(t, "the command has finished", func() bool { _, err := os.Stat(u.Path("finished")); return err == nil })
		if victim == "daemon" {
			record.exits(125)
			record.await("the run is interrupted.*ended with status 7")
		}
		u.Acrec("project", "compliance", "last").Exits(1).Says(".bashrc", "interrupted")
	}
}
