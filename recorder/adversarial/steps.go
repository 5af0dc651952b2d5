package adversarial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/render"
)

// savedTests holds the model's tests. pytest and go pass over a folder that starts with a dot.
const savedTests = ".acrec/adversarial/"

func (w *workflow) dryRun() *ending {
	script := w.scan(w.Verify, w.script)
	tests := "take the tests from " + w.Tests
	if w.model != nil {
		tests = fmt.Sprintf("send %s and the claims to %s at %s for up to %s, costing %s", strings.Join(w.suite.Subjects, ", "),
			w.model.Name, w.model.Endpoint(), render.Count(w.suite.Limit, "test"), w.quote())
	}
	w.result.Script, w.result.Plan = &script, []string{
		fmt.Sprintf("run `%s` %s, for at most %s", event.CommandLine(w.argv), w.confinement(), w.VerificationTimeout),
		tests,
		fmt.Sprintf("run them as %s in a fresh copy, for at most %s, against %s", w.suite.File.Path, w.TestsTimeout, render.Count(len(w.claims), "claim")),
	}
	return stop(DryRun, "nothing was run")
}

func (w *workflow) confinement() string {
	switch box := w.Recording.Sandbox; {
	case box.Engine == sandbox.None:
		return "with NO SANDBOX, on a copy of the workspace"
	case box.AllowNetwork:
		return "in the sandbox, WITH the network"
	}
	return "in the sandbox, with no network"
}

func (w *workflow) scan(name string, file adversary.File) Script {
	script := Script{Name: name, Source: string(file.Source)}
	for _, p := range scan.Source(file.Path, file.Source).Patterns {
		script.Patterns = append(script.Patterns, Pattern{File: name, Pattern: p})
	}
	w.result.Patterns = append(w.result.Patterns, script.Patterns...)
	return script
}

func (w *workflow) vetScript(ctx context.Context) *ending {
	return w.vet(ctx, "verification", w.scan(w.Verify, w.script))
}

// vetTests takes a reply that is not code as the model's failure, and not as a danger.
func (w *workflow) vetTests(ctx context.Context) *ending {
	script := w.scan(w.result.TestFile, w.suite.File)
	if w.model != nil && len(script.Patterns) == 1 && script.Patterns[0].Kind == scan.Unparsed {
		w.account.BrokenTests++
		return w.record("scan-tests", stop(Inconclusive, "the model's tests cannot be read: %s", script.Patterns[0].Description))
	}
	return w.vet(ctx, "tests", script)
}

// vet stops a script in which the scan found something, and asks whether any other may run.
func (w *workflow) vet(ctx context.Context, what string, script Script) *ending {
	name := script.Name
	var found []string
	for _, p := range script.Patterns {
		found = append(found, fmt.Sprintf("line %d: %s: %s", p.Line, p.Kind, p.Description))
	}
	if len(found) > 0 && !w.AllowDangerous {
		return w.record("scan-"+what, stop(BlockedScript, "%s looks dangerous at %s; --allow-dangerous runs it all the same", name, sentence(found)), found...)
	}
	w.record("scan-"+what, nil, found...)
	if w.AutoConfirm {
		return w.record("confirm-"+what, nil, "by --auto-confirm")
	}
	if !w.Console.Confirm(ctx, script, fmt.Sprintf("Run %s %s?", name, w.confinement())) {
		return w.record("confirm-"+what, stop(Cancelled, "running %s was not confirmed; where nobody can answer, give --auto-confirm", name))
	}
	return w.record("confirm-"+what, nil, "by the user")
}

func (w *workflow) verify(ctx context.Context) *ending {
	w.Console.Say("running " + w.Verify)
	x := w.execute(ctx, job{argv: w.argv, timeout: w.VerificationTimeout, prepare: func(dir string) error { return writeWithin(dir, w.script) }})
	w.result.Stdout, w.result.Stderr = w.rec.Mask(x.stdout.String()), w.rec.Mask(x.stderr.String())
	end := w.record("verification", x.verdict(w.Verify, w.VerificationTimeout))
	if end = cmp.Or(w.judge("verification"), end); end == nil {
		w.result.Stdout, w.result.Stderr = "", ""
	}
	return end
}

// verdict says how a verification script fared. One that ran out of memory can still exit 0.
func (x *execution) verdict(name string, timeout time.Duration) *ending {
	importError := regexp.MustCompile(`(?m)^(?:E +)?((?:ImportError|ModuleNotFoundError): .*|\S*python[\d.]*: No module named .*)`)
	switch missing := importError.FindStringSubmatch(x.stderr.String() + "\n" + x.stdout.String()); {
	case x.err != nil:
		return stop(Inconclusive, "%s could not be run: %v", name, x.err)
	case x.end.OutOfMemory:
		return stop(FailedVerification, "%s ran out of memory, and the sandbox killed it (see --memory)", name)
	case x.end.TimedOut:
		return stop(FailedTimeout, "%s did not finish in %s", name, timeout)
	case x.end.Exit.Status() == 0:
		return nil
	case regexp.MustCompile(`(?mi)^MemoryError|out of memory|cannot allocate memory`).MatchString(x.stderr.String()):
		return stop(FailedVerification, "%s ran out of memory, by its own report (see --memory)", name)
	case missing != nil:
		return stop(FailedImport, "%s failed on an import: %s", name, missing[1])
	}
	return stop(FailedVerification, "%s failed with %s", name, x.end.Exit)
}

func (w *workflow) brief() adversary.Brief {
	return adversary.Brief{Language: w.suite.Language, Files: w.subjects, Claims: w.claims, TestFile: w.suite.File.Path, MaxTests: w.suite.Limit}
}

