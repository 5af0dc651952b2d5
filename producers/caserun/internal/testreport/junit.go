package testreport

import (
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/producers/caserun/internal/testsource"
)

// A JUnit gathers the tests of one or more JUnit XML reports.
type JUnit struct {
	IsCode IsCode
	// IsFile reports whether a name is a file's. Runners list a file that they could not load as a test.
	IsFile func(name string) bool

	tests   []testCase
	results []Result
	// loadError is why the first such file could not be loaded.
	loadError string
}

type testSuite struct {
	Name   string      `xml:"name,attr"`
	Suites []testSuite `xml:"testsuite"`
	Cases  []testCase  `xml:"testcase"`
}

type testCase struct {
	Name    string `xml:"name,attr"`
	Class   string `xml:"classname,attr"`
	Failure *fault `xml:"failure"`
	Error   *fault `xml:"error"`
	Skipped *fault `xml:"skipped"`
	// Status is how GoogleTest and CTest tell of a test that did not run.
	Status string `xml:"status,attr"`
	Stderr string `xml:"system-err"`

	suite string
}

type fault struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Read adds a report.
func (j *JUnit) Read(report io.Reader) error {
	var root testSuite
	if err := xml.NewDecoder(report).Decode(&root); err != nil {
		return err
	}
	j.addSuite(root)
	return nil
}

func (j *JUnit) addSuite(suite testSuite) {
	for _, test := range suite.Cases {
		test.suite = suite.Name
		j.add(test)
	}
	for _, inner := range suite.Suites {
		j.addSuite(inner)
	}
}

var pytestError = regexp.MustCompile(`(?m)^E +(\w+(Error|Exception).*)`)

