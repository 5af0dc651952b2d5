package hub

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
)

func TestARunComesBackAsItWent(t *testing.T) {
	a := newHub(t, ServeOptions{}).enroll("a.example.com")
	for id, sizes := range map[string][]int{
		"empty": nil, "many": slices.Repeat([]int{9000}, 400), "huge": {10, 20 << 20, 10},
	} {
		r := newRun(a.name, id, sizes...)
		if got := a.mustPush(r); got != (Pushed{New: true, Frames: uint64(len(r.frames))}) {
			t.Errorf("the first push of %s did %+v", id, got)
		}
		if got := a.mustPush(r); got != (Pushed{}) {
			t.Errorf("the second push of %s did %+v", id, got)
		}
		a.has(r)
	}
	runs := a.runs()
	if len(runs) != 3 || slices.ContainsFunc(runs, func(r event.Run) bool { return r.State != event.Sealed || !r.Trusted || gapsOf(r) != nil }) {
		t.Errorf("got %+v, want three sealed, trusted runs", runs)
	}
}

func TestALongCommandLineFits(t *testing.T) {
	a := newHub(t, ServeOptions{}).enroll("a")
	r := newRunFrom(func(s *event.RunStart) { s.Host, s.Argv = "a", []string{strings.Repeat("x", 2<<20)} })
	a.mustPush(r)
	a.has(r)
}

func TestAPushGoesOnWhereItStopped(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, r := h.enroll("a"), newRun("a", "1", 10, 10, 10, 10)
	check(t, a.send(r.append(t, 0, 2), r.append(t, 0, 2), r.append(t, 1, 3))) // repeats and overlaps, as after a lost reply
	if run := a.runs()[0]; run.State != event.Live || run.Count != 3 || !slices.Equal(gapsOf(run), []event.GapKind{event.GapLive}) {
		t.Errorf("half a run reads as %+v with the gaps %v", run, gapsOf(run))
	}
	h.stop()
	h.start(ServeOptions{})
	if got := a.mustPush(r); got.Frames != 2 {
		t.Errorf("sent %d frames, want the last 2", got.Frames)
	}
	a.has(r)
}

func TestManyPushAtOnce(t *testing.T) {
	h := newHub(t, ServeOptions{})
	var pushes sync.WaitGroup
	var machines []machine
	var runs []testRun
	for i := range 10 {
		m := h.enroll(fmt.Sprint("m", i))
		r := newRun(m.name, "same", slices.Repeat([]int{200 << 10}, 8)...)
		machines, runs = append(machines, m), append(runs, r)
		for range 3 { // the same run, too, from several processes
			client, file := m.dial(), r.file(t, m.Key)
			pushes.Go(func() {
				if _, err := client.Push(t.Context(), file, nil); err != nil {
					t.Error(err)
				}
			})
		}
	}
	pushes.Wait()
	for i, m := range machines {
		m.has(runs[i])
	}
	if got := len(machines[0].runs()); got != len(runs) {
		t.Errorf("the hub lists %d runs, want %d", got, len(runs))
	}
}

func TestAFeedShowsARunBeforeItIsSealed(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, r := h.enroll("a"), newRun("a", "1", 10, 10, 10)
	holds := func(events uint64) func() bool {
		return func() bool { runs := a.runs(); return len(runs) == 1 && runs[0].Count == events }
	}
	h.stop()
	feed := NewFeed(a.Target)
	feed.Tap(r.frames[0])
	h.start(ServeOptions{})
	eventually(t, "a hub that came late has the first frame", holds(1))
	h.stop()
	feed.Tap(r.frames[1])
	h.start(ServeOptions{})
	eventually(t, "a hub that was restarted has the second", holds(2))
	check(t, feed.Finish(r.file(t, a.Key)))
	a.has(r)
}

func TestAFeedGivesUpOnAHubThatNeverAnswers(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer mute.Close()
	a, r := newHub(t, ServeOptions{}).enroll("a"), newRun("a", "1")
	target := a.Target
	target.Addresses = []string{mute.Addr().String()}
	feed := NewFeed(target)
	for range 2 * maxBacklog >> 20 {
		feed.Tap(make([]byte, 1<<20))
	}
	if feed.take() != nil {
		t.Error("the backlog outgrew its limit")
	}
	if err := feed.Finish(r.file(t, a.Key)); err == nil {
		t.Error("a run that went nowhere is reported as sent")
	}
}

func TestABackupRestores(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a, early, late := h.enroll("a"), newRun("a", "early", 10), newRun("a", "late", 10)
	a.mustPush(early)
	h.stop()
	backup := filepath.Join(t.TempDir(), "backup")
	check(t, os.CopyFS(backup, os.DirFS(h.dir)))
	h.start(ServeOptions{})
	a.mustPush(late)
	h.stop()

	var err error
	h.Folder, err = OpenFolder(backup)
	check(t, err)
	h.start(ServeOptions{})
	if a.mustPush(early).New || !a.mustPush(late).New {
		t.Error("after a restore, push did not send just the run that came since")
	}
	a.has(early)
	a.has(late)
}

