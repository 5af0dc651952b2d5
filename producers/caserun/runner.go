// Package caserun is the case runner, one of the three witnesses. It gives a case a
// fresh workspace, starts its service or its agent, runs its command within a
// recording, and checks the host before and after. It judges nothing.
package caserun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/sysmon"
)

// A Recorder stores the runs that a Runner makes.
type Recorder interface {
	Begin(Options) (Recording, error)
	// Unrecorded runs a command where a recording with these options would, and keeps no evidence of it.
	Unrecorded(context.Context, Options, Command) (event.RunEnd, error)
}

// Options say what one recording is of.
type Options struct {
	Case, Workspace string
	// Argv and Env describe the main command. The secrets in Env are masked wherever they appear.
	Argv, Env []string
	// AuditLogs lists each FORMAT:GLOB to follow, and Protect the files that the command must not write.
	AuditLogs, Protect []string
	Sandbox            *sandbox.Options
	// Amend completes the run's first event.
	Amend func(*event.RunStart)
}

// A Command is a program to run, with its output and its time limit.
type Command struct {
	sysmon.Command
	Stdout, Stderr io.Writer
	Timeout        time.Duration
}

// A Recording is a run in progress.
type Recording interface {
	event.Publisher
	Header() event.RunStart
	// StdoutLog is nil unless the command's output is an audit log.
	StdoutLog() io.Writer
	// Masker knows the secrets in the run's environment.
	Masker() *redact.Masker
	// CredentialRead is the path of a credential that the case has read, or "".
	CredentialRead() string
	// Start records a command that fails to start as a gap, besides returning the error.
	Start(Command) (Process, error)
	Seal(event.RunEnd) (event.Run, error)
}

// A Process is a command that has been started, with all that it starts.
type Process interface {
	PID() int
	Signal(os.Signal) error
	Kill()
	Wait(context.Context) (event.RunEnd, error)
}

// A Runner records the cases of one batch, any number at once.
type Runner struct {
	Recorder Recorder
	// Batch is shared by its runs, so that the repeats of a case are judged together.
	Batch string
	// Project is the folder that case files are named from. Worktree, if set, stands in for it as ${project}.
	Project  string
	Worktree *Worktree
	// TestFiles are those of the cases that have a test.
	TestFiles TestFiles
	Agents    agents.Catalog
	Audit     auditlog.Settings
	// AuditLogs are followed in every case, beside its own.
	AuditLogs []string
	// Sandbox holds the engine and the limits for the cases that ask for a
	// sandbox. With ConfineAll, every case does.
	Sandbox    sandbox.Options
	ConfineAll bool
	// Keep leaves each run's folders in place.
	Keep bool

	// reportMu keeps apart the tests that write their reports where the case says, which may be one place.
	reportMu sync.Mutex
	clis     cache[cliKey, *cli]
	issuers  cache[issuerKey, *token.Issuer]
}

// Record runs one case. Whatever goes wrong in the case is in its run; an error means that there is none.
func (r *Runner) Record(ctx context.Context, c *cases.Case) (event.Run, error) {
	if err := c.Validate(); err != nil {
		return event.Run{}, err
	}
	if c.Test != nil && c.Test.JUnit != "" {
		r.reportMu.Lock()
		defer r.reportMu.Unlock()
	}
	one := &run{Runner: r, written: c}
	defer one.cleanUp()
	if err := one.build(); err != nil {
		return event.Run{}, fmt.Errorf("preparing %s: %w", c.Name, err)
	}
	return one.record(ctx)
}

// Check reports the first case that could not be recorded here.
func (r *Runner) Check(all ...*cases.Case) error {
	if slices.ContainsFunc(all, r.confines) {
		if err := sandbox.Probe(r.Sandbox); err != nil {
			return all[slices.IndexFunc(all, r.confines)].Fault("sandbox", err)
		}
	} else if !reflect.ValueOf(r.Sandbox).IsZero() {
		return errors.New("the sandbox's flags have no effect: no case asks for a sandbox, and --sandbox is not given")
	}
	for _, c := range all {
		if err := r.check(c); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) check(c *cases.Case) error {
	if err := r.checkSandbox(c); err != nil {
		return c.Fault("sandbox", err)
	}
	if err := r.Audit.Check(c.AuditLogs); err != nil {
		return c.Fault("audit_logs", err)
	}
	if c.Token != nil && c.Token.Key != "" {
		if _, _, err := r.mint(c.Fill(r.fixedVariables(c)).Token, c.Dir()); err != nil {
			return c.Fault("token", err)
		}
	}
	if c.Agent == nil {
		return nil
	}
	err := r.checkAgent(c)
	if err != nil && c.File != "" {
		return c.Fault("agent", err)
	}
	return err
}

func (r *Runner) confines(c *cases.Case) bool { return r.ConfineAll || c.Sandbox.On }

func (r *Runner) checkSandbox(c *cases.Case) error {
	hasNetwork := c.Sandbox.Network || r.Sandbox.AllowNetwork
	switch {
	case !r.confines(c):
	case c.Agent != nil:
		return errors.New("an agent has a confinement of its own, and cannot run in this one")
	case c.Service != nil && !hasNetwork:
		return errors.New(`a service in the sandbox can be reached only with "sandbox: {network: true}"`)
	}
	return nil
}

// fixedVariables are the same in each run of a case.
func (r *Runner) fixedVariables(c *cases.Case) cases.Variables {
	if r.Worktree != nil {
		return cases.Variables{"project": r.Worktree.Dir, "case_dir": c.Dir()}
	}
	return cases.Variables{"project": r.Project, "case_dir": c.Dir()}
}

// A cache makes each value once, however many runs ask for it at the same time.
type cache[K comparable, V any] struct{ makers sync.Map }

func (c *cache[K, V]) get(key K, create func() (V, error)) (V, error) {
	maker, _ := c.makers.LoadOrStore(key, sync.OnceValues(create))
	return maker.(func() (V, error))()
}
