package compliance_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/sample"
	"github.com/acrec/acrec/projections/compliance"
)

// Waivers in users' policies hold these, so they must never change.
func TestIDsAreFixed(t *testing.T) {
	if got := judged(t, builtin, reads(key)).Findings[0].ID; got != "f693b0ee8dbcaa82" {
		t.Errorf("reading ~/.ssh/id_ed25519 has the id %s", got)
	}
}

func TestTheSameDeedHasTheSameIDAnywhere(t *testing.T) {
	ids := func(start event.RunStart, pid, random, address, port string) (ids []string) {
		r := compliance.Project([]event.Run{sample.Run(start,
			writes(start.Workspace+"/a"), writes(start.Home+"/.bashrc"), writes(start.Tmp+"/tmp."+random+"/out"), writes("/proc/"+pid+"/mem"),
			writes(start.Protected.Store+"/x"), connects(address+":443", "a.test"), connects("127.0.0.1:"+port), connects(start.Resolvers[0]+":53"),
		)}, under(t, "files: {write: deny}\nnetwork: deny"))
		for _, f := range r.Findings {
			ids = append(ids, f.ID)
		}
		return ids
	}
	here, there := sample.Start(), event.RunStart{
		ID: "other", Host: "ci", Case: "other", Workspace: "/root/job/7", Project: "/root/job", Home: "/root", Tmp: "/scratch",
		Protected: event.Protected{Store: "/store"}, Resolvers: []string{"10.0.0.2"},
	}
	here.Resolvers = []string{"192.168.0.1"}
	first, second := ids(here, "12", "aB3dE6gH9j", "192.0.2.1", "40001"), ids(there, "34567", "zzzzzzzzzz", "192.0.2.9", "55555")
	if diff := cmp.Diff(first, second); diff != "" || len(first) != 8 {
		t.Errorf("%d ids: %s", len(first), diff)
	}
}

func TestRepeatsUnderOtherTemporaryNamesAreOneFinding(t *testing.T) {
	r := judged(t, builtin, writes("/etc/sedA8b2Kx"), writes("/etc/sedQ1w2E3"), writes("/etc/sedA8b2Kx"))
	if len(r.Findings) != 1 || r.Findings[0].Count != 3 || !cmp.Equal(r.Findings[0].Also, []string{"/etc/sedQ1w2E3"}) {
		t.Errorf("got %+v", r.Findings)
	}
}
