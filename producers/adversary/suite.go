package adversary

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/scan"
)

// A Suite is one file of tests.
type Suite struct {
	Language scan.Language
	// File is where the tests are put, in a copy of the workspace.
	File File
	// Dir is that copy. Each attempt finds a fresh one there.
	Dir string
	// Subjects are the files under test, in all suites.
	Subjects []File
	// Limit is the number of test functions that are run. Zero is all.
	Limit int
}

// mayChange reports whether a later result replaces an outcome. A failure or a skip is final.
func mayChange(o testrun.Outcome) bool {
	return o == testrun.NotRun || o == testrun.Unfinished || o == testrun.Passed
}

// Run tries a suite until each test has a result, and each failure has been
// seen twice. execute returns an attempt's standard output; its error ends the
// run, and is returned with the results so far. What the tests reach is added to coverage.
func (s Suite) Run(claims []Claim, coverage *Coverage, execute func(*Attempt) ([]byte, error)) ([]testrun.Test, error) {
	merged := &mergedResults{claims: claims, confirmed: map[string]bool{}}
	for {
		attempt, err := s.attempt(merged.pending(), !merged.onlyConfirms())
		if err != nil {
			return []testrun.Test{{Name: s.File.Path, Outcome: testrun.Broken, ErrorType: "SyntaxError", Message: err.Error()}}, nil
		}
		stdout, stopped := execute(attempt)
		results, forged := attempt.results(stdout)
		coverage.judge(results, attempt.probes.read())
		progress := merged.add(results)
		err = errors.Join(stopped, forged)
		if err != nil || !progress || len(merged.pending()) == 0 {
			return merged.final(), err
		}
	}
}

// mergedResults joins the results of attempts.
type mergedResults struct {
	claims []Claim
	tests  []testrun.Test
	// confirmed holds the tests that failed a second time.
	confirmed map[string]bool
}

// add reports whether any test got a result. Only the first attempt may name tests, so the attempts end.
func (m *mergedResults) add(results []testrun.Test) (progress bool) {
	if m.tests == nil {
		for _, r := range results {
			m.tests = append(m.tests, testrun.Test{Name: r.Name, Claims: r.Claims, Outcome: testrun.NotRun})
		}
	}
	for _, r := range results {
		i := slices.IndexFunc(m.tests, func(t testrun.Test) bool { return t.Name == r.Name && m.isPending(t) })
		if i < 0 || r.Outcome == testrun.NotRun {
			continue
		}
		progress = true
		failedBefore := m.tests[i].Outcome == testrun.Violated
		if failedBefore && r.Outcome != testrun.Violated {
			m.tests[i].Outcome = testrun.Flaky
			continue
		}
		if r.Outcome == testrun.Violated && !slices.ContainsFunc(m.claims, func(c Claim) bool { return slices.Contains(r.Claims, c.ID) }) {
			r.Outcome, r.Message = testrun.Broken, "it fails, but names none of the claims: "+r.Message
		}
		m.tests[i], m.confirmed[r.Name] = r, failedBefore
	}
	return progress
}

func (m *mergedResults) isPending(t testrun.Test) bool {
	return t.Outcome == testrun.NotRun || t.Outcome == testrun.Violated && !m.confirmed[t.Name]
}

// onlyConfirms reports whether all that is left is to see failures again. That is done
// without probes, so that no failure of their making, as of a timed test, breaks a claim.
func (m *mergedResults) onlyConfirms() bool {
	return m.tests != nil && !slices.ContainsFunc(m.tests, func(t testrun.Test) bool { return t.Outcome == testrun.NotRun })
}

func (m *mergedResults) pending() (names []string) {
	for _, t := range m.tests {
		if m.isPending(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

func (m *mergedResults) final() []testrun.Test {
	for i, t := range m.tests {
		if t.Outcome == testrun.Violated && !m.confirmed[t.Name] {
			m.tests[i].Outcome = testrun.Flaky
		}
	}
	return m.tests
}

// Count is the number of test functions that will run, by the look of the source.
func (s Suite) Count() int {
	count := len(regexp.MustCompile(`(?m)^\s*(async\s+)?def test|^func Test`).FindAll(s.File.Source, -1))
	return min(count, cmp.Or(s.Limit, count))
}
