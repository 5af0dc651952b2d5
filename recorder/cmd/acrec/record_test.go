package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
)

func TestRecordExitsAsTheCommandDid(t *testing.T) {
	u := rig.New(t)
	u.Write("plain", "no program")
	for want, args := range map[int][]string{
		0:   {"--", "true"},
		42:  {"--", "sh", "-c", "exit 42"},
		137: {"--", "sh", "-c", "kill -KILL $$"},
		124: {"--timeout", "50ms", "--", "sleep", "600"},
		125: {"--monitor", "dtrace", "--", "true"},
		126: {"--", "./plain"},
		127: {"--", "no-such-program"},
	} {
		u.Acrec(append([]string{"record", "--case", fmt.Sprint(want)}, args...)...).Exits(want)
	}
	for name, want := range map[string]int{"0": 0, "42": 0, "124": 3, "125": 3, "126": 3, "127": 3} {
		u.Acrec("project", "compliance", "--case", name).Exits(want)
	}
}

func TestTheCommandGetsWhatItWouldHaveUnrecorded(t *testing.T) {
	u := rig.New(t)
	u.Write("show", "#!/bin/sh\ncat; cat <&7; ls /proc/$$/fd; env | grep -v ^_= | sort; umask; ulimit -n; grep -E 'Sig(Ign|Blk)' /proc/self/status\n")
	const script = `umask 027; ulimit -Sn 500; trap "" HUP; echo seven >seven; echo in | %s ./show 7<seven`
	plain, recorded := u.Sh(fmt.Sprintf(script, "")).Exits(0), u.Sh(fmt.Sprintf(script, "acrec record --")).Exits(0)
	if plain.Stdout != recorded.Stdout {
		t.Errorf("unrecorded:\n%s\nrecorded:\n%s", plain.Stdout, recorded.Stdout)
	}
	u.Acrec("replay", "--kind", "run.start", "--format", "json").Says(`{"fd":7,"path":"` + u.Path("seven") + `","access":["read"]}`)
}

func TestASignalToAcrecReachesTheCommand(t *testing.T) {
	u := rig.New(t)
	cmd := startRecording(t, u, `trap "exit 9" TERM; : >ready; while :; do sleep 0.05; done`)
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
		t.Fatal(err)
	}
	u.Acrec("verify").Exits(0)
}

// startRecording returns once the script has made the file "ready".
func startRecording(t *testing.T, u *rig.User, script string) *exec.Cmd {
	cmd := u.Command("acrec", "record", "--", "sh", "-c", script)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	rig.Await(t, "the command is ready", func() bool { _, err := os.Stat(u.Path("ready")); return err == nil })
	return cmd
}

func TestAKilledRecorderLosesNothingThatWasStored(t *testing.T) {
	u := rig.New(t)
	cmd := startRecording(t, u, `: >"$HOME/.bashrc"; : >ready; sleep 600`)
	live := u.Runs()
	if len(live) != 1 || live[0].State != "live" {
		t.Fatalf("runs: %+v", live)
	}
	rig.Await(t, "the write is stored", func() bool { return u.Replay(live[0].ID, "--path", "ready") != nil })
	u.Acrec("replay", "last").Exits(3).Says("still being recorded", ".bashrc")
	if err := cmd.Process.Kill(); err != nil || cmd.Wait() == nil {
		t.Fatal("acrec was not killed", err)
	}
	var judged rig.Result
	rig.Await(t, "the recorder has died with its stand-in", func() bool {
		judged = u.Acrec("project", "compliance")
		return strings.Contains(judged.Stderr, "was interrupted")
	})
	judged.Exits(1).Says(".bashrc")
	u.Write("acrec.policy.yaml", "version: 1\nextends: none\nprivilege: deny\n")
	u.Acrec("project", "compliance").Exits(3)
	u.Acrec("verify").Exits(3).Says("interrupted")
}

