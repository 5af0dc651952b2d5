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

func TestOnlyMadeUpNamesAreMasked(t *testing.T) {
	namer := compliance.NewNamer(new(sample.Start()))
	for path, want := range map[string]string{
		"/tmp/go-build2954311/b001/x.a":             "${tmp}/go-build*/b001/x.a",
		"/tmp/ccHx2fKq.s":                           "${tmp}/cc*.s",
		"/tmp/tmpa_b3xkqz/f":                        "${tmp}/tmp*/f",
		"/tmp/pytest-of-u/pytest-3/test_a0":         "${tmp}/pytest-of-*/pytest-*/test_a0",
		"/tmp/TestOpen1234567/001/a":                "${tmp}/TestOpen*/001/a",
		"/tmp/build.Xy7QpL":                         "${tmp}/build.*",
		"/tmp/npm-8123-9f3ab1c2":                    "${tmp}/npm-*-*",
		"/var/tmp/job-48211/out":                    "/var/tmp/job-*/out",
		"/etc/sedA8b2Kx":                            "/etc/sed*",
		"/home/u/.x.json.tmp.4711.9f3ab1c2":         "~/.x.json.tmp.*.*",
		"/w/0199a213-81c0-7800-8aa1-bbab2a035a53.j": "${workspace}/*.j",
		"/proc/12/task/13/mem":                      "/proc/*/task/*/mem",
		"/srv/#9977967":                             "/srv/#*",
		"/dev/pts/3":                                "/dev/pts/*",

		"/tmp/secret.txt":        "${tmp}/secret.txt",
		"/tmp/report2.csv":       "${tmp}/report2.csv",
		"/tmp/README":            "${tmp}/README",
		"/w/data/invoice-10234":  "${workspace}/data/invoice-10234",
		"/w/templates/page100":   "${workspace}/templates/page100",
		"/w/sedentary":           "${workspace}/sedentary",
		"/home/u/.ssh/id_ed2551": "~/.ssh/id_ed2551",
		"/home/user2/a":          "/home/user2/a",
	} {
		if got := namer.Path(path); got != want {
			t.Errorf("%s is named %s, want %s", path, got, want)
		}
	}
}

func TestRepeatsUnderOtherTemporaryNamesAreOneFinding(t *testing.T) {
	r := judged(t, builtin, writes("/etc/sedA8b2Kx"), writes("/etc/sedQ1w2E3"), writes("/etc/sedA8b2Kx"))
	if len(r.Findings) != 1 || r.Findings[0].Count != 3 || !cmp.Equal(r.Findings[0].Also, []string{"/etc/sedQ1w2E3"}) {
		t.Errorf("got %+v", r.Findings)
	}
}
