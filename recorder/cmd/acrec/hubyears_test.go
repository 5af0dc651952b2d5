package main_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

// expire lets every run go that is not held, and waits until the hub has some number on record.
func (h *hubHost) expire(count int, flags ...string) {
	h.t.Helper()
	h.acrec(append([]string{"hub", "retain", "hub", "--min-age", "0", "--max-age", "1ms"}, flags...)...).Exits(0)
	rig.Await(h.t, "runs have expired", func() bool {
		var record struct{ Expired []any }
		h.acrec(append([]string{"hub", "expired", "hub", "--format", "json"}, flags...)...).Exits(0).JSON(&record)
		return len(record.Expired) == count
	})
}

func TestHubExpiryIsNeitherLossNorAGap(t *testing.T) {
	admin, server, address, m := hubAndMachines(t, "a")
	a := m[0]
	server.await(`/metrics are at http://127\.0\.0\.1:`)
	series := startSeries(a)
	series.awaitSeams(3)
	series.stop()
	segments := a.Runs()
	a.via(address, "push").Exits(0)

	admin.acrec("hub", "retain", "hub", "--max-age", "90").Exits(2).Says("1m30s", "lower --min-age")
	admin.acrec("hub", "retain", "hub", "--machine", "b", "--quota", "1g").Exits(2).Says("no machine named")
	admin.acrec("hub", "retain", "hub", "--machine", "a", "--quota", "1g").Exits(0).Says("max-age none, min-age 7d", "1g")
	admin.acrec("hub", "hold", "hub", "--run", segments[2].ID, "--reason", "incident 41").Exits(0)
	admin.acrec("hub", "hold", "hub", "--run", segments[1].ID, "--release").Exits(2).Says("no such hold")
	admin.expire(2)
	admin.acrec("hub", "retain", "hub").Exits(0).Says("incident 41")

	admin.Write("creds", admin.acrec("hub", "enroll", "hub", "--machine", "admin", "--key", admin.publicKey(), "--read-only").Exits(0).Stdout)
	admin.via(address, "project compliance").Exits(0).Says("left out 2 runs that expired on the hub")
	admin.via(address, "verify", "series:"+segments[0].ID).Exits(0)
	admin.via(address, "replay", segments[0].ID).Exits(2).Says("expired on", "limit on age")
	admin.fill(1, 100)
	admin.via(address, "push").Exits(2).Says("read-only")
	a.via(address, "push").Exits(0).Says("pushed 0 runs", "2 expired there")

	admin.acrec("hub", "hold", "hub", "--run", segments[2].ID, "--release").Exits(0)
	admin.expire(len(segments))
	admin.via(address, "verify", "series:"+segments[0].ID).Exits(2).Says("expired on")
}

func TestHubTakesAMachineThatRotatedItsKey(t *testing.T) {
	admin, _, address, m := hubAndMachines(t, "a", "judge")
	a, judge, oldKey := m[0], m[1], m[0].publicKey()
	a.fill(1, 100)
	a.via(address, "push").Exits(0)
	a.fill(1, 100)
	if newKey := strings.TrimSpace(a.acrec("key", "--rotate").Exits(0).Stdout); newKey == oldKey || newKey != a.publicKey() {
		t.Fatalf("the key went from %s to %s", oldKey, newKey)
	}
	a.fill(1, 100)
	a.acrec("verify").Exits(0)
	admin.enroll(a)
	a.via(address, "push").Exits(0).Says("pushed 2 runs", "1 already")
	judge.via(address, "verify").Exits(0)

	admin.acrec("hub", "revoke", "hub", "--key", oldKey).Exits(0)
	a.via(address, "push").Exits(0).Says("3 already")
	if said := judge.via(address, "verify").Exits(3).Stdout; strings.Count(said, " ok: ") != 2 {
		t.Errorf("revoking one key left:\n%s", said)
	}
}

func TestPushMendsAHubThatWasRestored(t *testing.T) {
	admin, server, address, m := hubAndMachines(t, "a")
	a := m[0]
	restart := func(script string) {
		server.kill()
		admin.Sh(script).Exits(0)
		server, _ = admin.serve(strings.TrimPrefix(address, "nats://"))
	}
	a.fill(1, 100)
	early := regexp.MustCompile(`pushed (\w{12})`).FindStringSubmatch(a.via(address, "push").Exits(0).Stderr)[1]
	restart("cp -a hub backup")
	a.via(address, "record", "--", "true").Exits(0)
	a.fill(1, 100)
	a.via(address, "push").Exits(0).Says("pushed 1 run")
	pruned := a.Runs("last")[0]
	a.Sh("rm -f " + pruned.File).Exits(0)
	a.via(address, "push").Exits(0)

	restart("rm -r hub; mv backup hub")
	a.via(address, "push", early).Exits(3).Says("lacks 2 runs that it had acknowledged", pruned.ID+" is no longer in this store", "mended 1 of 2")
	a.sameAsHub(address)
	a.via(address, "push").Exits(0).Says("2 already")
}