func TestSixteenCommandsShareANewStore(t *testing.T) {
	u := rig.New(t)
	u.Sh(`for i in $(seq 16); do (acrec record --case c$i -- touch f$i && acrec runs && : >done$i) & done; wait; test $(ls done* | wc -l) = 16`).Exits(0)
	u.Acrec("verify").Exits(0)
	for i := 1; i <= 16; i += 5 {
		if got := u.Replay("--case", fmt.Sprint("c", i), "--path", "f*", "--op", "create"); len(got) != 1 || got[0].Path != u.Path(fmt.Sprint("f", i)) {
			t.Errorf("run %d: %+v", i, got)
		}
	}
	if runs := u.Runs(); len(runs) != 16 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestACommandThatCannotBeRecordedIsNotStarted(t *testing.T) {
	u := rig.New(t)
	u.Write("broken.yaml", "version: 1\nfiles:\n  read:\n    alow: [a]\n")
	for want, flags := range map[string][]string{
		"cannot write to the store /usr/acrec": {"--store", "/usr/acrec"},
		`broken.yaml:4: unknown key "alow"`:    {"--check", "--policy", "broken.yaml"},
		"is not a folder":                      {"--workspace", "nowhere"},
		"xml":                                  {"--audit-log", "xml:log"},
		"--user needs root":                    {"--user", "root"},
	} {
		out := u.Acrec(append(append([]string{"record"}, flags...), "--", "touch", "ran")...).Exits(125).Says(want)
		if strings.Count(out.Stderr, "\n") != 1 {
			t.Errorf("more than one line: %q", out.Stderr)
		}
	}
	u.Acrec("record", "touch", "--case", "ran").Exits(125).Says("put --")
	if _, err := os.Stat(u.Path("ran")); err == nil || len(u.Runs()) > 0 {
		t.Error("the command ran")
	}
}

func TestADamagedOrForeignRunNeverPasses(t *testing.T) {
	u := rig.New(t)
	u.Acrec("record", "--check", "--", "true").Exits(0)
	file := u.Runs()[0].File
	u.Sh(fmt.Sprintf(`cp %s copy.acrec; head -c -100 %[1]s >cut.acrec`, file)).Exits(0)
	u.Acrec("project", "compliance", "copy.acrec").Exits(0)
	u.Acrec("project", "compliance", "cut.acrec").Exits(3)
	u.Acrec("project", "compliance", "copy.acrec", "cut.acrec").Exits(3)
	u.Acrec("project", "compliance", "--require", "os=linux").Exits(3).Says("os=linux")

	other, key := rig.New(t), strings.TrimSpace(u.Acrec("key").Stdout)
	other.Acrec("verify", u.Path("copy.acrec")).Exits(3).Says("--trust " + key)
	other.Acrec("project", "compliance", u.Path("copy.acrec")).Exits(3)
	other.Acrec("verify", u.Path("copy.acrec"), "--trust", other.Write("ci.pub", "\ufeff"+key+"\r\n")).Exits(0)
	other.Write("acrec.yaml", "trust: ["+key+"]\n")
	other.Acrec("project", "compliance", u.Path("copy.acrec")).Exits(0)

	u.Sh("mv -f cut.acrec " + file).Exits(0)
	u.Acrec("record", "--", "true").Exits(0)
	u.Acrec("project", "compliance").Exits(3).Says("damaged")
	if runs := u.Runs(); runs[0].State != "damaged" || runs[0].Case != "true" || runs[1].State != "sealed" {
		t.Errorf("runs: %+v", runs)
	}
}

func TestSecretsAreMaskedBeforeTheyAreStored(t *testing.T) {
	u := rig.New(t)
	u.Env = append(u.Env, "DEPLOY_TOKEN=hunter2-env", "OTHER=hunter2-other")
	u.Write("job", "#!/bin/sh\n/bin/echo \"$DEPLOY_TOKEN\"\necho '{\"action\":\"GET\",\"target\":\"/a?token=hunter2-url\"}' >log\n")
	u.Acrec("record", "--audit-log", "jsonl:log", "--", "./job", "--password", "hunter2-arg").Exits(0)
	if out := u.Acrec("replay", "--format", "json").Exits(0).Says("[masked]").Stdout + u.Acrec("runs").Stdout; strings.Contains(out, "hunter2") {
		t.Errorf("a secret was stored:\n%s", out)
	}
}

func TestRunsAreTiedToTheCommit(t *testing.T) {
	need.Program(t, "git")
	u := rig.New(t)
	const commit = "git -c user.name=t -c user.email=t@example.com commit -qam change"
	u.Sh(`git init -q; echo 1 >f; git add f; ` + commit + `; acrec record -- touch ~/outside; mkdir sub; cd sub; acrec record -- true`).Exits(0)
	u.Acrec("project", "compliance").Exits(1)
	u.Sh(`echo 2 >f; acrec record --case dirty -- true; ` + commit + `; acrec record -- true`).Exits(0)
	u.Acrec("project", "compliance").Exits(0)
	u.Acrec("project", "compliance", "--rev", "HEAD~1").Exits(1)
	u.Acrec("project", "compliance", "--all").Exits(1)
	u.Acrec("replay", "--case", "dirty", "--kind", "run.start", "--format", "json").Says(`"changes":"`)
}

func TestUserRunsTheCommandAsTheCallerOfSudo(t *testing.T) {
	u := rig.Root(t)
	u.Acrec("record", "--user", "--", "id", "-u").Exits(125).Says("only under sudo")
	u.Acrec("record", "--user", "nobody", "--", "id", "-un").Exits(0).Says("nobody\n")
	u.Env = append(u.Env, "SUDO_UID=4321", "SUDO_GID=8765")
	u.Acrec("record", "--user", "--check", "--", "id").Exits(0).Says("uid=4321 gid=8765 groups=8765\n")
}

func TestAFullDiskKeepsTheEvidenceSoFar(t *testing.T) {
	u := rig.Root(t)
	need.Program(t, "unshare")
	u.Env = append(u.Env, "ACREC_STORE="+filepath.Join(u.Work, "disk", "store"))
	u.Write("job", `#!/bin/sh
: >before; until test -e stored; do sleep 0.1; done
cat /dev/zero >disk/filler
for i in $(seq 3000); do : >f$i$$; done; echo finished
`)
	u.Write("script", `mkdir disk; mount -t tmpfs -o size=2m none disk
(until acrec replay --all --path before 2>/dev/null | grep -q create; do sleep 0.1; done; : >stored) &
TMPDIR=$PWD/disk acrec record -- ./job || echo "record $?"
acrec project compliance --policy policy || echo "while full $?"
rm disk/filler; acrec replay last --path before || echo "replay $?"`)
	u.Write("policy", "version: 1\nprivilege: deny\n")
	u.Sh("unshare --mount sh -e script").Exits(0).Says("finished", "no space left", "record 125", "while full 3", "create", "replay 3")
}

func TestReplayFiltersAndDrawsTheTree(t *testing.T) {
	u := rig.New(t)
	u.Write("a\x1b[2J\xfe", "")
	u.Acrec("record", "--", "sh", "-c", "cat a*; (cat missing; true)").Exits(0)
	if got := u.Replay("--path", "*", "--outcome", "failed"); len(got) != 1 || got[0].Errno != "ENOENT" || got[0].Path != u.Path("missing") {
		t.Fatalf("got %+v", got)
	}
	all, last := u.Replay(), u.Replay("--kind", "exec")[2]
	for _, e := range u.Replay("--pid", fmt.Sprint(last.PID), "--from", last.Time) {
		if e.PID != last.PID || e.Seq < last.Seq || all[e.Seq-1].Time != e.Time {
			t.Errorf("got %+v", e)
		}
	}
	if got := u.Replay("--until", "0s"); len(got) != 1 || got[0].Kind != "run.start" {
		t.Errorf("got %+v", got)
	}
	u.Acrec("replay", "--path", "a*").Says(`/a\x1b[2J\xfe`)
	u.Acrec("replay", "--path", "a*", "--format", "json").Says(`/a\u001b[2J\\xfe"`)
	u.Acrec("replay", "--tree").Says("├─ ", "   └─ "+fmt.Sprint(last.PID)+" cat missing  [exit 1]")
	if out := u.Acrec("replay", "--tree", "--path", "missing").Says("[failed ENOENT]"); strings.Contains(out.Stdout, "├─") {
		t.Errorf("a branch with no such event was kept:\n%s", out.Stdout)
	}
	u.Sh(`acrec record -- sh -c "for i in \$(seq 3000); do : >f; done"; (acrec replay --format json; echo "status $?" >&2) | head -n 1`).Says("status 0")
}

func TestDoctorFailsOnlyWhereNothingCanBeRecorded(t *testing.T) {
	u := rig.New(t)
	u.Acrec("doctor").Exits(0).Says("acrec can record here")
	u.Acrec("doctor", "--store", "/usr/acrec", "--format", "json").Exits(1).Says("cannot write to the store")
	if runs := u.Runs(); len(runs) > 0 {
		t.Errorf("it left runs: %+v", runs)
	}
}

func TestAGateCanRequireMachines(t *testing.T) {
	u := rig.New(t)
	u.Acrec("project", "compliance", "--require", "host=web").Exits(3).Says("none is from the machine web")
	u.Sh("ACREC_HOST=web acrec record -- true; ACREC_HOST=web acrec record --label host=db -- true").Exits(0).Says("next: `acrec summary ")
	u.Acrec("project", "compliance", "--require", "host=WEB", "--output", "out.json").Exits(0).Says("PASS: no finding in 2 runs")
	absent := u.Acrec("project", "compliance", "--require", "host=web,db").Exits(3)
	if said := absent.Stdout + absent.Stderr; strings.Count(said, "none is from the machine db") != 1 {
		t.Errorf("it should say once that db is missing:\n%s", said)
	}
}
