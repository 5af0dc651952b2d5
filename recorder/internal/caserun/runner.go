// Package caserun records cases: it gives each a fresh workspace, runs it within
// a recording, and checks the host afterwards. It judges nothing.
package caserun

import (
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/recorder"
)

// A Runner says how cases are recorded.
type Runner struct {
	// Options are what each recording starts from. Site is required.
	Options recorder.Options
	// Agents is required.
	Agents Agents
	// Sandbox holds the engine and the limits for the cases that ask for a
	// sandbox. With ConfineAll, every case does.
	Sandbox    sandbox.Options
	ConfineAll bool
	// Checkout, if set, stands in for the project.
	Checkout *Checkout
	// Stream, if set, gives each run its Options.Frames, and a function to call once it is sealed.
	Stream func() (frames func([]byte), sealed func(id string), err error)
	// Keep leaves each run's workspace in place.
	Keep bool
	// Jobs is how many cases run at once.
	Jobs int
	// Watch, if set, is told how many runs a batch is to make.
	Watch func(runs int) Watcher
}

// Agents runs the CLI of each case that has an agent section.
type Agents interface {
	// Check reports the first case whose agent cannot be run here.
	Check(...*cases.Case) error
	// Prepare sets the stage's command. An error is recorded, and makes that run inconclusive.
	Prepare(*Stage) error
}

// A Watcher follows one batch. Its methods are never called at once.
type Watcher interface {
	Recorded(event.Run)
	Done()
}

// Check reports the first case that could not be recorded here.
func (r *Runner) Check(all ...*cases.Case) error {
	if !reflect.ValueOf(r.Sandbox).IsZero() && !slices.ContainsFunc(all, r.confines) {
		return errors.New("the sandbox's flags have no effect: no case asks for a sandbox, and --sandbox is not given")
	}
	probe := sync.OnceValue(func() error { return sandbox.Probe(r.Sandbox) })
	for _, c := range all {
		if err := r.checkSandbox(c, probe); err != nil {
			return c.Fault("sandbox", err)
		}
		if err := r.Options.Site.Settings.Audit.Check(c.AuditLogs); err != nil {
			return c.Fault("audit_logs", err)
		}
		if t := c.Token; t != nil && t.Key != "" {
			if _, _, err := new(issuers).mint(c.Fill(r.places(c)).Token, c.Dir()); err != nil {
				return c.Fault("token", err)
			}
		}
	}
	return r.Agents.Check(all...)
}

// places are the variables that are the same in each run of a case.
func (r *Runner) places(c *cases.Case) cases.Variables {
	project := r.Options.Site.Project
	if r.Checkout != nil {
		project = r.Checkout.Dir
	}
	return cases.Variables{"project": project, "case_dir": c.Dir()}
}
