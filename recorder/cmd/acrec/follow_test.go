package main_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

// followRig makes a machine with three forbidden files, and two pipes at which a command waits for the test.
func followRig(t *testing.T) *hubHost {
	t.Parallel()
	return furnishForFollowing(newHubHost(t, rig.New(t), "a"))
}

func furnishForFollowing(h *hubHost) *hubHost {
	h.Write("acrec.policy.yaml", "version: 1\nfiles: {read: {deny: ['secret*']}}\n")
	h.Sh("mkfifo gate exit; touch secret1 secret2 secret3").Exits(0)
	return h
}

// follow starts a follower of all runs, and waits until it can miss none.
func (h *hubHost) follow(args ...string) *hubProcess {
	p := h.start(append(args, "--follow")...)
	p.await("following the runs")
	return p
}

func (p *hubProcess) stop(code int) {
	p.t.Helper()
	hubCheck(p.t, p.Process.Signal(syscall.SIGTERM))
	p.exits(code)
}

type followedNotice struct{ Type, ID, Kind, Run string }

// standing lists the findings and gaps that a follower's JSON has told and not withdrawn.
func standing(t *testing.T, output string) (all []followedNotice) {
	for line := range strings.Lines(output) {
		var n followedNotice
		if json.Unmarshal([]byte(line), &n) != nil {
			continue // it is from stderr
		}
		withdrawn := n.Type == "withdrawn"
		n.Type = ""
		if at := slices.Index(all, n); withdrawn != (at >= 0) {
			t.Fatalf("a notice is told twice, or withdrawn untold:\n%s", output)
		} else if withdrawn {
			all = slices.Delete(all, at, at+1)
		} else {
			all = append(all, n)
		}
	}
	return all
}

// sameAsAfterwards requires a follower's output to agree with the JSON of judging the same runs.
func sameAsAfterwards(t *testing.T, output string, afterwards rig.Result) {
	t.Helper()
	var result struct{ Findings, Gaps []followedNotice }
	afterwards.JSON(&result)
	got, want := standing(t, output), slices.Concat(result.Findings, result.Gaps)
	missing := slices.ContainsFunc(want, func(n followedNotice) bool { return !slices.Contains(got, n) })
	if missing || len(got) != len(want) || len(want) == 0 {
		t.Errorf("live gives %v, and afterwards %v\n%s", got, want, output)
	}
}

var followJSON = []string{"project", "compliance", "--format", "json"}

func TestFollowingAStoreAgreesWithAfterwards(t *testing.T) {
	h := followRig(t)
	all := h.follow(followJSON...) // there is no store yet
	h.acrec("record", "--", "cat", "secret1").Exits(0)
	all.await(`"target":"\S+/secret1"`)
	h.acrec("record", "--", "sh", "-c", "kill -9 $$; true")
	all.await(`"cut-short"`)

	killed := h.start("record", "--survivors", "kill", "--", "cat", "secret2", "gate")
	all.await(`"target":"\S+/secret2"`)
	named := h.start("project", "compliance", "--follow", "last")
	named.await(`^\S+ \S+ a \w{12} finding .*secret2`)
	killed.kill()
	named.exits(1)
	named.await(`gap \(interrupted\)`)
	all.await(`"interrupted"`)

	stranger := furnishForFollowing(newHubHost(t, rig.New(t), "b"))
	stranger.acrec("record", "--", "true").Exits(0)
	stranger.Sh("cp $ACREC_STORE/runs/* copy; mv copy " + h.Home + "/store/runs/$(ls $ACREC_STORE/runs)").Exits(0)
	all.await(`"untrusted"`)
	all.stop(1)
	sameAsAfterwards(t, all.output(), h.acrec(followJSON...))
}

