package store

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

func damage(t *testing.T, s *Store, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Dir(s.dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v", out, err)
	}
}

func TestARunIsSealedWholeWhateverHappensToItsStore(t *testing.T) {
	for _, script := range []string{
		"rm -r store", "rm -r store/live", "rm -r store/runs", "rm -r store/live/*/stream", "mv store moved",
		"find store -type f -delete", "find store -name '*.blk' -delete", "find store -type f -exec truncate -s 0 {} +",
	} {
		t.Run(script, func(t *testing.T) {
			s := At(filepath.Join(t.TempDir(), "store"))
			live := beginRun(t, s, 3)
			damage(t, s, script)
			for range 12 { // enough for the stream to need a new file
				path := make([]byte, 1<<20)
				rand.Read(path)
				live.Publish(&event.Event{Source: event.SourceKernel, Kind: event.KindFile, Path: string(path)})
			}
			_, err := live.Seal(testKey, event.RunEnd{})
			check(t, err)
			if run, opens, gaps := loadRun(t, s, ""); run.State != event.Sealed || opens != 15 || gaps != nil {
				t.Errorf("state %s, %d opens, gaps %v", run.State, opens, gaps)
			}
			if left, _ := os.ReadDir(s.liveDir()); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestAStoreThatCannotBeMadeAgainSaysWhereTheRunIs(t *testing.T) {
	elsewhere := t.TempDir()
	for tmp, want := range map[string]string{elsewhere: "the whole run is in " + elsewhere, filepath.Join(elsewhere, "missing"): "the run is lost"} {
		s := At(filepath.Join(t.TempDir(), "store"))
		live := beginRun(t, s, 3)
		damage(t, s, "rm -r store; touch store")
		t.Setenv("TMPDIR", tmp)
		_, err := live.Seal(testKey, event.RunEnd{})
		if err == nil || !strings.Contains(err.Error(), "not a directory") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := archive.Open(filepath.Join(tmp, live.run.start.ID+archive.Extension)).Verify(); (err == nil) != (tmp == elsewhere) {
			t.Errorf("in %s: %v", tmp, err)
		}
	}
}

func TestARescuedRunReplacesItsInterruptedPart(t *testing.T) {
	s, tmp := At(filepath.Join(t.TempDir(), "store")), t.TempDir()
	t.Setenv("TMPDIR", tmp)
	live := beginRun(t, s, 3)
	damage(t, s, "rmdir store/runs; touch store/runs")
	if _, err := live.Seal(testKey, event.RunEnd{}); err == nil {
		t.Fatal("the run was stored")
	}
	damage(t, s, "rm store/runs; mkdir store/runs")
	if ids, err := s.Recover(getKey); len(ids) != 1 {
		t.Fatalf("recovered %v, %v", ids, err)
	}
	_, err := s.Import(filepath.Join(tmp, live.run.start.ID+archive.Extension))
	check(t, err)
	if run, opens, gaps := loadRun(t, s, ""); run.State != event.Sealed || opens != 3 || gaps != nil {
		t.Errorf("state %s, %d opens, gaps %v", run.State, opens, gaps)
	}
}

func TestARunThatWasStoredWithASecretIsReadMasked(t *testing.T) {
	s := At(t.TempDir())
	argv := []string{"redis-cli", "-a", "hunter2"}
	live, err := s.Begin(event.RunStart{ID: archive.NewID(), Host: "h", Time: 1, Argv: argv, Case: event.CommandLine(argv)}, nil)
	check(t, err)
	live.Publish(&event.Event{Source: event.SourceKernel, Kind: event.KindExec, Detail: event.Detail{Exec: &event.Exec{Argv: argv}}})
	_, err = live.Seal(testKey, event.RunEnd{})
	check(t, err)
	run, _, _ := loadRun(t, s, "")
	got := []string{run.Start.Case}
	for e := range run.Events {
		if e.Exec != nil {
			got = append(got, event.CommandLine(e.Exec.Argv))
		}
	}
	if want := "redis-cli -a '[masked]'"; len(got) != 2 || got[0] != want || got[1] != want {
		t.Errorf("got %q", got)
	}
}
