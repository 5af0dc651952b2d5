// Package adversarial is the result of `acrec adversarial`: what its tests have
// shown about the claims, and how that is presented.
package adversarial

import (
	"fmt"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/projections/status"
)

// A Status is how the workflow ended.
type Status string

// The statuses.
const (
	Pass               Status = "PASS"
	DryRun             Status = "DRY_RUN"
	Inconclusive       Status = "INCONCLUSIVE"
	Cancelled          Status = "CANCELLED"
	BlockedScript      Status = "BLOCKED_DANGEROUS_SCRIPT"
	BlockedOperation   Status = "BLOCKED_DANGEROUS_OPERATION"
	BlockedCost        Status = "BLOCKED_COST"
	FailedTimeout      Status = "FAILED_TIMEOUT"
	FailedImport       Status = "FAILED_IMPORT"
	FailedVerification Status = "FAILED_VERIFICATION"
	FailedAdversarial  Status = "FAILED_ADVERSARIAL"
)

// Answer is the pass, fail or inconclusive that decides the exit status.
func (s Status) Answer() status.Status {
	switch s {
	case Pass, DryRun:
		return status.Pass
	case Inconclusive:
		return status.Inconclusive
	}
	return status.Fail
}

// A Result is what the workflow found. All its text is untrusted.
type Result struct {
	// Status is one of docs/reference/adversarial.md#steps-and-statuses.
	Status  Status `json:"status"`
	Message string `json:"message"`
	Run     string `json:"run"`
	// Tester is the model, or "supplied".
	Tester string `json:"tester"`
	// Cost is in US dollars, and nil where it is unknown.
	Cost      *float64      `json:"cost"`
	Account   event.Account `json:"account"`
	Overrides []string      `json:"overrides"`

	// Stdout and Stderr are the end of what a step that went wrong printed.
	Stdout   string    `json:"stdout"`
	Stderr   string    `json:"stderr"`
	Patterns []Pattern `json:"patterns"`
	// Findings says in sentences what was done against the policy.
	Findings []string       `json:"findings"`
	Failures []Failure      `json:"failures"`
	Tests    []testrun.Test `json:"tests"`
	// Files says what the tests reached of the implementation, once they have run to their end.
	Files []File `json:"files"`
	// TestFiles are the files of tests, and TestFile is the first of them.
	TestFiles []string `json:"test_files,omitempty"`
	TestFile  string   `json:"test_file,omitempty"`
	// Cases are the files that --save-case wrote.
	Cases []string `json:"cases"`

	// Script and Plan are what a dry run would have run. The plan is in sentences.
	Script *Script  `json:"script,omitempty"`
	Plan   []string `json:"plan,omitempty"`
}

// A File is an implementation file, and what the tests reached of it.
type File struct {
	Path    string `json:"path"`
	Reached bool   `json:"reached"`
	// Unreached holds the changed lines that no test executed. Without --changed, every line counts as changed.
	Unreached []int `json:"unreached_lines"`
}

// A Pattern is something that the scan found.
type Pattern struct {
	File string `json:"file"`
	scan.Pattern
}

// A Failure is a `violated` test: one that showed a claim to be false, twice.
type Failure struct {
	Test string `json:"test_name"`
	File string `json:"test_file"`
	// Claim is the claim's id.
	Claim     string `json:"claim_violated"`
	ClaimText string `json:"claim_text"`
	ErrorType string `json:"error_type"`
	Message   string `json:"error_message"`
	Traceback string `json:"traceback"`
}

// A Script is a file that is about to run.
type Script struct {
	Name     string    `json:"name"`
	Source   string    `json:"source"`
	Patterns []Pattern `json:"-"`
}

// Unproven lists why the tests that ran do not prove the claims with the given ids.
// A hollow test supports no claim, and does not count against the tests that do.
func Unproven(claims []string, tests []testrun.Test) (reasons []string) {
	if len(tests) == 0 {
		reasons = append(reasons, "the test runner reported no test")
	}
	passed, hollow := map[string]bool{}, map[string]bool{}
	for _, t := range tests {
		if t.Outcome != testrun.Passed && t.Outcome != testrun.Hollow {
			reasons = append(reasons, fmt.Sprintf("%s is %s", t.Name, t.Outcome))
		}
		for _, id := range t.Claims {
			passed[id] = passed[id] || t.Outcome == testrun.Passed
			hollow[id] = hollow[id] || t.Outcome == testrun.Hollow
		}
	}
	for _, id := range claims {
		switch {
		case passed[id]:
		case hollow[id]:
			reasons = append(reasons, id+" has no test that executed both a check and the implementation")
		default:
			reasons = append(reasons, id+" has no test that passed")
		}
	}
	return reasons
}
