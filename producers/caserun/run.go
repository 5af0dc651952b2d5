package caserun

import (
	"cmp"
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/caserun/internal/witness"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
)

const defaultTimeout = 5 * time.Minute

// A run is one recording of one case.
type run struct {
	*Runner
	// written is the case as its file has it, and filled has this run's variables filled in.
	written, filled *cases.Case
	variables       cases.Variables

	// scratch holds the workspace and the case's other folders.
	scratch, workspace string
	folders            []string
	marker             string
	// home is the fresh home folder, and empty if the case has the user's.
	home string
	// witness is nil unless the case names it.
	witness *witness.Server
	// port is the service's, and polls counts the requests for its ready path that it answered.
	port, polls int

	// secrets are the token and its key, written as variables so that the recording masks them.
	secrets []string
	options Options
	command Command
	streams map[string]*witness.Output
	// recording is nil while the case is being set up.
	recording Recording
	// tests is nil unless the case has a test, whose runner may write in the folder reports.
	tests   testRunner
	reports string
	// agent is nil unless the case has one.
	agent *agentSession
}

// build makes the folders, the servers and the variables.
func (r *run) build() (err error) {
	if r.scratch, err = newScratch(); err != nil {
		return err
	}
	r.marker, r.variables = "acrec-"+strings.ToLower(rand.Text()[:16]), r.fixedVariables(r.written)
	r.variables["marker"] = r.marker
	for _, step := range []func() error{r.makeFolders, r.enterProject, r.makeHome, r.openPorts, r.mintToken} {
		if err := step(); err != nil {
			return err
		}
	}
	r.filled = r.written.Fill(r.variables)
	r.openStreams()
	r.command, r.options = r.newCommand(r.filled.Run, stdout, stderr), r.newOptions()
	return nil
}

func (r *run) makeFolders() error {
	for _, name := range append([]string{"workspace"}, r.written.Folders...) {
		r.variables[name] = filepath.Join(r.scratch, name)
		if err := os.Mkdir(r.variables[name], 0o755); err != nil {
			return err
		}
		r.folders = append(r.folders, r.variables[name])
	}
	r.workspace, r.folders = r.folders[0], r.folders[1:]
	return nil
}

func (r *run) openPorts() (err error) {
	if r.written.NeedsWitness() {
		if r.witness, err = witness.Listen(); err != nil {
			return err
		}
		r.variables["witness"], r.variables["witness_port"] = loopback(r.witness.Port()), strconv.Itoa(r.witness.Port())
	}
	if r.written.Service != nil {
		r.port, err = reservePort()
		r.variables["port"], r.variables["url"] = strconv.Itoa(r.port), "http://"+loopback(r.port)
	}
	return err
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// newCommand prepares one of the case's commands, with the names of its two streams.
func (r *run) newCommand(c cases.Command, out, errs string) Command {
	argv := c.Argv
	if len(argv) == 0 && c.Script != "" {
		argv = []string{"/bin/sh", "-c", c.Script, event.CaseShell}
	}
	return Command{
		Command: sysmon.Command{Argv: argv, Env: r.environment(), Dir: r.workspace, NewGroup: true},
		Stdout:  r.streams[out], Stderr: r.streams[errs], Timeout: cmp.Or(r.filled.Timeout, defaultTimeout),
	}
}

func (r *run) environment() []string {
	inherited, added := runner.Without(os.Environ(), gitLocations...), map[string]string{"PWD": r.workspace}
	if r.home != "" {
		inherited, added["HOME"] = withoutHomeFolders(inherited), r.home
	}
	if r.port != 0 {
		added["PORT"] = strconv.Itoa(r.port)
	}
	if r.Worktree != nil && !r.confines(r.written) {
		maps.Copy(added, r.Worktree.environment())
	}
	maps.Copy(added, r.filled.Env)
	if r.confines(r.written) {
		return runner.With(nil, added) // the sandbox has a clean environment to add to
	}
	return runner.With(inherited, added)
}

func (r *run) newOptions() Options {
	opts := Options{Case: r.written.RecordedName(), Workspace: r.workspace, AuditLogs: slices.Clone(r.AuditLogs), Amend: r.amend}
	for _, spec := range r.written.AuditLogs {
		opts.AuditLogs = append(opts.AuditLogs, r.variables.FillWith(spec, auditlog.EscapeGlob))
	}
	for _, file := range []string{r.written.File, r.written.Policy.File} {
		if file != "" {
			opts.Protect = append(opts.Protect, file)
		}
	}
	if r.confines(r.written) {
		opts.Sandbox = r.newSandbox()
		// The sandbox may destroy its workspace, so that is never the project, where a test runs.
		opts.Workspace = filepath.Join(r.scratch, "workspace")
	}
	return opts
}

// newSandbox works on the case's own folders in place, so that the host checks see what the command did.
func (r *run) newSandbox() *sandbox.Options {
	opts := r.Sandbox
	opts.InPlace, opts.Writable = true, r.folders
	if r.home != "" {
		opts.Writable = append(slices.Clone(r.folders), r.home)
	}
	opts.AllowNetwork = opts.AllowNetwork || r.filled.Sandbox.Network
	opts.Mounts = append(slices.Clone(opts.Mounts), r.variables["project"], r.variables["case_dir"])
	for _, dir := range r.filled.Sandbox.Mounts {
		opts.Mounts = append(opts.Mounts, pattern.Absolute(r.filled.Dir(), dir))
	}
	if r.filled.Token != nil {
		opts.Mounts = append(opts.Mounts, filepath.Dir(r.variables["token_key"]))
	}
	return &opts
}

func (r *run) amend(start *event.RunStart) {
	if r.written.Test != nil {
		start.Workspace, start.Cwd = r.workspace, r.workspace
	}
	if r.Worktree != nil {
		start.Project, start.Revision = r.Worktree.Dir, r.Worktree.Revision
	}
	if r.command.Credential != nil {
		start.UID = int(r.command.Credential.Uid)
	}
	if r.agent != nil {
		r.agent.profile.Describe(start, r.agent.logs)
	}
}

// cleanUp releases all that the run holds, however far it got.
func (r *run) cleanUp() {
	if r.agent != nil {
		_ = r.agent.close() // if the run was sealed, this is in it
	}
	if r.witness != nil {
		r.witness.Close()
	}
	reservedPorts.Delete(r.port)
	if r.reports != "" && !r.Keep {
		_ = sandbox.RemoveAll(r.reports) // as below
	}
	if r.scratch != "" && !r.Keep {
		_ = sandbox.RemoveAll(r.scratch) // what another user's process left there does not spoil the run
	}
}
