package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/cases/testrun"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/adversarial"
)

var (
	errTimeout     = errors.New("timed out")
	errOutOfMemory = errors.New("the tests ran out of memory, and the sandbox killed them (see --memory)")
)

func (w *workflow) test(ctx context.Context) *ending {
	deadline := time.Now().Add(w.TestsTimeout)
	clear(w.events.used)
	var details []string
	var err error
	for _, s := range w.suites {
		var tests []testrun.Test
		tests, err = w.runSuite(ctx, s, deadline)
		details = append(details, w.addTests(s, tests)...)
		if err != nil {
			break
		}
	}
	if err == nil {
		w.result.Files = w.reach()
	}
	var end *ending
	switch failures := w.result.Failures; {
	case len(failures) > 0:
		end = stop(adversarial.FailedAdversarial, "%s", violations(failures))
	case errors.Is(err, errTimeout):
		end = stop(adversarial.FailedTimeout, "the tests did not finish in %s", w.TestsTimeout)
	case err != nil:
		end = stop(adversarial.Inconclusive, "%v", err)
	}
	w.record("tests", end, details...)
	return cmp.Or(w.judge("tests"), end)
}

// runSuite keeps what the tests printed only where their results do not say it all.
func (w *workflow) runSuite(ctx context.Context, s *suite, deadline time.Time) ([]testrun.Test, error) {
	w.Console.Say("running " + s.name)
	s.Dir = w.rec.Header().Workspace
	var stderr string
	tests, err := s.Run(w.claims, &w.coverage, func(a *adversary.Attempt) ([]byte, error) {
		prepare := func(string) error { return a.Prepare() }
		x := w.execute(ctx, job{argv: a.Argv, env: a.Env, stdin: a.Stdin, prepare: prepare, timeout: max(time.Until(deadline), 1), keep: maxReport})
		stderr = x.stderr.masked(w.rec.Masker())
		return x.stdout.data, cmp.Or(x.failure(), ctx.Err(), w.unchanged())
	})
	if len(tests) == 0 || err != nil {
		w.result.Stderr = stderr
	}
	if len(tests) == 0 && len(w.suites) > 1 {
		w.gaps = append(w.gaps, "the test runner reported no test of "+s.name)
	}
	return tests, err
}

func (x *execution) failure() error {
	switch {
	case x.err != nil:
		return fmt.Errorf("the tests could not be run: %w", x.err)
	case x.end.OutOfMemory:
		return errOutOfMemory
	case x.end.TimedOut:
		return errTimeout
	case x.stdout.cut:
		return fmt.Errorf("the tests printed more than %d MiB", maxReport>>20)
	}
	return nil
}

// addTests takes the tests into the result and the account, and returns a line for each.
func (w *workflow) addTests(s *suite, tests []testrun.Test) (lines []string) {
	for _, t := range tests {
		t.File, t.Message, t.Traceback = s.name, w.rec.Mask(t.Message), w.rec.Mask(t.Traceback)
		w.result.Tests = append(w.result.Tests, t)
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %v: %s %s", t.Name, t.Claims, t.Outcome, t.ErrorType)))
		switch t.Outcome {
		case testrun.Violated:
			w.account.BugsFound++
			w.result.Failures = append(w.result.Failures, adversarial.Failure{
				Test: t.Name, File: t.File, Claim: strings.Join(t.Claims, ", "), ClaimText: w.claimText(t.Claims),
				ErrorType: t.ErrorType, Message: t.Message, Traceback: t.Traceback,
			})
		case testrun.Broken:
			w.account.BrokenTests++
		}
	}
	return lines
}

func (w *workflow) claimText(ids []string) string {
	var texts []string
	for _, c := range w.claims {
		if slices.Contains(ids, c.ID) {
			texts = append(texts, c.Text)
		}
	}
	return strings.Join(texts, "; ")
}

func violations(failures []adversarial.Failure) string {
	var parts []string
	for _, f := range failures {
		parts = append(parts, f.Test+" breaks "+f.Claim)
	}
	return joinFirstFew(parts)
}
