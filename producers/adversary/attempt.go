package adversary

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/scan"
)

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

	dir    string
	probes *probes
	files  []File
	hidden string // a pattern for the files beside the tests that are removed
	canary string
	parse  func(stdout []byte) []testrun.Test
}

// attempt prepares to run the named tests, or all of them, with or without probes.
func (s Suite) attempt(only []string, measure bool) (a *Attempt, err error) {
	p := newProbes(s.Dir, s.Subjects, measure)
	if s.Language != scan.Go {
		a = s.pytestAttempt(rand.Text(), only, p)
	} else if a, err = s.goAttempt(rand.Text(), only, p); err != nil {
		return nil, err
	}
	a.dir, a.probes, a.files, a.Env = s.Dir, p, append(a.files, p.files...), append(a.Env, p.env...)
	return a, nil
}

// Prepare puts the tests into the copy of the workspace. No symlink of the author's leads it out of there.
func (a *Attempt) Prepare() error {
	root, err := os.OpenRoot(a.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	folder := path.Dir(a.files[0].Path)
	errs := []error{root.MkdirAll(folder, 0o755), root.Mkdir(a.probes.folder, 0o755), root.Chmod(a.probes.folder, 0o755)}
	beside, _ := os.ReadDir(path.Join(a.dir, folder))
	for _, entry := range beside {
		if hidden, _ := path.Match(a.hidden, entry.Name()); hidden {
			errs = append(errs, root.RemoveAll(path.Join(folder, entry.Name())))
		}
	}
	for _, f := range a.files {
		errs = append(errs, root.RemoveAll(f.Path), root.WriteFile(f.Path, f.Source, 0o644), root.Chmod(f.Path, 0o644))
	}
	// The sandbox's user may be another.
	return errors.Join(append(errs, root.Chmod(path.Join(a.probes.folder, logName), 0o666))...)
}

// errForged means that a test which must fail was reported as passed.
var errForged = errors.New("the results were tampered with: a test that must fail was reported as passed")

// results reads the attempt's standard output. If the run stopped short, what
// passed until then counts as not run.
func (a *Attempt) results(stdout []byte) ([]testrun.Test, error) {
	tests, canary := a.parse(stdout), testrun.NotRun
	if i := slices.IndexFunc(tests, func(t testrun.Test) bool { return t.Name == a.canary }); i >= 0 {
		canary = tests[i].Outcome
		tests = slices.Delete(tests, i, i+1)
	}
	if canary == testrun.Passed {
		return nil, errForged
	}
	for i := range tests {
		t := &tests[i]
		t.Message, t.Traceback = fmt.Sprintf("%.2000s", t.Message), fmt.Sprintf("%.8000s", t.Traceback)
		if t.Outcome == testrun.Passed && canary != testrun.Violated {
			t.Outcome = testrun.NotRun
		}
	}
	return tests, nil
}
