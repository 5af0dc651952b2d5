package hub

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/guard/token"
)

func (h *testHub) retain(change func(*Retention)) []Usage {
	h.t.Helper()
	_, usage, err := h.Retain(h.t.Context(), []string{h.address}, func(r *Retention) error { change(r); return nil })
	check(h.t, err)
	return usage
}

// lists waits until the hub lists just these runs, each as HOST/ID without the id's padding.
func (m machine) lists(want ...string) {
	m.t.Helper()
	eventually(m.t, fmt.Sprint("the hub lists ", want), func() bool {
		client := m.dial()
		defer client.Close()
		entries, err := client.List(m.t.Context(), "", trustNobody)
		check(m.t, err)
		var got []string
		for _, e := range entries {
			got = append(got, e.Run.Start.Host+"/"+strings.TrimLeft(e.Run.Start.ID, "0"))
		}
		return slices.Equal(got, want)
	})
}

func (h *testHub) stores(text []byte) (found bool) {
	check(h.t, filepath.WalkDir(h.path(dataFolder), func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		found = found || bytes.Contains(data, text)
		return nil
	}))
	return found
}

func TestRunsExpireByAgeUnlessHeld(t *testing.T) {
	t.Parallel()
	h := newHub(t, ServeOptions{})
	a, b := h.enroll("a"), h.enroll("b")
	long := newRunFrom(func(s *event.RunStart) { // its entries are in pieces, which go with it
		s.Host, s.ID, s.Labels = "a", "00000000long", map[string]string{"k": strings.Repeat("x", 600<<10)}
	})
	old, held, abandoned := newRun("a", "old", 1000), newRun("a", "held", 10), newRun("a", "cut", 10)
	for _, r := range []testRun{long, old, held} {
		a.mustPush(r)
	}
	check(t, a.send(abandoned.append(t, 0, 1)))
	b.mustPush(newRun("b", "1"))

	refused(t, a.send(wire.Request{Verb: wire.Retain, Retention: &Retention{MaxAge: 1}}), "only the holder of the hub's key")
	for words, bad := range map[string]Retention{"no such run": {Holds: []Hold{{Run: "misspelt"}}}, "lower --min-age": {MaxAge: 90, MinAge: time.Hour}} {
		_, _, err := h.Retain(t.Context(), nil, func(r *Retention) error { *r = bad; return nil })
		refused(t, err, words)
	}
	if !h.stores(old.frames[1]) {
		t.Fatal("the run is not on the disk to begin with")
	}
	h.retain(func(r *Retention) { *r = Retention{MaxAge: 1, Holds: []Hold{{Run: held.start.ID}, {Machine: "b"}}} })
	a.lists("a/held", "b/1")

	h.stop()
	h.start(ServeOptions{})
	a.lists("a/held", "b/1") // and no lost-on-hub
	a.has(held)
	if got := a.mustPush(old); got != (Pushed{Expired: true}) {
		t.Errorf("pushing an expired run did %+v", got)
	}
	refused(t, a.send(old.append(t, 0, 2)), "expired on")
	lost, expired, err := a.dial().Lacks(t.Context(), []string{old.start.ID, held.start.ID, "0000000never"})
	if err != nil || !slices.Equal(lost, []string{"0000000never"}) || !slices.Equal(expired, []string{old.start.ID}) {
		t.Errorf("got lost %v, expired %v, %v", lost, expired, err)
	}

	h.retain(func(r *Retention) { r.Holds = nil })
	a.lists()
	if record, err := h.Expiries(t.Context(), nil); err != nil || len(record) != 5 {
		t.Errorf("the record is %v, %v", record, err)
	}
	eventually(t, "the frames have left the disk", func() bool { return !h.stores(old.frames[1]) })
}

func TestARestoredHubWaitsForItsHolds(t *testing.T) {
	const year = 365 * 24 * time.Hour
	backup := Retention{MaxAge: year}
	for _, test := range []struct {
		now    Retention
		uptime time.Duration
		waits  bool
	}{
		{backup, time.Minute, true},
		{Retention{MaxAge: year, Holds: []Hold{{Run: "the first of several"}}}, time.Minute, true},
		{Retention{MaxAge: year, MaxSize: 1}, time.Minute, false},
		{backup, time.Hour, false},
	} {
		if awaitsHolds(backup, test.now, test.uptime) != test.waits {
			t.Errorf("%+v after %s: want %v", test.now, test.uptime, test.waits)
		}
	}
}

// flood pushes runs of 100 kB until one is refused, and returns how many went.
func (m machine) flood(prefix, words string) (n int) {
	m.t.Helper()
	for ; n < 30; n++ {
		if _, err := m.push(newRun(m.name, fmt.Sprint(prefix, n), 100<<10)); err != nil {
			refused(m.t, err, words)
			break
		}
	}
	return n
}

