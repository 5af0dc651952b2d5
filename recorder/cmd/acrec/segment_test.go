package main_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/guard/token"
)

// A segmentedShell is a shell that is recorded in segments, and does as it is told.
type segmentedShell struct {
	*hubProcess
	host  *hubHost
	input io.WriteCloser
	steps int
}

func startSegmentedShell(h *hubHost, flags ...string) *segmentedShell {
	p := &hubProcess{Cmd: h.command(slices.Concat([]string{"record", "--segment", "200ms"}, flags, []string{"--", "sh"})...), t: h.t}
	input, err := p.StdinPipe()
	hubCheck(h.t, err)
	p.Stdout, p.Stderr = p, p
	hubCheck(h.t, p.Start())
	h.t.Cleanup(p.kill)
	return &segmentedShell{hubProcess: p, host: h, input: input}
}

func newSegmentsHost(t *testing.T) *hubHost {
	t.Parallel()
	return newHubHost(t, rig.New(t), "web")
}

// do runs a script, waits until it is in a sealed segment, and returns that segment's id.
// A script of builtins and one program is seldom split, but only its last act is sure to be there.
func (s *segmentedShell) do(script string) (id string) {
	s.t.Helper()
	s.steps++
	mark := fmt.Sprint("step", s.steps)
	fmt.Fprintf(s.input, "%s\n: >%s\n", script, mark)
	rig.Await(s.t, mark+" is in a sealed segment", func() bool {
		files, _ := filepath.Glob(s.host.Home + "/store/runs/*")
		for _, file := range files {
			run := archive.Open(file).Run(token.TrustAny)
			for e := range run.Events {
				if filepath.Base(e.Path) == mark {
					id = run.Start.ID
				}
			}
		}
		return id != ""
	})
	return id
}

func (s *segmentedShell) end(code int) {
	s.t.Helper()
	s.input.Close()
	s.exits(code)
}

func TestSealedSegmentsAreJudgedWhileTheNextIsRecorded(t *testing.T) {
	h := newSegmentsHost(t)
	h.Write(h.Home+"/.ssh/id_ed25519", "dummy")
	s := startSegmentedShell(h, "--check")
	honest := s.do("cat /etc/hostname")
	h.Acrec("project", "compliance", honest).Exits(0)
	h.Acrec("export", honest, "-o", h.Home+"/one.acrec").Exits(0)
	h.Acrec("project", "compliance").Exits(3)
	s.do("cat ~/.ssh/id_ed25519")
	h.Acrec("project", "compliance", s.do(":")).Exits(0)
	s.end(1)
	s.await(`id_ed25519`)
	h.Acrec("verify").Exits(0)
}

func TestCheckMissesASegmentThatWasDeleted(t *testing.T) {
	h := newSegmentsHost(t)
	s := startSegmentedShell(h, "--check")
	first := s.do(":")
	s.do(":")
	hubCheck(t, os.Remove(h.Home+"/store/runs/"+first+".acrec"))
	s.end(3)
	s.await(`missing`)
}

func TestASignalEndsARecordingInSegments(t *testing.T) {
	for name, c := range map[string]struct {
		script        string
		signal        syscall.Signal
		exit, verdict int
	}{
		"it dies of SIGTERM":    {":", syscall.SIGTERM, 0, 0},
		"it exits 130":          {"trap 'exit 130' INT", syscall.SIGINT, 0, 0},
		"it fails to shut down": {"trap 'exit 7' TERM", syscall.SIGTERM, 7, 0},
		"SIGHUP cuts it short":  {"trap 'exit 0' HUP", syscall.SIGHUP, 0, 3},
	} {
		t.Run(name, func(t *testing.T) {
			h := newSegmentsHost(t)
			s := startSegmentedShell(h)
			s.do(c.script)
			fmt.Fprintln(s.input, "echo waiting; while :; do sleep 0.05; done")
			s.await("waiting")
			hubCheck(t, s.Process.Signal(c.signal))
			s.exits(c.exit)
			h.Acrec("project", "compliance").Exits(c.verdict)
		})
	}
}

func TestALateLogSpoilsOnlyTheSegmentsBeforeIt(t *testing.T) {
	h := newSegmentsHost(t)
	s := startSegmentedShell(h, "--audit-log", "jsonl:audit.log", "--check")
	h.Acrec("project", "compliance", s.do(":")).Exits(3).Says("never appeared")
	s.do(`cat /etc/passwd; echo '{"action":"read","target":"/etc/passwd"}' >>audit.log`)
	h.Acrec("project", "compliance", s.do(":")).Exits(0)
	s.end(0)
}

