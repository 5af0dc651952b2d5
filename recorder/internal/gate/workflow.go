// Package gate is the workflow in which a second model tests an author's
// claims: it scans, confirms, runs and judges the author's script and then the
// model's tests, all in one recording. It knows nothing of flags or terminals.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/adversary"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/costs"
	"github.com/acrec/acrec/recorder"
)

// Options are a run's inputs and safeguards. Paths are relative to the site's folder.
type Options struct {
	// Recording must have a Site and a Sandbox.
	Recording recorder.Options
	Console   Console

	// Files and those changed since the revision Changed are the implementation.
	Files          []string
	Changed        string
	Claims, Verify string
	// Tests are files that take the model's place.
	Tests []string

	// Tier defaults to the fast one. Author is the model that wrote the code.
	Tier     adversary.Tier
	Author   string
	MaxTests int
	// MaxCost is in US dollars. Nil is no limit.
	MaxCost *float64

	// A zero timeout is the default one.
	VerificationTimeout, TestsTimeout                   time.Duration
	DryRun, AllowDangerous, AutoConfirm, AllowSameModel bool

	Ticket, CostLog string
	// SaveCase is the folder in which failing tests become cases.
	SaveCase string
	// Force lets a saved case replace a file that differs from it.
	Force bool
}

// A Console is the person who started the workflow. Its texts are untrusted.
type Console interface {
	Say(text string)
	// Confirm shows a script, and reports whether it may run.
	Confirm(ctx context.Context, script adversarial.Script, question string) bool
}

type workflow struct {
	Options
	*inputs
	rec       *recorder.Recording
	result    adversarial.Result
	account   event.Account
	end       event.RunEnd
	events    *eventBuffer
	judgement compliance.Options
	gaps      []string // the evidence found missing so far
	coverage  adversary.Coverage
	copyUsed  bool
}

// An ending is why the workflow stops. A step that returns nil lets it go on.
type ending struct {
	status  adversarial.Status
	message string
}

func stop(status adversarial.Status, format string, args ...any) *ending {
	return &ending{status, fmt.Sprintf(format, args...)}
}

// Run runs the workflow. With bad input there is only an error, and no run. An
// error beside a result is about the cost log or the saved cases.
func Run(ctx context.Context, opts Options) (*adversarial.Result, error) {
	opts.VerificationTimeout = cmp.Or(opts.VerificationTimeout, 5*time.Minute)
	opts.TestsTimeout = cmp.Or(opts.TestsTimeout, 10*time.Minute)
	in, err := load(opts)
	if err != nil {
		return nil, err
	}
	w := &workflow{Options: opts, inputs: in, account: event.Account{Ticket: opts.Ticket, Model: in.tester(), Cost: new(0.0)}}
	if err := w.begin(); err != nil {
		return nil, err
	}
	return w.finish(w.proceed(ctx))
}

func (w *workflow) begin() (err error) {
	// Find out that the log cannot be written before there is anything to pay.
	if err := appendCosts(w.path(w.CostLog)); err != nil {
		return err
	}
	opts := w.Recording
	opts.Case = cmp.Or(opts.Case, "adversarial "+event.CommandLine(w.paths()))
	opts.Workspace, opts.Dir = w.workspace, w.workspace
	if w.DryRun {
		opts.Sandbox = nil
	}
	rules, err := policy.Parse("adversarial policy", []byte(policyText(w.paths(), w.Recording.Sandbox)))
	if err != nil {
		return err
	}
	w.judgement.Policies.Override = rules
	if w.rec, err = recorder.Begin(opts); err != nil {
		return err
	}
	w.events = newEventBuffer(w.rec.Header(), w.paths())
	var claims []string
	for _, c := range w.claims {
		claims = append(claims, c.ID+": "+c.Text)
	}
	w.publish(event.Step{Name: "start", Details: claims, Overrides: w.overrides(), Digests: w.digests(), Account: new(w.account)})
	if w.model != nil && w.model.Ready() != nil {
		w.Console.Say("the model cannot be asked, so this run cannot pass: " + w.model.Ready().Error())
	}
	return nil
}