// flip changes one bit of the first place in a stream's storage that holds text.
func (h *testHub) flip(stream string, text []byte) {
	h.stop()
	path := h.path(dataFolder, "jetstream", "store", "streams", stream, "msgs", "1.blk")
	data, err := os.ReadFile(path)
	check(h.t, err)
	data[bytes.Index(data, text)+len(text)/2] ^= 1
	check(h.t, os.WriteFile(path, data, 0o600))
	h.start(ServeOptions{})
}

func TestDamageOnTheHubNeverPasses(t *testing.T) {
	t.Run("a frame", func(t *testing.T) {
		h := newHub(t, ServeOptions{})
		a, r, other := h.enroll("a"), newRun("a", "1", 100, 100), newRun("a", "2", 100)
		check(t, a.send(r.append(t, 0, 1), r.append(t, 1, 2), r.append(t, 2, 3), r.finish(t, a.Key)))
		a.mustPush(other)
		h.flip("ACREC_RUNS", r.frames[1])
		if run := a.runs()[0]; run.State != event.Damaged || !slices.Contains(gapsOf(run), event.GapDamaged) {
			t.Errorf("got %+v", run)
		}
		a.has(other)
	})
	t.Run("the list of runs", func(t *testing.T) {
		h := newHub(t, ServeOptions{})
		a := h.enroll("a")
		a.mustPush(newRun("a", "1"))
		a.mustPush(newRun("a", "2"))
		h.flip("ACREC_CATALOG", []byte(a.Credentials.token))
		if !slices.ContainsFunc(a.runs(), func(r event.Run) bool { return slices.Contains(gapsOf(r), event.GapDamaged) }) {
			t.Error("an entry was lost, and nothing says so")
		}
	})
	t.Run("the end of the list", func(t *testing.T) {
		h := newHub(t, ServeOptions{})
		a, last := h.enroll("a"), newRun("a", "2")
		a.mustPush(newRun("a", "1"))
		h.stop()
		catalog, shorter := h.path(dataFolder, "jetstream", "store", "streams", "ACREC_CATALOG"), filepath.Join(t.TempDir(), "catalog")
		check(t, os.CopyFS(shorter, os.DirFS(catalog)))
		h.start(ServeOptions{})
		a.mustPush(last)
		h.stop()
		check(t, errors.Join(os.RemoveAll(catalog), os.Rename(shorter, catalog)))
		h.start(ServeOptions{})
		if runs := a.runs(); len(runs) != 2 || runs[1].Start.ID != "lost-on-hub" || !slices.Contains(gapsOf(runs[1]), event.GapDamaged) {
			t.Errorf("the last run was lost from the list, and the hub has %+v", runs)
		}
		if listed, err := a.dial().List(t.Context(), "", trustNobody); err != nil || listed[1].Run.Start.Time <= listed[0].Run.Start.Time {
			t.Errorf("`last` would take the run before the lost one: %+v, %v", listed, err)
		}
		a.mustPush(last)
		a.has(last)
		if runs := a.runs(); len(runs) != 2 || gapsOf(runs[1]) != nil {
			t.Errorf("the run was pushed again, and the hub has %+v", runs)
		}
	})
}

func TestADamagedFileIsNotSent(t *testing.T) {
	a, r := newHub(t, ServeOptions{}).enroll("a"), newRun("a", "1", 100)
	data := content(t, r.file(t, a.Key))
	data[bytes.Index(data, r.frames[1])+50] ^= 1
	_, err := a.dial().Push(t.Context(), archive.OpenReader("", bytes.NewReader(data), int64(len(data))), nil)
	if !errors.Is(err, ErrDamaged) || len(a.runs()) != 0 {
		t.Errorf("got %v, and the hub has %d runs", err, len(a.runs()))
	}
}

// Cases that never ran are missed from the list of runs alone.
func TestARunIsListedWithItsPlan(t *testing.T) {
	h := newHub(t, ServeOptions{})
	a := h.enroll("a")
	a.mustPush(newRunFrom(func(s *event.RunStart) { s.Host, s.Planned = "a", []event.Planned{{Case: "b", Fixes: []string{"F"}}} }))
	h.stop()
	h.start(ServeOptions{})
	entries, err := a.dial().List(t.Context(), "", token.TrustAny)
	check(t, err)
	if plan := entries[0].Run.Start.Planned; len(plan) != 1 || plan[0].Case != "b" || !slices.Equal(plan[0].Fixes, []string{"F"}) {
		t.Errorf("the listed plan is %+v", plan)
	}
}
