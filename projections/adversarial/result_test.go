package adversarial

import (
	"strings"
	"testing"

	"github.com/acrec/acrec/cases/testrun"
)

func TestUnproven(t *testing.T) {
	test := func(outcome testrun.Outcome, claims ...string) testrun.Test {
		return testrun.Test{Name: "t", Outcome: outcome, Claims: claims}
	}
	for _, c := range []struct {
		tests []testrun.Test
		want  string
	}{
		{[]testrun.Test{test(testrun.Passed, "C1", "C2")}, ""},
		{[]testrun.Test{test(testrun.Passed, "C1", "C2"), test(testrun.Hollow, "C2")}, ""},
		{[]testrun.Test{test(testrun.Passed, "C1"), test(testrun.Hollow, "C2")}, "C2 has no test that executed both a check and the implementation"},
		{[]testrun.Test{test(testrun.Passed, "C1", "C2"), test(testrun.Flaky, "C2")}, "t is flaky"},
		{[]testrun.Test{test(testrun.Passed, "C1", "C9")}, "C2 has no test that passed"},
		{nil, "the test runner reported no test; C1 has no test that passed; C2 has no test that passed"},
	} {
		if got := strings.Join(Unproven([]string{"C1", "C2"}, c.tests), "; "); got != c.want {
			t.Errorf("%v: got %q, want %q", c.tests, got, c.want)
		}
	}
}
