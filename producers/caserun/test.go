package caserun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/caserun/internal/testreport"
	"github.com/acrec/acrec/producers/caserun/internal/testsource"
	"github.com/acrec/acrec/producers/runner"
)

// A testRunner is the way in which one kind of test is run and read.
type testRunner interface {
	// prepare completes the run's command. It comes after the case's setup.
	prepare() error
	// results returns what became of the case's tests, and whether any test at all failed.
	results() (results []testreport.Result, anyFailed bool, err error)
}

// enterProject makes the project a test's workspace, so that the relative paths of
// its policy and its expectations mean what they do to the test.
func (r *run) enterProject() (err error) {
	if r.written.Test == nil {
		return nil
	}
	r.workspace, r.variables["workspace"] = r.variables["project"], r.variables["project"]
	// Policies that limit writes leave the temporary folder open.
	if r.reports, err = os.MkdirTemp(runner.Real(os.TempDir()), "acrec-test-"); err == nil {
		r.folders = append(r.folders, r.reports)
	}
	return err
}

func (r *run) prepareTest() error {
	switch test := r.filled.Test; {
	case test.Go != "":
		r.tests = &goTest{run: r}
	case len(test.Pytest) > 0:
		r.tests = &pytest{r}
	default:
		r.tests = &junitTest{run: r}
	}
	err := r.tests.prepare()
	r.command.Argv = r.startInProject(r.command.Argv)
	return err
}

// startInProject leads a command of a confined test out of the sandbox's workspace, where it begins.
func (r *run) startInProject(argv []string) []string {
	if r.written.Test == nil || !r.confines(r.written) {
		return argv
	}
	return append([]string{"/bin/sh", "-c", `cd "$1" && shift && exec "$@"`, event.CaseShell, r.workspace}, argv...)
}

// runTests runs the command, and publishes a result for each test.
func (r *run) runTests(ctx context.Context, rec Recording) (event.RunEnd, error) {
	end, trouble := r.runCommand(ctx, rec)
	results, anyFailed, err := r.tests.results()
	for _, result := range results {
		publish(rec, r.storedResult(rec, result))
	}
	lastWords := cmp.Or(r.lastLine(stderr), r.lastLine(stdout))
	ranAll := !slices.ContainsFunc(results, func(result testreport.Result) bool { return result.Outcome == testrun.NotRun })
	switch {
	case trouble != nil || end.Exit == nil || end.TimedOut:
		return end, trouble
	case err != nil:
		return end, fmt.Errorf("the tests' results could not be read (%w)%s", err, lastWords)
	case end.Exit.Status() != 0 && !anyFailed && ranAll:
		return end, fmt.Errorf("the test runner ended with %s, although no test failed%s", end.Exit, lastWords)
	}
	return end, nil
}

// maxTestMessage is how many characters of a test's message are kept.
const maxTestMessage = 300

func (r *run) storedResult(rec Recording, result testreport.Result) event.TestResult {
	stored := event.TestResult{Name: result.Name, Outcome: string(result.Outcome)}
	switch credential := rec.CredentialRead(); {
	case result.Outcome == testrun.Passed:
	case credential != "":
		stored.Message = event.Output{}.Withhold(credential).Text
	default:
		// It is masked first, as a secret that is cut in two is not recognised.
		stored.Message = fmt.Sprintf("%.*s", maxTestMessage, rec.Masker().Part(result.Message, 0, len(result.Message)))
	}
	return stored
}

// inProject returns a file's path from the project, or "" if the project has no such file.
func (r *run) inProject(file string) string {
	file = pattern.Absolute(r.workspace, file)
	if info, err := os.Stat(file); err != nil || info.IsDir() || !pattern.Within(file, r.workspace) {
		return ""
	}
	relative, _ := filepath.Rel(r.workspace, file) // both are absolute
	return relative
}

// isCode implements testreport.IsCode.
func (r *run) isCode(file string) bool {
	file = r.inProject(file)
	if file == "" || cases.InClutter(file) || pattern.Match("vendor/**", file) {
		return false
	}
	return !testsource.IsTestFile(file) && !slices.Contains(r.TestFiles[r.written].names, file)
}
