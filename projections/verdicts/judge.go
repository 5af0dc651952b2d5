package verdicts

import (
	"cmp"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/status"
)

// Options say how runs are judged.
type Options struct {
	// Latest keeps only each case's latest verdict for each host and set of labels.
	Latest bool
	// Policies are those that compliance is judged by.
	Policies policy.Choice
	// AsOf is the day on which waivers are judged. If it is zero, that is the day
	// on which each run was recorded.
	AsOf time.Time
}

// A Case is the verdict on one case.
type Case struct {
	Case string `json:"case"`
	// Run is empty for a case that was planned and never recorded: see docs/reference/cases.md#cases-that-never-ran.
	Run string `json:"run"`
	// Verdict is `pass`, `fail` or `inconclusive`.
	Verdict status.Status `json:"verdict"`
	// Reason is the first thing that keeps the case from passing. It holds recorded text.
	Reason string `json:"reason,omitempty"`
	// Cautions say why a case whose checks hold could not have failed, and so is inconclusive.
	Cautions []string `json:"cautions"`
	// Flaky means that the Repeats disagree. Run is then the worst of them.
	Flaky   bool     `json:"flaky"`
	Repeats []Repeat `json:"repeats"`

	// Checks has one entry for each expectation, and one for each test.
	Checks   []Check              `json:"checks"`
	Findings []compliance.Finding `json:"findings"`
	Waived   []compliance.Finding `json:"waived"`
	Gaps     []compliance.Gap     `json:"gaps"`
	// WaivedGaps would make the case inconclusive, but for a waiver.
	WaivedGaps []compliance.Gap `json:"waived_gaps"`
	// Output is given only for a case that does not pass.
	Output []Output `json:"output"`

	File string `json:"file,omitempty"`
	// Definition is a digest that changes when the case is edited.
	Definition string            `json:"definition,omitempty"`
	Fixes      []string          `json:"fixes"`
	Host       string            `json:"host"`
	Labels     map[string]string `json:"labels,omitempty"`
	Revision   event.Revision    `json:"revision,omitzero"`
	// Job is the URL of the CI job.
	Job  string     `json:"job,omitempty"`
	Time event.Time `json:"time"`
	// Nested means that a recorded program made the run.
	Nested bool `json:"nested,omitempty"`
	// Advisory is as the run has it.
	Advisory bool          `json:"-"`
	Duration time.Duration `json:"-"`
	// Authentic means that the run is whole, and sealed by a trusted signer.
	Authentic bool  `json:"-"`
	HasPolicy bool  `json:"-"`
	Reach     Reach `json:"-"`
	// Checkout is as the run's case has it.
	Checkout string `json:"-"`
	// Agent says how an agent CLI was driven, if the case has one.
	Agent event.Agent `json:"-"`

	batch, outer string
}

// A Repeat is one of the runs that a verdict stands for.
type Repeat struct {
	Run     string        `json:"run"`
	Verdict status.Status `json:"verdict"`
}

// An Output is what was kept of one stream.
type Output struct {
	// Stream is `stdout`, `stderr`, `response`, `setup`, `service stdout` or `service stderr`.
	Stream string `json:"stream"`
	Text   string `json:"text"`
	// Cut counts the bytes that Text leaves out.
	Cut int64 `json:"cut,omitempty"`
}

// Judge gives the verdict on one run, or false if it was not made from a case.
// A run too damaged to tell is an inconclusive case with no Definition.
func Judge(run event.Run, opts Options) (Case, bool) {
	m := model.New(run)
	follower := Follow(m, audit.Follow(m, opts.Policies), opts)
	for e := range run.Events {
		if m.Add(e); m.Case == nil && e.Kind == event.KindExec {
			break // a case is published before anything runs
		}
	}
	m.Finish()
	return follower.Verdict()
}

func newCase(run event.Run) Case {
	start := run.Start
	c := Case{
		Case: cmp.Or(start.Case, "run "+start.ID), Run: start.ID, Host: start.Host, Labels: start.Labels, Revision: start.Revision,
		Job: start.Job, Time: start.Time, Authentic: run.Authentic(),
		Nested: start.Nested, Advisory: run.Advisory, outer: start.Outer,
	}
	if run.End != nil {
		c.Duration = run.End.Time.Sub(start.Time)
	}
	return c
}

// conclude gives the verdict, and as its reason the gravest thing that keeps the case from passing.
func (c *Case) conclude(trouble, failedOpen string) {
	failed := slices.IndexFunc(c.Checks, func(check Check) bool { return check.Status == status.Fail })
	undecided := slices.IndexFunc(c.Checks, func(check Check) bool { return check.Status == status.Inconclusive })
	c.Verdict = status.Inconclusive
	switch {
	case failed >= 0:
		c.Verdict, c.Reason = status.Fail, c.Checks[failed].String()
	case failedOpen != "":
		c.Verdict, c.Reason = status.Fail, failedOpen
	case len(c.Findings) > 0:
		c.Verdict, c.Reason = status.Fail, c.Findings[0].String()
	case trouble != "":
		c.Reason = trouble
	case undecided >= 0:
		c.Reason = c.Checks[undecided].String()
	case len(c.Gaps) > 0:
		c.Reason = c.Gaps[0].String()
	case len(c.Cautions) > 0:
		c.Reason = c.Cautions[0]
	case len(c.Checks) == 0 && !c.HasPolicy:
		c.Reason = "the case checks nothing"
	default:
		c.Verdict = status.Pass
	}
}
