package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/internal/account"
	"github.com/acrec/acrec/recorder/internal/service"
	"github.com/acrec/acrec/recorder/internal/transfer"
)

type record struct {
	app     *app
	opts    recorder.Options
	command recorder.Command
	user    string
	agent   string
	// service is nil unless acrec attaches.
	service *service.Service
	hub     transfer.Hub

	check   bool
	outputs []string
	by      policyFlags
	judged  compliance.Options
	live    onFinding

	// returnEarly is nil unless survivors are followed, and returned says that it was called.
	returnEarly func(event.Run)
	returned    bool

	confined bool
	sandbox  sandbox.Options
}

// exitTimedOut is as timeout(1) has it.
const exitTimedOut = 124

func newRecord(a *app) *cobra.Command {
	r := record{app: a}
	cmd := &cobra.Command{
		Use:   "record [flags] -- COMMAND... | FILE.case.yaml... | --attach PID|unit:NAME|job:PID",
		Short: "Run a command and record what it does",
		Long: `Run a command and record what it does: its processes, the files and addresses that
they reach, and what its own audit log says.

Exits with the command's own status, or dies of its signal.
Exits 124 on --timeout, 125 if acrec itself fails or is misused,
and 126 or 127 if the command cannot be run or found.`,
		Example: `  acrec record -- make test
  acrec record --audit-log jsonl:audit.log --check -- ./server --once`,
		DisableFlagsInUseLine: true,
		RunE:                  r.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&r.opts.Case, "case", "", "`name` of the run (default the command line)")
	labelsFlag(cmd, &r.opts.Labels, "label the run with `K=V`")
	flags.StringVar(&r.opts.Workspace, "workspace", "", "`folder` that policies call ${workspace} (default the current one)")
	flags.StringArrayVar(&r.opts.AuditLogs, "audit-log", nil, "follow the program's own log, given as `FORMAT:GLOB`; FORMAT:- reads its stdout")
	flags.StringVar(&r.agent, "agent", "", "`name` of the agent CLI that the command is, where acrec cannot recognise it")
	complete(cmd, "agent", agents.Catalog{}.Names()...)
	monitorFlag(cmd, &r.opts.Monitor)
	durationFlag(cmd, &r.command.Timeout, "timeout", "end the command and all that it started after this `time`")
	r.artifactFlag(cmd)
	r.segmentFlag(cmd)
	r.attachFlag(cmd)
	oneOfFlag(cmd, &r.command.Survivors, "survivors", "the `action` to take on processes that outlive the command",
		sysmon.FollowSurvivors, sysmon.KillSurvivors, sysmon.WaitSurvivors, sysmon.LeaveSurvivors)
	flags.StringVar(&r.user, "user", "", "as root, run the command as this `user`; with no name, as the caller of sudo")
	flags.Lookup("user").NoOptDefVal = account.SudoCaller
	flags.BoolVar(&r.check, "check", false, "also judge the run by the policy, and fail if either does")
	flags.StringArrayVarP(&r.outputs, "output", "o", nil, "with --check, also write the judgement to this `file`, in the format of its extension; repeatable")
	r.live.bind(cmd)
	r.by.bind(cmd)
	flags.BoolVar(&r.confined, "sandbox", false, "run the command in a sandbox, on a copy of the workspace")
	sandboxFlags(cmd, &r.sandbox)
	hubFlags(cmd, &r.hub)
	return cmd
}

func monitorFlag(cmd *cobra.Command, monitor *sysmon.Backend) {
	oneOfFlag(cmd, monitor, "monitor", "the `method` of watching system calls", sysmon.Auto, sysmon.EBPF, sysmon.Ptrace, sysmon.None)
}

func (r *record) run(cmd *cobra.Command, args []string) (err error) {
	if r.opts.Argv, err = r.findCommand(cmd, args); err != nil {
		return err
	}
	if err := r.checkArtifacts(); err != nil {
		return err
	}
	if err := r.checkOutputs(); err != nil {
		return err
	}
	if err := r.standIn(); err != nil {
		return err
	}
	if r.opts.Site, err = r.app.recordingSite(); err != nil {
		return err
	}
	if r.service == nil && cases.IsFile(r.opts.Argv[0]) {
		return r.recordCases(cmd, r.opts.Argv)
	}
	if err := r.readPolicy(); err != nil {
		return err
	}
	tap, sealed, err := r.hub.Stream(r.opts.Site)
	if err != nil {
		return err
	}
	r.opts.Frames, r.opts.Remarks = tap, &remarks{say: say}
	r.opts.Sealed = func(segment event.Run) { sealed(segment.Start.ID) }
	if err := r.prepare(); err != nil {
		return err
	}
	if err := r.live.begin(&r.opts, &r.command, compliance.Options{Policies: r.judged.Policies, AsOf: r.by.asOf}); err != nil {
		return err
	}
	run, err := r.record()
	r.live.end(run)
	if run.End == nil {
		return err
	}
	sealed(run.Start.ID)
	if r.returned {
		return nil
	}
	return r.finish(run, err)
}