func (w *workflow) overrides() []string {
	box := w.Recording.Sandbox
	var names []string
	for name, on := range map[string]bool{
		"--allow-dangerous":    w.AllowDangerous,
		"--auto-confirm":       w.AutoConfirm,
		"--allow-same-model":   w.AllowSameModel,
		"--allow-network":      box.AllowNetwork,
		"--no-sandbox":         box.Engine == sandbox.None,
		"--mount":              len(box.Mounts) > 0,
		"--accept-unenforced":  box.AcceptUnenforced,
		"--tests":              w.model == nil,
		"allow_other_endpoint": w.model != nil && !w.model.Attested() && w.Recording.Site.Settings.Adversarial.AllowOtherEndpoint,
	} {
		if on {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (w *workflow) proceed(ctx context.Context) *ending {
	if w.DryRun {
		return w.record("dry-run", w.dryRun())
	}
	for _, step := range []func(context.Context) *ending{w.reviewScript, w.verify, w.estimate, w.generate, w.reviewTests, w.test} {
		end := step(ctx)
		if ctx.Err() != nil && (end == nil || end.status != adversarial.BlockedOperation) {
			return stop(adversarial.Cancelled, "interrupted")
		}
		if end != nil {
			return end
		}
	}
	return w.conclude()
}

// record publishes a step with how it ended, and returns that ending.
func (w *workflow) record(name string, end *ending, details ...string) *ending {
	step := event.Step{Name: name, Status: "ok", Details: details}
	if end != nil {
		step.Status, step.Message = string(end.status), end.message
	}
	w.publish(step)
	return end
}

func (w *workflow) publish(step event.Step) {
	w.rec.Publish(&event.Event{Source: event.SourceRecorder, Kind: event.KindStep, Detail: event.Detail{Step: &step}})
}

func (w *workflow) finish(end *ending) (*adversarial.Result, error) {
	w.publish(event.Step{Name: event.StepResult, Status: string(end.status), Message: end.message, Account: new(w.account)})
	w.end.Exit = &event.Exit{Code: end.status.Answer().ExitCode()}
	run, err := w.rec.Seal(w.end)
	if err != nil {
		return nil, err
	}
	if end.status == adversarial.Pass { // sealing can find evidence missing too
		w.noteGaps(compliance.Project([]event.Run{run}, w.judgement))
		end = w.conclude()
	}
	r := &w.result
	r.Status, r.Message, r.Run, r.Overrides = end.status, w.rec.Mask(end.message), run.Start.ID, w.overrides()
	if len(r.TestFiles) > 0 {
		r.TestFile = r.TestFiles[0]
	}
	r.Tester, r.Cost, r.Account = w.account.Model, w.account.Cost, w.account
	row := costs.Run{ID: r.Run, Time: run.Start.Time, Status: string(r.Status), Account: w.account}
	return r, errors.Join(appendCosts(w.path(w.CostLog), row.Row()), w.saveCases())
}

// conclude decides between PASS and INCONCLUSIVE once no test has failed.
func (w *workflow) conclude() *ending {
	var ids []string
	for _, c := range w.claims {
		ids = append(ids, c.ID)
	}
	doubts := adversarial.Unproven(ids, w.result.Tests)
	var unreached []string
	for _, file := range w.result.Files {
		if !file.Reached {
			unreached = append(unreached, file.Path)
		}
	}
	if doubts = append(doubts, w.gaps...); len(unreached) > 0 {
		// It comes early, so that a long list does not cut it off.
		doubts = slices.Insert(doubts, min(len(doubts), 2), "no test reached "+strings.Join(unreached, ", "))
	}
	if len(doubts) > 0 {
		return stop(adversarial.Inconclusive, "%s", joinFirstFew(doubts))
	}
	return stop(adversarial.Pass, "every claim has a test that ran and passed")
}

// joinFirstFew joins the first few of some remarks.
func joinFirstFew(parts []string) string {
	const most = 4
	if len(parts) > most {
		return fmt.Sprintf("%s; and %d more", strings.Join(parts[:most], "; "), len(parts)-most)
	}
	return strings.Join(parts, "; ")
}