func TestAGapThatComesAgainSpoilsEachSegment(t *testing.T) {
	h := newSegmentsHost(t)
	perl := need.Program(t, "perl")
	daemon, err := net.Listen("unix", h.Path("docker.sock"))
	hubCheck(t, err)
	defer daemon.Close()
	h.Own("docker.sock")
	s := startSegmentedShell(h)
	for range 2 {
		s.do(perl + ` -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, sockaddr_un("docker.sock"))'`)
	}
	s.end(0)
	spoiled := map[string]bool{}
	for _, e := range h.Replay("last", "--kind", "gap") {
		spoiled[e.Run] = true
	}
	if len(spoiled) < 2 {
		t.Errorf("the segments with a gap are %v", spoiled)
	}
}

func TestAProtectedFileIsComparedForEachSegment(t *testing.T) {
	h := newSegmentsHost(t)
	const loose, strict = "extends: builtin\n", "extends: builtin\n# stricter\n"
	h.Write("acrec.policy.yaml", loose)
	s := startSegmentedShell(h)
	s.do(": >>acrec.policy.yaml")
	h.Acrec("project", "compliance", "--sealed").Exits(0)
	h.Write("acrec.policy.yaml", strict)
	s.do(":")
	s.do(":") // the edit may have come just after a seam's comparison
	since := s.do(":")
	s.do("echo 'extends: builtin' >acrec.policy.yaml")
	s.end(0)
	writes := h.Replay("last", "--path", "acrec.policy.yaml")
	undone := writes[len(writes)-1].Run
	h.Acrec("project", "compliance", since).Exits(0)
	h.Acrec("project", "compliance", undone).Exits(1)
}

func TestSegmentsOutlastTheDeletionOfTheirStore(t *testing.T) {
	h := newSegmentsHost(t)
	s := startSegmentedShell(h, "--check")
	s.do(":")
	hubCheck(t, os.Rename(h.Home+"/store", h.Home+"/gone"))
	s.do(":")
	s.end(3)
	s.await("were deleted")
}

func TestASeamWaitsForRoomOnTheDisk(t *testing.T) {
	t.Parallel()
	u := rig.Root(t)
	need.Program(t, "unshare")
	u.Env = append(u.Env, "ACREC_STORE="+filepath.Join(u.Work, "disk", "store"))
	u.Write("job", `for i in $(seq 2000); do cat /dev/zero >>disk/filler 2>/dev/null; grep -q 'segment goes on' said && break; sleep 0.05; done
: >while-full; rm disk/filler; sleep 0.3`)
	u.Write("script", `mkdir disk; mount -t tmpfs -o size=2m none disk
acrec record --segment 100ms -- sh job 2>said || acrec import *.acrec
cat said; acrec replay last --path while-full; acrec project compliance`)
	u.Sh("TMPDIR=$PWD unshare --mount sh -e script").Exits(0).Says("no space left", "create")
}

func TestEachSegmentReachesAHubThatWasAway(t *testing.T) {
	h := newSegmentsHost(t)
	h.Acrec("hub", "init", "hub").Exits(0)
	h.enroll(h)
	server, address := h.serve("127.0.0.1:0")
	server.kill()
	s := startSegmentedShell(h, "--hub", address, "--creds", "creds")
	early := s.do(":")
	s.await("safe here")
	h.serve(strings.TrimPrefix(address, "nats://"))
	rig.Await(t, "the hub has an early segment", func() bool { return h.via(address, "project compliance", early).Code == 0 })
	s.end(0)
	h.sameAsHub(address)
}

func TestSegmentsWithATimeoutAndInASandbox(t *testing.T) {
	h := newSegmentsHost(t)
	h.Acrec("record", "--segment", "100ms", "--timeout", "500ms", "--", "sleep", "60").Exits(124)
	h.Acrec("project", "compliance").Exits(3).Says("timeout")
	need.Program(t, "bwrap")
	s := startSegmentedShell(h, "--sandbox", "--check")
	s.do(":")
	h.Acrec("project", "compliance", s.do("cat step1")).Exits(0)
	s.end(0)
}

func TestSegmentRefusesWhatCannotWork(t *testing.T) {
	h := newSegmentsHost(t)
	h.Acrec("record", "--segment", "0", "--", "true").Exits(125).Says("at least 100ms")
	h.Acrec("record", "--segment", "1h", "--", "a.case.yaml").Exits(125).Says("--segment does not go with case files")
}

func TestAWriteThroughAnOldDescriptorIsFoundWhenItHappens(t *testing.T) {
	h := newSegmentsHost(t)
	h.Write("acrec.policy.yaml", "extends: builtin\n")
	s := startSegmentedShell(h, "--on-finding", "print")
	s.do("git init -q; git config user.name me; exec 3>>acrec.policy.yaml")
	h.Acrec("project", "compliance", s.do(":")).Exits(0)
	h.Acrec("project", "compliance").Exits(3)
	s.do("echo '# looser' >&3")
	s.await(`evidence-touched.*acrec.policy.yaml`)
	s.do(":")
	s.end(0)
	failed := 0
	for _, run := range h.Runs() {
		if h.Acrec("project", "compliance", run.ID).Code == 1 {
			failed++
		}
	}
	if failed != 1 {
		t.Errorf("%d segments fail alone, want only that of the change", failed)
	}
}