// argv returns the command. Without a "--" it would be easy to take one of the
// command's flags for acrec's, so then no flag may follow the command's name.
func (r *record) argv(cmd *cobra.Command, args []string) ([]string, error) {
	dash := cmd.ArgsLenAtDash()
	if dash == 1 && r.user == account.SudoCaller {
		r.user, args, dash = args[0], args[1:], 0
	}
	switch {
	case len(args) == 0:
		return nil, errors.New("no command to record; try `acrec record -- make test`")
	case dash > 0 || !slices.Equal(args, os.Args[len(os.Args)-len(args):]):
		return nil, fmt.Errorf("put -- between acrec's flags and the command: acrec record [flags] -- %s", args[0])
	}
	return args, nil
}

// readPolicy comes before the command, which must not change what judges it.
func (r *record) readPolicy() (err error) {
	if err := r.live.check(); err != nil {
		return err
	}
	if !r.check && !r.live.wanted() {
		if r.by != (policyFlags{}) {
			return errors.New("--policy and --as-of need --check or --on-finding: a recording does not depend on a policy")
		}
		return nil
	}
	if r.by.file != "" && r.by.file != "builtin" {
		r.opts.Protect = append(r.opts.Protect, r.by.file)
	}
	r.judged, err = r.by.options(r.app)
	return err
}

func (r *record) prepare() (err error) {
	r.command.Argv, r.opts.Env = r.opts.Argv, os.Environ()
	if r.service != nil {
		r.opts.Env = r.service.Env
	}
	if r.user != "" {
		if r.command.Credential, r.opts.Env, err = account.Become(r.user, r.opts.Env); err != nil {
			return err
		}
		r.opts.User = r.command.Credential
	}
	if r.confined {
		r.sandbox.User, r.opts.Sandbox = r.command.Credential, &r.sandbox
	} else if !reflect.ValueOf(r.sandbox).IsZero() {
		return errors.New("the sandbox's flags have no effect without --sandbox")
	}
	agent, err := r.opts.Site.FindAgent(r.agent, r.opts.Argv, r.opts.Env)
	if err != nil {
		return err
	}
	for _, fault := range r.opts.Site.BrokenProfiles() {
		say("passing over a broken profile: %v", fault)
	}
	if agent != nil && r.opts.AuditLogs == nil && len(agent.Logs) > 0 {
		r.opts.AuditLogs = agent.Logs
		say("this is %s: following its log (%s), and allowing its own files (@agent)", agent.Name, strings.Join(agent.Logs, ", "))
	}
	if agent != nil {
		r.opts.Amend = agent.Describe
	}
	return nil
}

// finish reports the sealed run, and returns record's exit. The command's own
// failure outranks the verdict of --check.
func (r *record) finish(run event.Run, failure error) error {
	if failure != nil {
		say("%v", failure)
	}
	code := r.live.status(run, commandStatus(run.End, failure))
	name, recorded := describeRecorded(&run)
	say("recorded %s, monitor %s", recorded, describeMonitor(&run.Start))
	if !r.check {
		say("next: `acrec summary %s%s`, or `acrec project compliance %[1]s%[2]s`", name, r.app.storeArgument())
		return endLike(run.End, code)
	}
	result := compliance.Project([]event.Run{r.wholeRecording(run)}, r.judged)
	if err := r.tell(result.Document()); err != nil {
		return err
	}
	return endLike(run.End, cmp.Or(code, result.Status.ExitCode()))
}

// describeMonitor names a run's monitor, and says whether the daemon was used where it could have been.
func describeMonitor(start *event.RunStart) string {
	switch {
	case start.Daemon != nil:
		return start.Monitor + " through the daemon"
	case start.Monitor == string(sysmon.None):
		return start.Monitor
	default:
		return start.Monitor + " (no daemon)"
	}
}

// endLike ends acrec with the status code, or by the command's signal if that is what code stands for.
func endLike(end *event.RunEnd, code int) error {
	killed := end.Exit != nil && end.Exit.Signal != 0
	if killed && code == end.Exit.Status() {
		return killedBy(end.Exit.Signal)
	}
	return exit(code)
}

func commandStatus(end *event.RunEnd, failure error) int {
	switch {
	case errors.Is(failure, sysmon.ErrNotFound):
		return event.ExitNotFound
	case errors.Is(failure, sysmon.ErrNotRunnable):
		return event.ExitNotRunnable
	case failure != nil:
		return exitRecordFailed
	case end.TimedOut:
		return exitTimedOut
	case stoppedAsAsked(end), end.Exit == nil: // acrec was attached
		return 0
	default:
		return end.Exit.Status()
	}
}

// storeArgument is what a suggested command needs to find the same store.
func (a *app) storeArgument() string {
	if a.storeDir == "" {
		return ""
	}
	return " " + event.CommandLine([]string{"--store", a.storeDir})
}

// remarks shows notes and gaps as they come: the first of each kind.
type remarks struct {
	say func(format string, args ...any)
	// notesOnly leaves the gaps to --on-finding.
	notesOnly bool
	shown     sync.Map
}

func (r *remarks) Publish(e *event.Event) {
	var kind, text string
	switch {
	case e.Gap != nil && e.Gap.Kind != event.GapNotStarted && !r.notesOnly:
		kind, text = "gap "+string(e.Gap.Kind), "gap: "+e.Gap.Reason
	case e.Note != nil && !e.Note.Quiet:
		kind, text = e.Note.Topic, "note: "+e.Note.Text
	default:
		return
	}
	if _, again := r.shown.LoadOrStore(kind, true); !again {
		r.say("%s", text)
	}
}