func TestFollowingANamedRunEndsWithItsStatus(t *testing.T) {
	h := followRig(t)
	record := h.start("record", "--", "sh", "-c", "cat gate; cat 'x\x1b[2J'; true")
	rig.Await(t, "the run is live", func() bool { return strings.Contains(h.acrec("runs").Stdout, "live") })
	stopped, replay := h.start("replay", "--follow", "last"), h.start("replay", "--follow", "last")
	judge := h.start("project", "compliance", "--follow", "last")
	stopped.await("cat gate")
	stopped.stop(3)
	h.Sh("echo > gate")
	record.exits(0)
	judge.exits(0)
	replay.exits(0)
	if strings.Contains(replay.output(), "\x1b") {
		t.Errorf("recorded text reached the terminal: %q", replay.output())
	}
	h.Sh("acrec replay --format json > sealed && acrec replay --follow last --format json | cmp - sealed").Exits(0)

	file, _ := filepath.Glob(h.Home + "/store/runs/*")
	h.acrec("replay", "--follow", "--store", "other", file[0]).Exits(2).Says("not files")
	h.acrec("project", "compliance", "--follow", "--format", "sarif").Exits(2).Says("table or json")
	h.acrec("project", "compliance", "--notify", "http://127.0.0.1:1").Exits(2).Says("need --follow")
	h.Sh("chmod u+w " + file[0] + "; truncate -s -9 " + file[0])
	h.acrec("project", "compliance", "--follow", "last").Exits(3).Says("gap (damaged)")
}

func TestARestartedFollowerLosesAndRepeatsNothing(t *testing.T) {
	h := followRig(t)
	h.acrec("record", "--", "cat", "secret3").Exits(0) // it is past
	replayArgs := []string{"replay", "--format", "json"}
	judge, replay := h.follow(followJSON...), h.follow(replayArgs...)
	record := h.start("record", "--segment", "1s", "--", "sh", "-c", "cat secret1 gate; cat secret1 secret2 exit")
	judge.await(`/secret1"`)
	replay.await(`"number":2`)
	judge.stop(1)
	replay.stop(0)
	told, shown := judge.output(), replay.output()

	h.Sh("echo > gate")
	judge, replay = h.follow(followJSON...), h.follow(replayArgs...)
	judge.await(`"target":"\S+/secret2"`)
	h.Sh("echo > exit")
	record.exits(0)
	sealed := h.acrec("replay", "last", "--format", "json").Exits(0).Stdout
	sameAsAfterwards(t, told+judge.output(), h.acrec(append(followJSON, "last")...))
	lastLine := sealed[strings.LastIndex(sealed[:len(sealed)-1], "\n")+1:]
	rig.Await(t, "the replay has ended", func() bool { return strings.HasSuffix(replay.output(), lastLine) })
	lines := slices.DeleteFunc(strings.SplitAfter(shown+replay.output(), "\n"), func(line string) bool { return strings.HasPrefix(line, "acrec: ") })
	if got, want := len(lines)-1, strings.Count(sealed, "\n"); got != want {
		t.Errorf("%d events were shown, and %d sealed:\n%s\n%s", got, want, strings.Join(lines, ""), sealed)
	}

	judge.kill()
	h.acrec("record", "--", "cat", "secret3").Exits(0)
	h.follow(followJSON...).await(`"target":"\S+/secret3"`)
}

func TestAFollowerSendsAgainWhatWasNotDelivered(t *testing.T) {
	h := followRig(t)
	var accepts atomic.Bool
	bodies := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !accepts.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
		bodies <- string(body)
	}))
	defer hook.Close()
	args := []string{"project", "compliance", "--notify", hook.URL}
	first := h.follow(args...)
	h.acrec("record", "--", "cat", "secret1").Exits(0)
	refused := <-bodies
	first.stop(1)
	first.await("not delivered")

	accepts.Store(true)
	second := h.follow(args...)
	if again := <-bodies; again != refused {
		t.Errorf("sent %s\nand then %s", refused, again)
	}
	h.acrec("record", "--", "cat", "secret2").Exits(0)
	if next := <-bodies; !strings.Contains(next, "secret2") {
		t.Errorf("sent %s, want the new finding", next)
	}
	second.stop(1)
	h.follow(args...).stop(0)
	if len(bodies) > 0 {
		t.Errorf("sent again: %s", <-bodies)
	}
}

// followedServer logs each file that it reads, apart from the last.
const followedServer = `log() { echo "{\"time\":\"$began\",\"action\":\"read\",\"target\":\"$PWD/$1\",\"outcome\":\"ok\"}" >> audit.log; }
began=$(date -u +%FT%T.%NZ); : < data/a; log data/a; read x < gate; : < data/b; read x < exit`

