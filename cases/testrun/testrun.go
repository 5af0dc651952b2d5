// Package testrun describes what became of a test. A producer reads that from a
// test runner, and a projection judges and shows it.
package testrun

// An Outcome is what became of a test.
type Outcome string

// The outcomes.
const (
	Passed     Outcome = "passed"
	Violated   Outcome = "violated" // an assertion failed, or the code under test raised an error
	Broken     Outcome = "broken"   // the test itself is at fault
	Flaky      Outcome = "flaky"    // it failed, and did not fail again
	Hollow     Outcome = "hollow"   // it passed, but executed no check or none of the implementation
	Skipped    Outcome = "skipped"
	Unfinished Outcome = "unfinished" // the process ended during it
	NotRun     Outcome = "not run"
)

// A Test is one test and its outcome.
type Test struct {
	Name string `json:"name"`
	// File is the file of tests that holds it.
	File   string   `json:"file,omitempty"`
	Claims []string `json:"claims"`
	// Outcome is `passed`, or one of the others in docs/reference/adversarial.md#steps-and-statuses.
	Outcome   Outcome `json:"outcome"`
	ErrorType string  `json:"error_type,omitempty"`
	Message   string  `json:"message,omitempty"`
	Traceback string  `json:"traceback,omitempty"`
}
