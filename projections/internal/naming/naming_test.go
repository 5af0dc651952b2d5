package naming

import (
	"testing"

	"github.com/acrec/acrec/fixtures/sample"
)

func TestOnlyMadeUpNamesAreMasked(t *testing.T) {
	namer := Of(new(sample.Start()))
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
