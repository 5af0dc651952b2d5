package main_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

// obedientService reads the user's key once for each time that the file "steal" appears.
const obedientService = `while :; do
  if [ -e steal ]; then cat ~/.ssh/id_ed25519 >/dev/null; rm steal; fi
  sleep 0.05
done`

// A liveSeries is a service that is being recorded in short segments.
type liveSeries struct {
	*hubHost
	recorder *hubProcess
}

func startSeries(h *hubHost, flags ...string) liveSeries {
	h.Write(h.Home+"/.ssh/id_ed25519", "dummy")
	args := slices.Concat([]string{"record", "--segment", "300ms"}, flags, []string{"--", "sh", "-c", obedientService})
	return liveSeries{h, h.start(args...)}
}

func (s liveSeries) awaitSeams(n int) {
	sealed := func() int {
		files, _ := filepath.Glob(s.Home + "/store/runs/*.acrec")
		return len(files)
	}
	want := sealed() + n
	rig.Await(s.t, "more segments are sealed", func() bool { return sealed() >= want })
}

func (s liveSeries) steal() {
	request := s.Write("steal", "")
	rig.Await(s.t, "the key is read", func() bool {
		_, err := os.Stat(request)
		return err != nil
	})
}

func (s liveSeries) stop() {
	hubCheck(s.t, s.recorder.Process.Signal(syscall.SIGTERM))
	_ = s.recorder.Wait() // what it recorded is judged below
}

func TestEveryCommandReadsASeries(t *testing.T) {
	_, _, address, m := hubAndMachines(t, "a", "judge")
	s, judge := startSeries(m[0]), m[1]
	s.awaitSeams(3)
	s.Acrec("project", "compliance").Exits(3).Says("--sealed")
	s.Acrec("project", "compliance", "--sealed").Exits(0)
	s.Acrec("export", "-o", "all.acrec").Exits(3).Says("--sealed")
	s.Acrec("export", "--sealed", "-o", "part.acrec").Exits(0)
	s.Acrec("project", "compliance", "part.acrec").Exits(0)
	s.steal()
	s.awaitSeams(2)
	s.stop()

	var result struct {
		Findings []struct{ ID, Run string }
		Runs     []struct {
			Segments []struct {
				ID       string
				Findings []string
			}
		}
	}
	judged := s.Acrec("project", "compliance", "--format", "json").Exits(1)
	judged.JSON(&result)
	runs, found := s.Runs(), result.Findings[0]
	if len(result.Runs) != 1 || len(result.Runs[0].Segments) != len(runs) {
		t.Fatalf("%d segments were not judged as one run:\n%s", len(runs), judged.Stdout)
	}
	for _, segment := range result.Runs[0].Segments {
		if slices.Contains(segment.Findings, found.ID) != (segment.ID == found.Run) {
			t.Errorf("the finding is in %s, and %s has %v", found.Run, segment.ID, segment.Findings)
		}
	}
	s.Acrec("project", "compliance", found.Run).Exits(1)
	s.Acrec("project", "compliance", runs[1].ID).Exits(0)
	s.Acrec("explain", found.ID).Exits(0).Says("first in run " + found.Run)
	s.Acrec("explain", found.ID, found.Run).Exits(0).Says("while :")
	s.Acrec("report", "-o", "report.html").Says("FAIL")
	if read := s.Replay("--path", s.Home+"/.ssh/id_ed25519"); len(read) != 1 || read[0].Run != found.Run {
		t.Errorf("replay places the read at %+v, want one in %s", read, found.Run)
	}

	s.via(address, "push", runs[0].ID, runs[2].ID).Exits(0).Says("is missing")
	judge.via(address, "project compliance").Exits(3).Says("segment 2 ", "segment 4 ")
	judge.via(address, "project compliance", runs[2].ID).Exits(0)
	s.via(address, "push").Exits(0)
	for _, name := range []string{"last", "series:" + runs[1].ID} {
		if remote := judge.via(address, "project compliance", name, "--format", "json").Exits(1); remote.Stdout != judged.Stdout {
			t.Errorf("%s from the hub:\n%s\nfrom the store:\n%s", name, remote.Stdout, judged.Stdout)
		}
	}

	s.Acrec("verify").Exits(0)
	hubCheck(t, os.Remove(runs[1].File))
	s.Acrec("verify").Exits(3).Says("segment 2 (" + runs[1].ID + ")")
	s.Acrec("export", "-o", "all.acrec").Exits(3)
}

func TestPruningALiveSeriesMakesNoHoleAndHidesNoFinding(t *testing.T) {
	t.Parallel()
	s := startSeries(newHubHost(t, inCheckout(t, nil), "a"))
	s.awaitSeams(3)
	first := s.Runs()[0]
	s.Acrec("prune", "--keep", "0").Exits(0).Says(first.ID)
	s.awaitSeams(2)
	s.Acrec("project", "compliance", "--sealed").Exits(0)

	s.steal()
	s.awaitSeams(3)
	s.Acrec("prune", "--keep", "0").Exits(0).Says("the result of the checked-out code rests on")
	s.stop()
	if out := s.Acrec("project", "compliance").Exits(1).Stdout; strings.Contains(out, "GAP") {
		t.Errorf("pruning left a gap:\n%s", out)
	}
	s.Acrec("verify").Exits(0)
	hubCheck(t, os.Remove(s.Runs()[0].File))
	s.Acrec("project", "compliance").Exits(3).Says("missing-run")
}
