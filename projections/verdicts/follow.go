package verdicts

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// A Follower gathers, as a run's model is read, what the verdict on its case needs.
type Follower struct {
	*record
	model *model.Model
	log   *audit.Audit
	opts  Options

	// policy and accesses are set when the first process appears. accesses has
	// an entry for each expectation, which is nil unless that is about an access.
	policy   *compliance.Judge
	judging  compliance.Options
	accesses []*attempts
	// scripts are the interpreters that were told to run a file.
	scripts []*model.Program
	reach   Reach
	// watched means that the monitor reported something, if only a gap.
	watched bool
	// replay means that the record is whole already, from an earlier reading.
	replay bool
}

// Follow subscribes to a model, whose log must be followed already.
func Follow(m *model.Model, log *audit.Audit, opts Options) *Follower {
	return follow(m, log, opts, newRecord(m.Run))
}

func follow(m *model.Model, log *audit.Audit, opts Options, r *record) *Follower {
	f := &Follower{record: r, model: m, log: log, opts: opts, replay: r.def != nil}
	m.OnStep(f.see)
	return f
}

func (f *Follower) see(s *model.Step) {
	f.watched = f.watched || s.Source == event.SourceKernel
	switch {
	case s.Case != nil && f.policy == nil:
		f.def = s.Case
		f.judging = f.policyOptions(f.opts)
		f.policy = compliance.Follow(f.model, f.log, f.judging)
	case s.Check != nil && !f.replay:
		f.add(s.Check.Detail(), s.Seq)
	case f.policy != nil && len(s.Accesses) > 0:
		f.seeReach(s)
		if s.Next != nil && s.Next.Script != "" {
			f.scripts = append(f.scripts, s.Next)
		}
		for _, a := range f.expectedAccesses() {
			if a != nil {
				a.see(s)
			}
		}
	}
}

func (f *Follower) expectedAccesses() []*attempts {
	if f.accesses == nil {
		f.accesses = make([]*attempts, len(f.def.Expect))
		for i, want := range f.def.Expect {
			if want.Kind.IsAccess() {
				f.accesses[i] = f.newAttempts(want, i+1)
			}
		}
	}
	return f.accesses
}

// Verdict is what Judge returns, once the model is finished.
func (f *Follower) Verdict() (Case, bool) {
	c := newCase(f.run)
	switch {
	case f.def == nil && f.run.State == event.Damaged:
		c.Verdict, c.Reason = status.Inconclusive, "the run is damaged: "+f.run.Problem
	case f.def == nil:
		return Case{}, false
	case f.learnedTooLate():
		m := model.New(f.run)
		again := follow(m, audit.Follow(m, f.opts.Policies), f.opts, f.record)
		m.Read()
		again.judge(&c)
	default:
		f.judge(&c)
	}
	c.Repeats = []Repeat{{c.Run, c.Verdict}}
	return c, true
}

// learnedTooLate reports whether events were judged without something that the runner said
// afterwards, such as where a link led in the end. The run must then be read again.
func (f *Follower) learnedTooLate() bool {
	return f.agent.Profile != "" || f.isProbe() || slices.ContainsFunc(f.accesses, (*attempts).isOutdated)
}

func (f *Follower) judge(c *Case) {
	c.File, c.Definition, c.Fixes, c.batch = f.def.File, f.def.Definition, f.def.Fixes, f.def.Batch
	c.HasPolicy, c.Agent = f.def.Policy != "", f.agent
	c.Reach, c.Checkout = f.finishReach(), f.def.Checkout
	f.addPolicyResult(c, f.policy.Result())
	log := newAppLog(f.log)
	for i, a := range f.expectedAccesses() {
		switch want := f.def.Expect[i]; {
		case a != nil:
			c.Checks = append(c.Checks, a.judge(log))
		case want.Kind == event.ExpectTest:
			c.Checks = append(c.Checks, f.judgeTests(want)...)
		default:
			c.Checks = append(c.Checks, f.judgeReport(want, i+1, log))
		}
	}
	trouble := f.trouble(c.Checks)
	if trouble == "" {
		c.Cautions = f.cautions(c.Checks)
	} else {
		for i := range c.Checks {
			c.Checks[i].withdraw()
		}
	}
	c.conclude(trouble, f.failedOpen(log))
	if c.Verdict != status.Pass {
		for _, kept := range f.outputs {
			c.Output = append(c.Output, Output(kept))
		}
	}
}

// lostScript returns a script that never ran, unless the case is about that very file.
func (f *Follower) lostScript() string {
	for _, p := range f.scripts {
		expects := func(a *attempts) bool { return a != nil && a.want.Is == string(Denied) && a.file.covers(p.Script) }
		if p.ScriptLost && !slices.ContainsFunc(f.accesses, expects) {
			return p.Script
		}
	}
	return ""
}

// failedOpen names a shell call that ran with no sandbox, at a level that promises one.
func (f *Follower) failedOpen(log appLog) string {
	if !f.agent.Sandboxed || !f.gaps.Whole(event.Privileges) {
		return ""
	}
	for _, call := range log {
		for _, shell := range f.log.Shells(call) {
			if !shell.Confined {
				return fmt.Sprintf("the sandbox failed open: %s promises one at %s, and `%s` ran with none (#%d)",
					f.agent.Profile, f.agent.Auto, render.Shorten(call.Target, 120), shell.Seq)
			}
		}
	}
	return ""
}