func (j *JUnit) add(test testCase) {
	result := Result{Name: test.Name, Outcome: testrun.Passed}
	failure := cmp.Or(test.Failure, test.Error)
	isUncollected := failure != nil && failure.Message == "collection failure"
	switch {
	case isUncollected:
		result.Outcome, result.Message = testrun.NotRun, "collection failed"
		if match := pytestError.FindStringSubmatch(failure.Text); match != nil {
			result.Message += ": " + match[1]
		}
		j.loadError = cmp.Or(j.loadError, test.Name+": "+result.Message)
	case j.IsFile(test.Name) && failure == nil:
		return // the file has no tests
	case j.IsFile(test.Name):
		result.Outcome, result.Message = testrun.NotRun, "it could not be loaded: "+failure.summary()
		j.loadError = cmp.Or(j.loadError, test.Name+": "+result.Message)
	case test.Skipped != nil:
		result.Outcome, result.Message = testrun.Skipped, test.Skipped.summary()
	case failure != nil:
		result.Outcome, result.Message = j.blame(failure, test.Failure == nil), oneLine(cmp.Or(failure.Message, failure.summary()))
		if refusal := refusedStart.FindString(test.Stderr); refusal != "" {
			result.Outcome, result.Message = testrun.Broken, refusal+"; "+result.Message
		}
	case slices.Contains([]string{"notrun", "disabled", "skipped"}, strings.ToLower(test.Status)):
		result.Outcome, result.Message = testrun.Skipped, "its status is "+test.Status
	}
	j.tests, j.results = append(j.tests, test), append(j.results, result)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (f *fault) summary() string { return firstLine(cmp.Or(f.Message, f.Text, f.Type)) }

var (
	// outsideTest matches a failure of what surrounds a test: its fixtures, its hooks or its clock.
	outsideTest = regexp.MustCompile(`^(hookFailed|cancelledByParent|testTimeoutFailure|testAborted)\n|(?m)^(failed on (setup|teardown)|` +
		`(Test|Hook) timed out|Failed: Timeout|\[XPASS|(Failed: )?async def functions are not)|Exceeded timeout of`)
	// beforeBehaviour matches the errors of code that lacks what the test asks for, whichever frames they pass.
	beforeBehaviour = regexp.MustCompile(`(?m)^(ModuleNotFoundError|ImportError|SystemExit: 2$)|Cannot find (module|package)`)
	// wrappedCall matches a call that does not fit, which a decorator passed on.
	wrappedCall = regexp.MustCompile(`\(.*\*\*?\w+\)\n[ ^~\n]*E +TypeError: .* argument`)
	// lackedName matches Python's errors for a function or a parameter that is not there.
	lackedName = regexp.MustCompile(`(?m)^E +(AttributeError: .* has no attribute|TypeError: .*\(\) (got an unexpected|missing \d|takes ).*argument)`)
	// refusedStart matches what a program that a test starts prints if it lacks what it is asked for.
	refusedStart = regexp.MustCompile(`(?m)^.*(error: unrecognized arguments|error: argument .*invalid choice|Error: No such (option|command)|: can't open file |: No module named ).*`)
	assertion    = regexp.MustCompile(`(?m)^(assert |Failed: |(Error: )?expect\()|^[\w.:]*(Assertion|ComparisonFailure|Expectation)|^(Error: )?Snapshot .* mismatched`)
	errorName    = regexp.MustCompile(`(?m)^\[?[\w.]*(Error|Exception)\b|^[\w.]+: |^testCodeFailure$`)
	nodeCause    = regexp.MustCompile(`(?m)^\s*cause: (.*)`)
)

// blame tells whose fault a failure is. isError says that the runner did not take it for an assertion.
func (j *JUnit) blame(f *fault, isError bool) testrun.Outcome {
	// The rest of the text may quote source code, which holds assertions that never ran.
	heading := f.Type + "\n" + f.summary()
	if cause := nodeCause.FindStringSubmatch(f.Text); cause != nil {
		heading += "\n" + cause[1]
	}
	switch {
	case outsideTest.MatchString(heading), beforeBehaviour.MatchString(heading), wrappedCall.MatchString(f.Text), j.asksForTooMuch(f.Text):
		return testrun.Broken
	case assertion.MatchString(heading), j.IsCode.appearsIn(f.Text):
		return testrun.Violated
	case isError, errorName.MatchString(heading), pytestRaised.MatchString(f.Text):
		return testrun.Broken
	}
	return testrun.Violated
}

// asksForTooMuch reports whether the test itself used a name that the code lacks. That stays its own
// fault where the error then passes through the code, as from a callback, or into pytest.raises.
func (j *JUnit) asksForTooMuch(trace string) bool {
	return slices.ContainsFunc(lackedName.FindAllStringIndex(trace, -1), func(at []int) bool {
		frames := frame.FindAllString(trace[:at[0]], -1)
		if len(frames) == 0 {
			return false
		}
		innermost := frames[len(frames)-1]
		return !j.IsCode.appearsIn(innermost) && testsource.IsTestFile(frame.FindStringSubmatch(innermost)[1])
	})
}

// pytestRaised matches pytest's account of an exception, whatever its name.
var pytestRaised = regexp.MustCompile(`(?m)^E {3}`)

// Named returns the results of the tests that have these names, with or without their group's.
func (j *JUnit) Named(names []string) []Result {
	return choose(j.results, names, func(name string, i int) bool {
		test := j.tests[i]
		groups := strings.Split(test.Name, " > ")
		spellings := []string{test.Name, groups[len(groups)-1], test.suite + " > " + test.Name, test.Class + "." + test.Name}
		return slices.ContainsFunc(spellings, func(spelling string) bool { return pattern.Text(name, spelling) })
	}, j.loadError)
}

// Pytest returns the results of the tests that pytest takes for these files, folders and node ids.
func (j *JUnit) Pytest(ids []string) []Result {
	results := slices.Clone(j.results)
	for i, test := range j.tests {
		results[i].Name = strings.TrimPrefix(test.Class+"."+test.Name, ".")
	}
	return choose(results, ids, func(id string, i int) bool {
		wanted, name := dotted(id), results[i].Name
		isItsFile := j.tests[i].Class == "" && isWithin(wanted, name)
		return wanted == "." || isWithin(name, wanted) || isItsFile
	}, j.loadError)
}

// dotted spells a node id as pytest's report does: tests/a.py::T::b[x] is tests.a.T.b[x].
func dotted(id string) string {
	id, parameters, hasParameters := strings.Cut(id, "[")
	names := strings.Split(id, "::")
	names[0] = strings.ReplaceAll(strings.TrimSuffix(path.Clean(names[0]), ".py"), "/", ".")
	if hasParameters {
		return strings.Join(names, ".") + "[" + parameters
	}
	return strings.Join(names, ".")
}

func isWithin(name, group string) bool {
	return name == group || strings.HasPrefix(name, group+".") || strings.HasPrefix(name, group+"[")
}

// HasFailure reports whether any test at all explains a runner's failing status.
func (j *JUnit) HasFailure() bool {
	return slices.ContainsFunc(j.tests, func(test testCase) bool { return test.Failure != nil || test.Error != nil })
}
