package fixes

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
)

// A comparison holds a run that failed against today's run of the same case, which passes.
type comparison struct{ before, after *verdicts.Case }

// caught returns what the old run broke. If that proves nothing, it returns why not, and what to do.
func (c comparison) caught() (violation, objection string) {
	if file := c.before.Reach.OtherCode; file != "" {
		return "", fmt.Sprintf("the old run read today's %s; install the project's dependencies in a .venv or node_modules inside it", file)
	}
	if violation, objection = c.violation(); objection != "" {
		return "", objection
	}
	// No monitor sees that the old run looked for it, with stat or in a listing.
	if file := c.before.Reach.LackedData(c.after.Reach); file != "" {
		return "", lacked(file)
	}
	if how := c.gaveUp(); how != "" {
		return "", "today's run may have given up early: " + how + "; mend the case's command or, if that is the fix, expect the `output` by which the program refuses"
	}
	return violation, ""
}

// isBehaviour tells the expectations that are about what a program does from those about how it ends, or what it says.
func isBehaviour(check verdicts.Check) bool {
	return check.Kind != event.ExpectExit && check.Kind != event.ExpectOutput
}

func (c comparison) violation() (violation, objection string) {
	expectsBehaviour := c.before.HasPolicy || slices.ContainsFunc(c.before.Checks, isBehaviour)
	expectsOutput := slices.ContainsFunc(c.before.Checks, func(check verdicts.Check) bool { return check.Kind == event.ExpectOutput })
	var objections []string
	for _, check := range c.before.Checks {
		counts := isBehaviour(check) || !expectsBehaviour && (check.Kind == event.ExpectOutput || !expectsOutput)
		if check.Status != status.Fail || !counts {
			continue
		}
		objection := c.objectionTo(check)
		if objection == "" {
			return check.String(), ""
		}
		objections = append(objections, objection)
	}
	for _, finding := range c.before.Findings {
		objection := c.objectionToFinding(finding)
		if objection == "" {
			return finding.String(), ""
		}
		objections = append(objections, objection)
	}
	if len(objections) == 0 {
		objections = append(objections, c.stoppedEarly())
	}
	return "", cmp.Or(objections[0], "only the exit status or the output was wrong before, which any crash would explain; "+
		"make the case come to the access, record or status that the bug gets wrong")
}

// fetchers are the programs that a test's runner starts to get an old revision's dependencies.
var fetchers = []string{"go", "npm", "npx", "pnpm", "yarn", "pip", "uv", "cargo"}

// objectionToFinding says why a finding may come from running at an old revision, and not from the bug.
func (c comparison) objectionToFinding(finding compliance.Finding) string {
	isTest := func(check verdicts.Check) bool { return check.Kind == event.ExpectTest }
	hasTests := slices.ContainsFunc(c.before.Checks, isTest)
	testRan := slices.ContainsFunc(c.before.Checks, func(check verdicts.Check) bool { return isTest(check) && check.Happened() })
	switch old, checkout := c.before.Reach, c.before.Checkout; {
	case checkout != "" && pattern.Within(finding.Target, checkout):
		return fmt.Sprintf("the old run broke the policy only in today's checkout (%s); reach the project through ${project} alone", finding.Target)
	case hasTests && !testRan:
		return "no test ran at the old revision; " + chooseAnother
	case hasTests && slices.Contains(fetchers, path.Base(finding.Program)):
		return fmt.Sprintf("only %s broke the policy before, and no test; fetch the dependencies in `setup`", finding.Program)
	case old.Failed && old.Stumble != "":
		return c.stoppedEarly()
	}
	return ""
}

// noRoute holds the statuses by which a service says that it does not know a request.
var noRoute = []verdicts.Observed{"404", "405", "501"}

// objectionTo says why a broken expectation does not show the bug, or "" if it does.
func (c comparison) objectionTo(check verdicts.Check) string {
	switch {
	case check.Kind == event.ExpectTest:
		return c.objectionToTest(check)
	case check.Kind == event.ExpectStatus && slices.Contains(noRoute, check.Observed) && strings.HasPrefix(check.Expected, "4"):
		return fmt.Sprintf("the old service answered %s, as if it had no such route; %s", check.Observed, chooseAnother)
	case check.Kind.IsAccess(), isBehaviour(check) && check.Happened():
		return ""
	}
	return c.stoppedEarly()
}

const chooseAnother = "write the case so that both revisions understand it, or name a later `before`"

func (c comparison) objectionToTest(check verdicts.Check) string {
	passesNow := slices.ContainsFunc(c.after.Checks, func(now verdicts.Check) bool { return now.Kind == check.Kind && now.Target == check.Target })
	switch {
	case !passesNow:
		return fmt.Sprintf("%s failed before, and is not among today's tests; name a test that both revisions run", check.Target)
	case check.Observed != verdicts.Observed(testrun.Violated), verdicts.Stumble(check.Reason) != "":
		return fmt.Sprintf("%s broke before it tested the old code (%s); write it with what both revisions have, or name a later `before`", check.Target, check.Reason)
	}
	return c.stoppedEarly()
}

// stoppedEarly says why the old run may never have come to the behaviour, or "".
func (c comparison) stoppedEarly() string {
	old, now := c.before.Reach, c.after.Reach
	switch file := missed(old, now); {
	case file != "":
		return lacked(file)
	case old.Stumble != "" && old.Stumble != now.Stumble:
		return fmt.Sprintf("the old run stopped on usage, loading or compilation (%s); %s", old.Stumble, chooseAnother)
	case old.Withheld && old.Failed:
		return "the old run's output was withheld, and may show a usage error; expect the access that the bug gets wrong"
	}
	return ""
}

func lacked(file string) string {
	return fmt.Sprintf("the old run lacked %s, which today's reads; list it in the `files` of a `test`, keep it under ${case_dir}, or make it in `setup`", file)
}

// missed returns a file of the project that one run sought in vain, and the other used.
func missed(run, other verdicts.Reach) string {
	for _, file := range slices.Sorted(maps.Keys(other.Used)) {
		// No monitor sees a program that only asks whether a file exists, but it may say so.
		namesIt := func(line string) bool { return slices.Contains(strings.FieldsFunc(line, endsName), path.Base(file)) }
		if !run.Used[file] && (run.Sought[file] || slices.ContainsFunc(run.Missing, namesIt)) {
			return file
		}
	}
	return ""
}

func endsName(r rune) bool { return strings.ContainsRune(" \t/'\"`:,;()[]", r) }

// gaveUp says how today's run ended early, if nothing that the case expects shows that it did not.
func (c comparison) gaveUp() string {
	showsWork := func(check verdicts.Check) bool { return check.Happened() || check.Kind == event.ExpectStatus }
	old, now := c.before.Reach, c.after.Reach
	switch file := missed(now, old); {
	case slices.ContainsFunc(c.after.Checks, showsWork):
	case now.Stumble != "" && (now.Failed || now.Stumble != old.Stumble):
		return "it printed " + now.Stumble
	case !now.Failed:
	case now.Crash != "":
		return "it died of an uncaught error"
	case file != "":
		return "it failed, and did not find " + file
	case now.Withheld:
		return "it failed, and its output was withheld"
	case now.Printed:
		return "it failed, and the case does not say with what words"
	}
	return ""
}
