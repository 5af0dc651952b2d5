package adversary

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/acrec/acrec/guard/scan"
)

// A Suite is one file of tests.
type Suite struct {
	Language scan.Language
	// File is where the tests are put, in a copy of the workspace.
	File File
	// Subjects are the files under test.
	Subjects []string
	// Limit is the number of test functions that are run. Zero is all.
	Limit int
}

// An Outcome is what became of a test.
type Outcome string

// The outcomes.
const (
	Passed     Outcome = "passed"
	Violated   Outcome = "violated" // an assertion failed, or the code under test raised an error
	Broken     Outcome = "broken"   // the test itself is at fault
	Flaky      Outcome = "flaky"    // it failed, and did not fail again
	Hollow     Outcome = "hollow"   // it passed, and asserts nothing
	Skipped    Outcome = "skipped"
	Unfinished Outcome = "unfinished" // the process ended during it
	NotRun     Outcome = "not run"
)

// A Test is one test and what became of it.
type Test struct {
	Name      string   `json:"name"`
	Claims    []string `json:"claims"`
	Outcome   Outcome  `json:"outcome"`
	ErrorType string   `json:"error_type,omitempty"`
	Message   string   `json:"message,omitempty"`
	Traceback string   `json:"traceback,omitempty"`
}

// mayChange reports whether later news replaces the outcome. Bad news stays.
func (t *Test) mayChange() bool {
	return t.Outcome == NotRun || t.Outcome == Unfinished || t.Outcome == Passed
}

// Run tries a suite until each test has a result, and each failure has been
// seen twice. execute returns an attempt's standard output; its error ends the
// run, and is returned with the results so far.
func (s Suite) Run(claims []Claim, execute func(*Attempt) ([]byte, error)) ([]Test, error) {
	tally := tally{claims: claims, failures: map[string]int{}}
	for pending := []string(nil); ; {
		attempt, err := s.attempt(pending...)
		if err != nil {
			return []Test{{Name: s.File.Path, Outcome: Broken, ErrorType: "SyntaxError", Message: err.Error()}}, nil
		}
		stdout, stopped := execute(attempt)
		results, forged := attempt.results(stdout)
		progress := tally.add(results)
		if pending = tally.pending(); stopped != nil || forged != nil || !progress || len(pending) == 0 {
			return tally.final(), errors.Join(stopped, forged)
		}
	}
}

// A tally joins the results of attempts.
type tally struct {
	claims   []Claim
	tests    []Test
	failures map[string]int
}

// add reports whether anything was learned. Only the first attempt may name tests, so the attempts end.
func (t *tally) add(results []Test) (progress bool) {
	if t.tests == nil {
		for _, r := range results {
			t.tests = append(t.tests, Test{Name: r.Name, Claims: r.Claims, Outcome: NotRun})
		}
	}
	pending := t.pending()
	for _, r := range results {
		i := slices.IndexFunc(t.tests, func(known Test) bool { return known.Name == r.Name })
		if r.Outcome == NotRun || !slices.Contains(pending, r.Name) {
			continue
		}
		if progress = true; t.tests[i].Outcome == Violated && r.Outcome != Violated {
			t.tests[i].Outcome = Flaky
		} else if t.tests[i] = t.attribute(r); r.Outcome == Violated {
			t.failures[r.Name]++
		}
	}
	return progress
}

// attribute keeps a failure from counting against a claim that nobody made.
func (t *tally) attribute(r Test) Test {
	made := func(id string) bool { return slices.ContainsFunc(t.claims, func(c Claim) bool { return c.ID == id }) }
	if r.Outcome == Violated && !slices.ContainsFunc(r.Claims, made) {
		r.Outcome, r.Message = Broken, "it fails, but names none of the claims: "+r.Message
	}
	return r
}

func (t *tally) pending() []string {
	var names []string
	for _, test := range t.tests {
		if test.Outcome == NotRun || test.Outcome == Violated && t.failures[test.Name] < 2 {
			names = append(names, test.Name)
		}
	}
	return names
}

func (t *tally) final() []Test {
	for i, test := range t.tests {
		if test.Outcome == Violated && t.failures[test.Name] < 2 {
			t.tests[i].Outcome = Flaky
		}
	}
	return t.tests
}

// Count is the number of test functions that will run, by the look of the source.
func (s Suite) Count() int {
	count := len(regexp.MustCompile(`(?m)^\s*(async\s+)?def test|^func Test`).FindAll(s.File.Source, -1))
	return min(count, cmp.Or(s.Limit, count))
}
