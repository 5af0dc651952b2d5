package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/guard/scan"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/projections/render"
)

func (w *workflow) dryRun() *ending {
	script := w.scan(w.Verify, w.script)
	plan := []string{fmt.Sprintf("run `%s` %s, for at most %s", event.CommandLine(w.argv), w.sandboxText(), w.VerificationTimeout)}
	var places []string
	for _, s := range w.suites {
		places = append(places, s.File.Path)
	}
	if w.model == nil {
		plan = append(plan, "take the tests from "+strings.Join(w.Tests, ", "))
	} else {
		plan = append(append(plan, w.requests()...), "pay "+w.costText())
	}
	w.result.Script, w.result.Plan = &script, append(plan, fmt.Sprintf("run the tests as %s in a fresh copy, for at most %s, against %s",
		strings.Join(places, ", "), w.TestsTimeout, render.Count(len(w.claims), "claim")))
	return stop(adversarial.DryRun, "nothing was run")
}

func (w *workflow) sandboxText() string {
	switch box := w.Recording.Sandbox; {
	case box.Engine == sandbox.None:
		return "with NO SANDBOX, on a copy of the workspace"
	case box.AllowNetwork:
		return "in the sandbox, WITH the network"
	}
	return "in the sandbox, with no network"
}

func (w *workflow) scan(name string, file adversary.File) adversarial.Script {
	script := adversarial.Script{Name: name, Source: string(file.Source)}
	for _, p := range scan.Source(file.Path, file.Source).Patterns {
		script.Patterns = append(script.Patterns, adversarial.Pattern{File: name, Pattern: p})
	}
	w.result.Patterns = append(w.result.Patterns, script.Patterns...)
	return script
}

func (w *workflow) reviewScript(ctx context.Context) *ending {
	return w.review(ctx, "verification", w.scan(w.Verify, w.script))
}

// reviewTests takes a reply that is not code as the model's failure, and not as a danger.
func (w *workflow) reviewTests(ctx context.Context) *ending {
	for _, s := range w.suites {
		script := w.scan(s.name, s.File)
		if w.model != nil && len(script.Patterns) == 1 && script.Patterns[0].Kind == scan.Unparsed {
			w.account.BrokenTests++
			return w.record("scan-tests", stop(adversarial.Inconclusive, "the model's tests cannot be read: %s", script.Patterns[0].Description))
		}
		if end := w.review(ctx, "tests", script); end != nil {
			return end
		}
	}
	return nil
}

// review stops a script in which the scan found something, and asks whether any other may run.
func (w *workflow) review(ctx context.Context, what string, script adversarial.Script) *ending {
	name := script.Name
	var found []string
	for _, p := range script.Patterns {
		found = append(found, fmt.Sprintf("line %d: %s: %s", p.Line, p.Kind, p.Description))
	}
	if len(found) > 0 && !w.AllowDangerous {
		return w.record("scan-"+what, stop(adversarial.BlockedScript, "%s looks dangerous at %s; --allow-dangerous runs it all the same", name, joinFirstFew(found)), found...)
	}
	w.record("scan-"+what, nil, found...)
	if w.AutoConfirm {
		return w.record("confirm-"+what, nil, "by --auto-confirm")
	}
	if !w.Console.Confirm(ctx, script, fmt.Sprintf("Run %s %s?", name, w.sandboxText())) {
		return w.record("confirm-"+what, stop(adversarial.Cancelled, "running %s was not confirmed; where nobody can answer, give --auto-confirm", name))
	}
	return w.record("confirm-"+what, nil, "by the user")
}
