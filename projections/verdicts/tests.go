package verdicts

import (
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// judgeTests gives a check for each of the project's own tests that the case names.
func (r *record) judgeTests(want event.Expectation) []Check {
	if len(r.tests) == 0 {
		c := newCheck(want)
		c.Status, c.Reason = status.Inconclusive, "no test has a result"
		return []Check{c}
	}
	var checks []Check
	for _, test := range r.tests {
		c := newCheck(want)
		c.Target, c.Observed, c.Reason = test.Name, Observed(test.Outcome), test.Message
		switch testrun.Outcome(test.Outcome) {
		case testrun.Passed:
			c.Status, c.happened = status.Pass, true
		case testrun.Violated, testrun.Broken:
			c.Status, c.happened = status.Fail, true
		default:
			c.Status = status.Inconclusive
		}
		c.Events = []uint64{test.seq}
		checks = append(checks, c)
	}
	return checks
}

// countTests says how many tests had each outcome: "3 tests passed, 1 skipped".
func countTests(checks []Check) string {
	var order []Observed
	counts := map[Observed]int{}
	for _, c := range checks {
		if c.Kind != event.ExpectTest || c.Target == "" {
			continue
		}
		if counts[c.Observed]++; counts[c.Observed] == 1 {
			order = append(order, c.Observed)
		}
	}
	var words []string
	for i, outcome := range order {
		count := fmt.Sprint(counts[outcome])
		if i == 0 {
			count = render.Count(counts[outcome], "test")
		}
		words = append(words, count+" "+string(outcome))
	}
	return strings.Join(words, ", ")
}