func TestFollowingAHubOutlastsItsRestart(t *testing.T) {
	admin, server, address, m := hubAndMachines(t, "a", "watcher")
	a, watcher := furnishForFollowing(m[0]), m[1]
	a.Sh("mkdir data; touch data/a data/b audit.log")
	a.Write("acrec.yaml", "audit: {window: 1s}\n")
	for _, h := range m {
		h.Write("acrec.policy.yaml", "version: 1\naudit: {require: ['data/**']}\n")
	}
	viaHub, viaStore := watcher.follow(hubArgs(address, "project compliance", "--format", "json")...), a.follow(followJSON...)
	replay := watcher.follow(hubArgs(address, "replay")...)
	record := a.start(hubArgs(address, "record", "--survivors", "kill", "--audit-log", "jsonl:audit.log", "--", "sh", "-c", followedServer)...)
	replay.await(`read +\S+/data/a\n`)

	server.kill()
	a.Sh("echo > gate")
	viaStore.await(`"rule":"unlogged".*/data/b"`)
	admin.serve(strings.TrimPrefix(address, "nats://"))
	viaHub.await(`"rule":"unlogged".*/data/b"`) // the run is live, so only marks can have said that the window passed
	a.Sh("echo > exit")
	record.exits(0)
	watcher.via(address, "project compliance", "--follow", "last").Exits(1)
	for _, p := range []*hubProcess{viaHub, viaStore} {
		sameAsAfterwards(t, p.output(), watcher.via(address, "project compliance", "--format", "json"))
		if strings.Contains(p.output(), "withdrawn") {
			t.Errorf("there was a false alarm:\n%s", p.output())
		}
	}
	if _, err := os.Stat(watcher.Home + "/store"); err == nil {
		t.Error("following a hub made a store")
	}
}

func TestAStalledRecorderIsNotTakenForSilence(t *testing.T) {
	t.Parallel()
	rig.NeedEBPF(t) // under ptrace the program stops with its recorder
	h := furnishForFollowing(newHubHost(t, rig.Root(t), "a"))
	h.Sh("mkdir data; touch data/a data/b audit.log")
	h.Write("acrec.yaml", "audit: {window: 1s}\n")
	h.Write("acrec.policy.yaml", "version: 1\naudit: {require: ['data/**']}\n")
	judge := h.follow(followJSON...)
	stalls := strings.Replace(followedServer, "log data/a; read x < gate", "sleep 0.3; kill -STOP $PPID; log data/a; sleep 1.5; kill -CONT $PPID", 1)
	record := h.start("record", "--monitor", "ebpf", "--survivors", "kill", "--audit-log", "jsonl:audit.log", "--", "sh", "-c", stalls)
	judge.await(`"rule":"unlogged".*/data/b"`)
	h.Sh("echo > exit")
	record.exits(0)
	if strings.Contains(judge.output(), `/data/a",`) {
		t.Errorf("there was a false alarm:\n%s", judge.output())
	}
}

func TestFollowingASeriesWithALogThroughAHub(t *testing.T) {
	_, _, address, m := hubAndMachines(t, "a", "watcher")
	a, watcher := m[0], m[1]
	a.Sh("mkdir data; touch data/a data/b audit.log")
	a.Write("acrec.yaml", "audit: {window: 1s}\n")
	for _, h := range m {
		h.Write("acrec.policy.yaml", "version: 1\naudit: {require: ['data/**']}\n")
	}
	judge := watcher.follow(hubArgs(address, "project compliance", "--format", "json")...)
	s := startSegmentedShell(a, "--hub", address, "--creds", "creds", "--audit-log", "jsonl:audit.log")
	s.do(`exec 3>>audit.log; began=$(date -u +%FT%T.%NZ); : <data/a`)
	s.do(`echo "{\"time\":\"$began\",\"action\":\"read\",\"target\":\"$PWD/data/a\",\"outcome\":\"ok\"}" >&3; : <data/b`)
	judge.await(`"rule":"unlogged".*/data/b"`)
	s.end(0)
	named := watcher.via(address, "project compliance", "--follow", "--format", "json", "last").Exits(1)
	afterwards := watcher.via(address, "project compliance", "--format", "json").Exits(1)
	sameAsAfterwards(t, named.Stdout, afterwards)
	rig.Await(t, "only one notice stands", func() bool { return len(standing(t, judge.output())) == 1 })
	sameAsAfterwards(t, judge.output(), afterwards)
	watcher.via(address, "project claims", "last").Exits(0).Says("data/a  [ok, confirmed]", "1 claim")
	watcher.via(address, "project flows", "last").Exits(0)
}
