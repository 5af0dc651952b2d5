package adversary

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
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

// An Attempt is one execution of a suite: what to run, and how to read what it prints.
//
// The code under test runs in the same process as the tests, so it could rewrite
// their results. Each attempt therefore ends with a canary, a test with a random
// name that must fail, and nothing counts as passed unless it did.
type Attempt struct {
	// Argv runs in the root of the copy.
	Argv  []string
	Env   []string
	Stdin []byte

	files  []File
	hidden string // a pattern for the files beside the tests that are removed
	canary string
	parse  func(stdout []byte) []Test
}

// Attempt prepares to run the named tests, or all of them.
func (s Suite) Attempt(only ...string) (*Attempt, error) {
	if s.Language == scan.Go {
		return s.goAttempt(rand.Text(), only)
	}
	return s.pytestAttempt(rand.Text(), only), nil
}

// Prepare puts the tests into a copy of the workspace. No symlink of the author's leads it out of there.
func (a *Attempt) Prepare(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	folder := path.Dir(a.files[0].Path)
	errs := []error{root.MkdirAll(folder, 0o755)}
	beside, _ := os.ReadDir(path.Join(dir, folder))
	for _, entry := range beside {
		if hidden, _ := path.Match(a.hidden, entry.Name()); hidden {
			errs = append(errs, root.RemoveAll(path.Join(folder, entry.Name())))
		}
	}
	for _, f := range a.files {
		errs = append(errs, root.RemoveAll(f.Path), root.WriteFile(f.Path, f.Source, 0o644))
	}
	return errors.Join(errs...)
}

// ErrForged means that a test which must fail was reported as passed.
var ErrForged = errors.New("the results were tampered with: a test that must fail was reported as passed")

// Results reads the attempt's standard output. If the run stopped short, what
// passed until then counts as not run.
func (a *Attempt) Results(stdout []byte) ([]Test, error) {
	tests, canary := a.parse(stdout), NotRun
	if i := slices.IndexFunc(tests, func(t Test) bool { return t.Name == a.canary }); i >= 0 {
		canary = tests[i].Outcome
		tests = slices.Delete(tests, i, i+1)
	}
	if canary == Passed {
		return nil, ErrForged
	}
	for i := range tests {
		t := &tests[i]
		t.Message, t.Traceback = fmt.Sprintf("%.2000s", t.Message), fmt.Sprintf("%.8000s", t.Traceback)
		if t.Outcome == Passed && canary != Violated {
			t.Outcome = NotRun
		}
	}
	return tests, nil
}

// Run tries a suite until each test has a result, and each failure has been
// seen twice. execute returns an attempt's standard output; its error ends the
// run, and is returned with the results so far.
func (s Suite) Run(claims []Claim, execute func(*Attempt) ([]byte, error)) ([]Test, error) {
	tally := tally{claims: claims, failures: map[string]int{}}
	for pending := []string(nil); ; {
		attempt, err := s.Attempt(pending...)
		if err != nil {
			return []Test{{Name: s.File.Path, Outcome: Broken, ErrorType: "SyntaxError", Message: err.Error()}}, nil
		}
		stdout, stopped := execute(attempt)
		results, forged := attempt.Results(stdout)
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
