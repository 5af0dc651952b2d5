package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/export"
	"github.com/acrec/acrec/guard/token"
)

var testKey = token.NewKey()

func getKey() (token.Key, error) { return testKey, nil }

// beginRun starts a run and stores n opens, each in a frame of its own.
func beginRun(t *testing.T, s *Store, n int) *Live {
	t.Helper()
	live, err := s.Begin(event.RunStart{ID: archive.NewID(), Host: "h", Case: "c", Time: 1}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := range n {
		live.Publish(&event.Event{Source: event.SourceKernel, Kind: event.KindFile, Path: fmt.Sprint("/", i)})
		if err := live.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	return live
}

// abandon leaves a run as the death of its recorder would.
func abandon(live *Live) {
	_ = live.publisher.Close()
	live.run.stream.Close()
	live.run.folder.unlock()
}

func loadRun(t *testing.T, s *Store, id string) (run event.Run, opens int, gaps []event.GapKind) {
	t.Helper()
	entries, err := s.List(id, token.TrustAny)
	if err != nil || len(entries) != 1 {
		t.Fatalf("%d entries, %v", len(entries), err)
	}
	run = entries[0].Load()
	for e := range run.Events {
		if e.Kind == event.KindFile {
			opens++
		} else if e.Gap != nil {
			gaps = append(gaps, e.Gap.Kind)
		}
	}
	return run, opens, gaps
}

func TestARunIsReadableWhileLiveAndWholeOnceSealed(t *testing.T) {
	s := At(t.TempDir())
	live := beginRun(t, s, 3)
	if ids, err := s.Recover(getKey); ids != nil || err != nil {
		t.Fatalf("a live run was recovered: %v, %v", ids, err)
	}
	if run, opens, gaps := loadRun(t, s, ""); run.State != event.Live || run.Start.Case != "c" || opens != 3 || !slices.Equal(gaps, []event.GapKind{event.GapLive}) {
		t.Errorf("state %s, %d opens, gaps %v", run.State, opens, gaps)
	}
	if _, err := live.Seal(testKey, event.RunEnd{}); err != nil {
		t.Fatal(err)
	}
	if run, opens, gaps := loadRun(t, s, ""); run.State != event.Sealed || opens != 3 || gaps != nil {
		t.Errorf("state %s, %d opens, gaps %v", run.State, opens, gaps)
	}
	if left, _ := os.ReadDir(s.liveDir()); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAnAbandonedRunIsSealedOnceAsInterrupted(t *testing.T) {
	s := At(t.TempDir())
	abandon(beginRun(t, s, 5))
	if run, opens, _ := loadRun(t, s, ""); run.State != event.Interrupted || opens != 5 {
		t.Errorf("before recovery: state %s, %d opens", run.State, opens)
	}
	recovered := make(chan []string, 4)
	var all sync.WaitGroup
	for range cap(recovered) {
		all.Go(func() {
			ids, _ := s.Recover(getKey)
			recovered <- ids
		})
	}
	all.Wait()
	if ids := slices.Concat(<-recovered, <-recovered, <-recovered, <-recovered); len(ids) != 1 {
		t.Errorf("recovered %v", ids)
	}
	if run, opens, gaps := loadRun(t, s, ""); run.Signer == "" || opens != 5 || !slices.Equal(gaps, []event.GapKind{event.GapInterrupted}) {
		t.Errorf("signer %q, %d opens, gaps %v", run.Signer, opens, gaps)
	}
}

func TestADamagedStreamNeitherHangsNorHidesOtherRuns(t *testing.T) {
	s := At(t.TempDir())
	good := beginRun(t, s, 1)
	if _, err := good.Seal(testKey, event.RunEnd{}); err != nil {
		t.Fatal(err)
	}
	// The first bytes of a block are a message's length and number.
	for _, at := range []int{0, 2, 3, 4, 7, 10, 11, 20, 60, 300} {
		live := beginRun(t, s, 5)
		abandon(live)
		streamDir := filepath.Join(live.run.folder.path, streamFolder, "jetstream", "$G", "streams", "RUN", "msgs")
		os.Remove(filepath.Join(streamDir, "index.db")) // only a clean shutdown leaves one
		block, err := os.ReadFile(filepath.Join(streamDir, "1.blk"))
		if err != nil {
			t.Fatal(err)
		}
		block[at] ^= 0x40
		if err := os.WriteFile(filepath.Join(streamDir, "1.blk"), block, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Recover(getKey); err != nil {
			t.Fatalf("byte %d: %v", at, err)
		}
		if run, _, gaps := loadRun(t, s, live.run.start.ID); run.Start.Case != "c" || !slices.Contains(gaps, event.GapInterrupted) {
			t.Errorf("byte %d: case %q, gaps %v", at, run.Start.Case, gaps)
		}
	}
	if run, _, gaps := loadRun(t, s, good.run.start.ID); run.State != event.Sealed || gaps != nil {
		t.Errorf("state %s, gaps %v", run.State, gaps)
	}
}

func TestAnImportIsIncompleteUntilAWholeCopyComes(t *testing.T) {
	var runs []*archive.File
	for range 3 {
		path, err := beginRun(t, At(t.TempDir()), 1).Seal(testKey, event.RunEnd{})
		check(t, err)
		runs = append(runs, archive.Open(path))
	}
	var one, two, others bytes.Buffer
	_, err := runs[0].WriteTo(&one)
	check(t, errors.Join(err, export.Write(&two, runs[:2]), export.Write(&others, []*archive.File{runs[0], runs[2]})))
	type file struct {
		name string
		data []byte
	}
	cutRun, cutExport := file{"a", one.Bytes()[:one.Len()-1]}, file{"a", two.Bytes()[:two.Len()-1]}
	for name, test := range map[string]struct {
		imports         []file
		sealed, damaged int
	}{
		"twice":                               {[]file{{"a", two.Bytes()}, {"a", two.Bytes()}}, 2, 0},
		"a cut export":                        {[]file{cutExport}, 1, 1},
		"then a whole copy":                   {[]file{cutExport, {"b", two.Bytes()}}, 2, 0},
		"then another under its name":         {[]file{cutExport, {"a", others.Bytes()}}, 2, 1},
		"a cut run":                           {[]file{cutRun}, 0, 1},
		"then an export that holds it":        {[]file{cutRun, {"b", two.Bytes()}}, 2, 0},
		"an empty file, and another":          {[]file{{"a", nil}, {"b", two.Bytes()}}, 2, 1},
		"an empty file that is fetched again": {[]file{{"a", nil}, {"a", two.Bytes()}}, 2, 0},
	} {
		s, dir := At(t.TempDir()), t.TempDir()
		for _, f := range test.imports {
			check(t, os.WriteFile(filepath.Join(dir, f.name), f.data, 0o600))
			_, err := s.Import(filepath.Join(dir, f.name))
			check(t, err)
		}
		entries, err := s.List("", token.TrustAny)
		states := map[event.State]int{}
		for _, e := range entries {
			states[e.Load().State]++
		}
		if err != nil || states[event.Sealed] != test.sealed || states[event.Damaged] != test.damaged {
			t.Errorf("%s: got %v, %v", name, states, err)
		}
	}
}

func TestRecoveryNamesARunFromItsStreamIfItMust(t *testing.T) {
	s := At(t.TempDir())
	live := beginRun(t, s, 2)
	abandon(live)
	check(t, os.Truncate(filepath.Join(live.run.folder.path, startFile), 20))
	_, err := s.Recover(getKey)
	check(t, err)
	if run, opens, _ := loadRun(t, s, ""); run.Start.Case != "c" || run.Start.ID != live.run.start.ID || opens != 2 {
		t.Errorf("%d opens of %+v", opens, run.Start)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheEndComesLastEvenIfTheClockWasSetBack(t *testing.T) {
	s := At(t.TempDir())
	live := beginRun(t, s, 0)
	for _, at := range []event.Time{1 << 62, 5} {
		live.Publish(&event.Event{Time: at, Source: event.SourceKernel, Kind: event.KindFork})
	}
	if _, err := live.Seal(testKey, event.RunEnd{}); err != nil {
		t.Fatal(err)
	}
	run, _, _ := loadRun(t, s, "")
	var kinds []event.Kind
	for e := range run.Events {
		kinds = append(kinds, e.Kind)
	}
	if want := []event.Kind{event.KindRunStart, event.KindFork, event.KindFork, event.KindRunEnd}; !slices.Equal(kinds, want) {
		t.Errorf("got %v", kinds)
	}
}