func (w *workflow) ceiling() *float64 { return w.model.Price.Cost(w.brief().Ceiling()) }

func (w *workflow) quote() string {
	if cost := w.ceiling(); cost != nil {
		return fmt.Sprintf("up to about $%.4f at the prices of %s", *cost, cmp.Or(w.model.Price.AsOf, "acrec.yaml"))
	}
	return "an unknown amount (set adversarial.prices in acrec.yaml)"
}

func (w *workflow) estimate(context.Context) *ending {
	if w.model == nil {
		return w.record("estimate", nil, "supplied tests cost nothing")
	}
	if cost := w.ceiling(); w.MaxCost != nil && (cost == nil || *cost > *w.MaxCost) {
		return w.record("estimate", stop(BlockedCost, "%s could cost %s, and --max-cost is $%g", w.model.Name, w.quote(), *w.MaxCost))
	}
	return w.record("estimate", nil, w.quote())
}

func (w *workflow) generate(ctx context.Context) *ending {
	if w.model == nil {
		w.result.TestFile = w.Tests
		return w.record("generate", nil, "supplied: "+w.Tests)
	}
	if err := w.model.Ready(); err != nil {
		return w.record("generate", stop(Inconclusive, "the model was not asked: %v", err))
	}
	w.Console.Say(fmt.Sprintf("asking %s for tests, costing %s", w.model.Name, w.quote()))
	reply, err := w.model.Write(ctx, w.brief())
	w.charge(reply.Usage)
	step := event.Step{Name: "generate", Status: "ok", Details: []string{w.endpoint()}}
	var end *ending
	if err == nil {
		err = w.keep(reply.Text)
	}
	if err != nil {
		end = stop(Inconclusive, "no tests: %v", err)
		step.Status, step.Message = string(end.status), end.message
	}
	step.Digests, step.Account = w.digests(), new(w.account)
	w.publish(step)
	return end
}

func (w *workflow) endpoint() string {
	if w.model.Attested() {
		return w.model.Endpoint() + ", with zero data retention as the operator attests"
	}
	return w.model.Endpoint() + ", with no assurance about data retention"
}

func (w *workflow) charge(usage *adversary.Usage) {
	if usage == nil {
		w.account.Cost = nil
	} else if *usage != (adversary.Usage{}) {
		w.account.InputTokens, w.account.OutputTokens, w.account.Cost = usage.Input, usage.Output, w.model.Price.Cost(*usage)
	}
}

// keep saves the model's tests in the real workspace.
func (w *workflow) keep(source string) error {
	w.suite.File.Source = []byte(source)
	saved := adversary.File{Path: path.Join(savedTests, w.rec.Header().ID, path.Base(w.suite.File.Path)), Source: w.suite.File.Source}
	w.result.TestFile, _ = filepath.Rel(w.Recording.Site.Cwd, filepath.Join(w.workspace, saved.Path)) // both are absolute
	w.account.TestsGenerated = w.suite.Count()
	return writeWithin(w.workspace, saved)
}

var (
	errTimeout     = errors.New("timed out")
	errOutOfMemory = errors.New("the tests ran out of memory, and the sandbox killed them (see --memory)")
)

func (w *workflow) test(ctx context.Context) *ending {
	w.Console.Say("running " + w.result.TestFile)
	deadline := time.Now().Add(w.TestsTimeout)
	w.watch.touched = false
	tests, err := w.suite.Run(w.claims, func(a *adversary.Attempt) ([]byte, error) {
		x := w.execute(ctx, job{argv: a.Argv, env: a.Env, stdin: a.Stdin, prepare: a.Prepare, timeout: max(time.Until(deadline), 1), keep: maxReport})
		w.result.Stderr = w.rec.Mask(x.stderr.String())
		return x.stdout.data, cmp.Or(x.trouble(), ctx.Err(), w.unchanged())
	})
	details := w.tally(tests)
	var end *ending
	switch failures := w.result.Failures; {
	case len(failures) > 0:
		end = stop(FailedAdversarial, "%s", violations(failures))
	case errors.Is(err, errTimeout):
		end = stop(FailedTimeout, "the tests did not finish in %s", w.TestsTimeout)
	case err != nil:
		end = stop(Inconclusive, "%v", err)
	}
	if len(tests) > 0 && err == nil {
		w.result.Stderr = "" // the results say it all
	}
	w.record("tests", end, details...)
	return cmp.Or(w.judge("tests"), end)
}

func (x *execution) trouble() error {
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

// tally takes the tests into the result and the account, and returns a line for each.
func (w *workflow) tally(tests []adversary.Test) (lines []string) {
	for _, t := range tests {
		t.Message, t.Traceback = w.rec.Mask(t.Message), w.rec.Mask(t.Traceback)
		w.result.Tests = append(w.result.Tests, t)
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %v: %s %s", t.Name, t.Claims, t.Outcome, t.ErrorType)))
		switch t.Outcome {
		case adversary.Violated:
			w.account.BugsFound++
			w.result.Failures = append(w.result.Failures, Failure{
				Test: t.Name, Claim: strings.Join(t.Claims, ", "), ClaimText: w.claimText(t.Claims),
				ErrorType: t.ErrorType, Message: t.Message, Traceback: t.Traceback,
			})
		case adversary.Broken:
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

func violations(failures []Failure) string {
	var parts []string
	for _, f := range failures {
		parts = append(parts, f.Test+" breaks "+f.Claim)
	}
	return sentence(parts)
}

// sentence joins the first few of some remarks.
func sentence(parts []string) string {
	const most = 4
	if len(parts) > most {
		return fmt.Sprintf("%s; and %d more", strings.Join(parts[:most], "; "), len(parts)-most)
	}
	return strings.Join(parts, "; ")
}
