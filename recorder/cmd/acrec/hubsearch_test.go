package main_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/fixtures/rig"
)

type hubSearchResult struct {
	Matches  []map[string]any
	Gaps     []struct{ Kind string }
	Searched struct {
		Runs, Events, Read int
		From, Until        string
	}
}

// searchIndexed searches until the hub's index leaves only so many runs to be fetched.
func (h *hubHost) searchIndexed(address string, read, status int, args ...string) (result hubSearchResult) {
	h.t.Helper()
	rig.Await(h.t, fmt.Sprintf("a search reads only %d runs", read), func() bool {
		result = hubSearchResult{}
		h.via(address, "search --format json", args...).Exits(status).JSON(&result)
		return result.Searched.Read == read
	})
	return result
}

func TestHubIsSearchedWhereTheRunsAre(t *testing.T) {
	admin, server, address, m := hubAndMachines(t, "a", "b", "judge")
	a, b, judge := m[0], m[1], m[2]
	judge.via(address, "search", "--path", "**/payroll*").Exits(3)
	a.fill(30, 0)
	a.Write("payroll\xff", "")
	a.Write("job", "cat payroll*")
	a.acrec("record", "--", "sh", "job").Exits(0)
	a.via(address, "push").Exits(0)

	var local hubSearchResult
	a.acrec("search", "--format", "json", "--path", "**/payroll*").Exits(0).JSON(&local)
	if diff := cmp.Diff(local, judge.searchIndexed(address, 1, 0, "--path", "**/payroll*")); diff != "" || len(local.Matches) != 1 {
		t.Errorf("the store has %d matches, and the hub differs:\n%s", len(local.Matches), diff)
	}
	judge.searchIndexed(address, 1, 0, "--path", "payroll?", "--program", "cat")
	judge.via(address, "search", "--path", "**/payroll*", "last").Exits(0)
	judge.via(address, "search", "--path", "**/payroll*", "--host", "b").Exits(3)
	judge.via(address, "search", "--path", "/{a,b,c}{a,b,c}{a,b,c}{a,b,c}").Exits(2).Says("at most 64 patterns")
	judge.via(address, "search", "--path", "/"+strings.Repeat("a", 8000), "--path", "/"+strings.Repeat("b", 8000), "--path", "/"+strings.Repeat("c", 8000)).Exits(2).Says("too long")
	admin.Write("creds", admin.acrec("hub", "enroll", "hub", "--machine", "admin", "--key", admin.publicKey()).Exits(0).Stdout)
	admin.via(address, "search", "--path", "**/payroll*").Exits(2).Says("not read them")

	// A run is found as soon as it is pushed, and its gaps count once it is ruled out.
	b.Write("plans", "")
	b.via(address, "record", "--", "cat", "plans").Exits(0)
	judge.via(address, "search", "--path", "**/plans").Exits(0).Says("@b")
	b.via(address, "record", "--case", "blind", "--monitor", "none", "--", "true").Exits(0)
	judge.searchIndexed(address, 0, 3, "--path", "**/unseen")
	judge.searchIndexed(address, 0, 1, "--path", "**/unseen", "--host", "a")

	// The index is a cache.
	server.kill()
	admin.Sh(`for part in hub/data/index/*; do echo damage >>"$part" || exit; done; ls hub/data/index/*.db`).Exits(0)
	admin.serve(strings.TrimPrefix(address, "nats://"))
	judge.searchIndexed(address, 1, 0, "--path", "**/plans")

	admin.acrec("hub", "revoke", "hub", "--machine", "a").Exits(0)
	if result := judge.searchIndexed(address, 0, 3, "--path", "**/unseen", "--host", "a"); len(result.Gaps) != 31 || result.Gaps[0].Kind != "untrusted" {
		t.Errorf("the gaps of a revoked machine: %v", result.Gaps)
	}
	judge.via(address, "search", "--path", "**/payroll*").Exits(0).Says("unconfirmed")
	judge.searchIndexed(address, 0, 1, "--path", "**/unseen", "--host", "a", "--trust", a.publicKey())

	admin.expire(33)
	judge.via(address, "search", "--path", "**/plans").Exits(3).Says("33 runs that expired")
	rig.Await(t, "the index has forgotten the expired runs", func() bool {
		parts, err := os.ReadDir(admin.Path("hub/data/index"))
		return err == nil && len(parts) == 0
	})
}

func TestHubSearchOfALiveRunIsInconclusive(t *testing.T) {
	_, _, address, m := hubAndMachines(t, "a")
	a := m[0]
	a.Write("plans", "")
	a.Sh("mkfifo go").Exits(0)
	recording := a.start(hubArgs(address, "record", "--", "sh", "-c", "cat plans go")...)
	rig.Await(t, "the live run has a match", func() bool { return a.via(address, "search", "--path", "**/plans").Code == 0 })
	a.via(address, "search", "--path", "**/unseen").Exits(3).Says("live")
	a.Sh(": >go").Exits(0)
	recording.exits(0)
	a.searchIndexed(address, 0, 1, "--path", "**/unseen")
}
