package gate

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/projections/render"
)

// savedTests holds the model's tests. pytest and go skip a folder that starts with a dot.
const savedTests = ".acrec/adversarial/"

// maxCost is that of all the requests, or nil where the price is unknown.
func (in *inputs) maxCost() *float64 {
	var all adversary.Usage
	for _, s := range in.suites {
		usage := in.model.MaxUsage(s.prompt)
		all.Input, all.Output = all.Input+usage.Input, all.Output+usage.Output
	}
	return in.model.Price.Cost(all)
}

// exceeds reports whether the requests could cost more than a limit, if there is one.
func (in *inputs) exceeds(limit *float64) bool {
	if limit == nil {
		return false
	}
	cost := in.maxCost()
	return cost == nil || *cost > *limit
}

// requests lists all that the model is sent, and what is left out.
func (in *inputs) requests() (lines []string) {
	for _, s := range in.suites {
		lines = append(lines, fmt.Sprintf("send %s and the claims to %s at %s for up to %s",
			strings.Join(pathsOf(s.prompt.Files), ", "), in.model.Name, in.model.Endpoint(), render.Count(s.Limit, "test")))
		for _, file := range s.prompt.Imports {
			lines = append(lines, fmt.Sprintf("send with them the definitions in %s (%s)", file.Path, render.Count(len(file.Source), "byte")))
		}
	}
	return append(lines, in.leftOut...)
}

func (w *workflow) costText() string {
	if cost := w.maxCost(); cost != nil {
		return fmt.Sprintf("up to about $%.4f at the prices of %s", *cost, cmp.Or(w.model.Price.AsOf, "acrec.yaml"))
	}
	return "an unknown amount (set adversarial.prices in acrec.yaml)"
}

func (w *workflow) estimate(context.Context) *ending {
	if w.model == nil {
		return w.record("estimate", nil, "supplied tests cost nothing")
	}
	if w.exceeds(w.MaxCost) {
		return w.record("estimate", stop(adversarial.BlockedCost, "%s could cost %s, and --max-cost is $%g", w.model.Name, w.costText(), *w.MaxCost))
	}
	return w.record("estimate", nil, w.costText())
}

func (w *workflow) generate(ctx context.Context) *ending {
	if w.model == nil {
		w.result.TestFiles = w.Tests
		return w.record("generate", nil, "supplied: "+strings.Join(w.Tests, ", "))
	}
	if err := w.model.Ready(); err != nil {
		return w.record("generate", stop(adversarial.Inconclusive, "the model was not asked: %v", err))
	}
	w.Console.Say(fmt.Sprintf("asking %s for tests, costing %s", w.model.Name, w.costText()))
	step := event.Step{Name: "generate", Status: "ok", Details: append([]string{w.endpoint()}, w.requests()...)}
	var end *ending
	for _, s := range w.suites {
		reply, err := w.model.Write(ctx, s.prompt)
		w.addUsage(reply.Usage)
		if err == nil {
			err = w.saveTests(s, reply.Text)
		}
		if err != nil {
			end = stop(adversarial.Inconclusive, "no tests: %v", err)
			step.Status, step.Message = string(end.status), end.message
			break
		}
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

// addUsage leaves the cost unknown once that of any request is.
func (w *workflow) addUsage(usage *adversary.Usage) {
	a := &w.account
	if usage == nil {
		a.Cost = nil
		return
	}
	a.InputTokens, a.OutputTokens = a.InputTokens+usage.Input, a.OutputTokens+usage.Output
	if a.Cost != nil && *usage != (adversary.Usage{}) {
		a.Cost = w.model.Price.Cost(adversary.Usage{Input: a.InputTokens, Output: a.OutputTokens})
	}
}

// saveTests saves the model's tests in the real workspace.
func (w *workflow) saveTests(s *suite, source string) error {
	s.File.Source = []byte(source)
	saved := adversary.File{Path: path.Join(savedTests, w.rec.Header().ID, s.File.Path), Source: s.File.Source}
	s.name, _ = filepath.Rel(w.Recording.Site.Cwd, filepath.Join(w.workspace, saved.Path)) // both are absolute
	w.result.TestFiles = append(w.result.TestFiles, s.name)
	w.account.TestsGenerated += s.Count()
	return writeWithin(w.workspace, saved)
}