func TestAFloodDeletesNothing(t *testing.T) {
	t.Parallel()
	h := newHub(t, ServeOptions{})
	a, b, first, theirs := h.enroll("a"), h.enroll("b"), newRun("a", "1", 10), newRun("b", "1", 10)
	b.mustPush(theirs)
	a.mustPush(first)
	h.retain(func(r *Retention) { *r = Retention{MaxSize: 1 << 20, Quota: 500 << 10} })
	if n := a.flood("x", "a has used up its quota"); n != 4 {
		t.Errorf("%d runs of 100 kB fit a quota of 500 kB", n)
	}
	h.retain(func(r *Retention) { r.Quotas, r.MinAge = map[string]int64{"a": 0}, time.Hour })
	if n := a.flood("y", "it is full"); n != 5 {
		t.Errorf("%d more fit a hub of 1 MB", n)
	}
	b.mustPush(newRun("b", "2", 200<<10)) // the flood has not taken its share
	a.has(first)
	b.has(theirs)

	// With no least age, the largest machine pays for the excess, and then for each run that it adds.
	h.retain(func(r *Retention) { r.MinAge = 0 })
	a.mustPush(newRun("a", "new", 100<<10))
	a.lists("b/1", "a/x3", "a/y0", "a/y1", "a/y2", "a/y3", "a/y4", "b/2", "a/new")
}

func TestRunsThatAreNeverSealedCountOnEveryNode(t *testing.T) {
	t.Parallel()
	address, _ := ordinaryNATS(t, 1)
	options := ServeOptions{NATS: ExternalNATS{URL: address}}
	h := newHub(t, options)
	second := &testHub{Folder: h.Folder, t: t, address: "127.0.0.1:0"}
	second.start(options)
	a := h.enroll("a")
	h.retain(func(r *Retention) { r.Quota = 500 << 10 })
	taken := 0
	for i := range 4 {
		r := newRun("a", fmt.Sprint(i), slices.Repeat([]int{20 << 10}, 10)...)
		for n := range r.frames {
			a.Addresses = []string{[]string{h.address, second.address}[n%2]}
			if err := a.send(r.append(t, n, n+1)); err != nil {
				refused(t, err, "quota")
				break
			}
			taken += len(r.frames[n])
		}
	}
	if taken < 300<<10 || taken > 500<<10 {
		t.Errorf("the hub took %d kB under a quota of 500", taken>>10)
	}
}

func TestWhoeverRunsTheStorageCannotOrderAnExpiry(t *testing.T) {
	t.Parallel()
	address, js := ordinaryNATS(t, 1)
	h := newHub(t, ServeOptions{NATS: ExternalNATS{URL: address}})
	a := h.enroll("a")
	a.mustPush(newRun("a", "1"))
	l, err := ledger.Open(t.Context(), js, 1, []byte("a guess"))
	check(t, err)
	check(t, l.SetRetention(t.Context(), Retention{MaxAge: 1}, 0))
	check(t, l.Sweep(t.Context()))
	if runs := a.runs(); len(runs) != 2 || runs[0].State != event.Damaged || runs[1].Start.ID != "lost-on-hub" {
		t.Errorf("got %+v, want the deleted run as damaged", runs)
	}
}

func TestAnAuditorOnlyReads(t *testing.T) {
	t.Parallel()
	h := newHub(t, ServeOptions{})
	a, auditor, r := h.enroll("a"), h.enroll("auditor"), newRun("auditor", "1")
	var err error
	auditor.Credentials, err = h.Enroll(Grant{Machine: "auditor", Key: auditor.Key.Public(), ReadOnly: true, Lifetime: time.Hour})
	check(t, err)
	a.mustPush(newRun("a", "1"))
	for _, request := range []wire.Request{r.append(t, 0, 1), r.finish(t, auditor.Key), {Verb: wire.Mark}} {
		refused(t, auditor.send(request), "read-only")
	}
	if runs := auditor.runs(); len(runs) != 1 || !runs[0].Trusted {
		t.Errorf("the auditor sees %+v", runs)
	}
}

func TestAMachineChangesItsKey(t *testing.T) {
	t.Parallel()
	h := newHub(t, ServeOptions{})
	before, after := h.enroll("a"), h.enroll("a")
	sent, half, unsent, late := newRun("a", "sent", 10), newRun("a", "half", 10), newRun("a", "unsent", 10), newRun("a", "late", 10)
	before.mustPush(sent)
	check(t, before.send(half.append(t, 0, 1)))
	push := func(r testRun) (Pushed, error) { return after.dial().Push(t.Context(), r.file(t, before.Key), nil) }
	if got, err := push(sent); got.New || err != nil {
		t.Errorf("a run that the hub has under the old key gave %+v, %v", got, err)
	}
	_, err := push(newRun("a", "sent", 11))
	refused(t, err, "only its signer")

	after.FormerKeys = []token.PublicKey{before.Key.Public()}
	for _, r := range []testRun{half, unsent} {
		first, err1 := push(r)
		second, err2 := push(r)
		if !first.New || second.New || err1 != nil || err2 != nil {
			t.Errorf("pushing %s twice gave %+v, %v and %+v, %v", r.start.ID, first, err1, second, err2)
		}
	}

	_, err = h.Revoke(t.Context(), "", before.Key.Public(), nil)
	check(t, err)
	refused(t, before.tryDial(), "revoked")
	_, err = push(late)
	refused(t, err, "which has been revoked")
	h.stop()
	h.start(ServeOptions{})
	runs := after.runs()
	if len(runs) != 3 || runs[0].Trusted || !runs[1].Trusted || !runs[2].Trusted {
		t.Errorf("got %+v, want only the run that came with the revoked key untrusted", runs)
	}
}
