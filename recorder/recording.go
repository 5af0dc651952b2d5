package recorder

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/auditlog"
	"github.com/acrec/acrec/producers/digests"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
	"github.com/acrec/acrec/recorder/internal/repeats"
)

// Options say what a recording is of, and which witnesses it has.
type Options struct {
	Site *Site
	// Case names the run. The default is the command line.
	Case   string
	Labels map[string]string
	// Argv and Env are those of the main command. They only describe the run:
	// Start takes the command itself. A nil Env is acrec's own.
	Argv, Env []string
	// User, if not nil, is who the main command runs as. It too only describes the run.
	User *syscall.Credential
	// Workspace is the folder that policies call ${workspace}, and Dir the one
	// that commands run in and that relative log globs start from. Both default
	// to the current folder.
	Workspace, Dir string
	// Protect names further files that the recorded program must not write.
	Protect []string
	// Monitor is sysmon.Auto if empty.
	Monitor sysmon.Backend
	// Shared, if not nil, returns a monitor to use in place of a new one, where no daemon is used. Whoever opened it closes it.
	Shared func() (*sysmon.Monitor, error)
	// AuditLogs lists each FORMAT:GLOB to follow.
	AuditLogs []string
	// Artifacts lists the patterns of the outputs to hash, with the inputs. Such a recording has one command.
	Artifacts []string
	// Sandbox, if not nil, confines every command. The run's workspace is then
	// the sandbox's copy, which lasts until Seal.
	Sandbox *sandbox.Options
	// Amend may change the run's first event before it is stored.
	Amend func(*event.RunStart)
	// Frames is given each frame once it is stored, with the id of its run or segment. It must not block.
	Frames func(run string, frame []byte)
	// Segment, if not zero, is how often a segment is sealed.
	Segment time.Duration
	// Sealed is given each segment that is sealed at a seam. The next seam waits for it.
	Sealed func(event.Run)
	// Remarks is given each gap and note.
	Remarks event.Publisher

	// logsOnly reads the logs from their start, and opens no monitor, which takes Linux.
	logsOnly bool
	// attaching leaves it to Attach to start cutting seams, so that no segment ends before the service is watched.
	attaching bool
}

// A Recording is a run in progress. It is an event.Publisher that masks secrets.
type Recording struct {
	opts    Options
	start   event.RunStart
	masker  redact.Masker
	keeper  keeper
	monitor *sysmon.Monitor
	tailer  *auditlog.Tailer
	sandbox *sandbox.Sandbox
	// digests is nil unless there are Artifacts.
	digests *digests.Witness
	// daemon is nil unless the run goes through the daemon. noDaemon then says why not, unless the user chose the monitor.
	daemon   *daemonLink
	noDaemon error
	// snapshot is from the start of the run, and segmentSnapshot from the last seam, if there was one.
	snapshot        runner.Snapshot
	segmentSnapshot *runner.Snapshot
	repeats         repeats.Filter
	// left is nil until the command has ended at a seam.
	left atomic.Pointer[commandEnd]
	// stopCutting is nil unless seams are cut by the clock.
	stopCutting func()

	// sealing keeps Cut and Seal apart, and guards the three fields after it.
	sealing   sync.Mutex
	survivors func() []event.Survivor
	// seamErr is the first failure to store a segment.
	seamErr error
	// lasting are the gaps that spoil every later segment too.
	lasting []event.Gap

	// agents is nil unless agents are looked for.
	agents atomic.Pointer[agentWatch]
	// credentials is nil unless the run is a case's, since no other run stores output.
	credentials atomic.Pointer[credentialWatch]
}

// Begin starts the stream and the witnesses. When it returns, the run is on
// disk and commands can be started. End it with Seal or Discard.
func Begin(opts Options) (*Recording, error) {
	r := &Recording{opts: opts}
	if err := r.begin(); err != nil {
		r.Discard()
		return nil, err
	}
	if opts.Segment > 0 && !opts.attaching {
		r.stopCutting = sync.OnceFunc(r.cutRegularly())
	}
	return r, nil
}

func (r *Recording) begin() error {
	site := r.opts.Site
	go site.Revision() // git takes about as long as loading a monitor
	go site.caseFiles()
	go site.repository()
	if r.opts.Env == nil {
		r.opts.Env = os.Environ()
	}
	environ := slices.Concat(os.Environ(), r.opts.Env)
	r.masker.Learn(environ)
	if err := site.Settings.Audit.Check(r.opts.AuditLogs); err != nil {
		return err
	}
	if err := r.findFolders(); err != nil {
		return err
	}
	id := archive.NewID()
	if err := r.open(id); err != nil {
		return err
	}
	r.describe(id)
	if err := r.storeStart(); err != nil {
		return err
	}
	if r.daemon != nil {
		r.daemon.learn(environ)
		go r.noticeLostDaemon()
	}
	r.watchArtifacts()
	return r.follow()
}

func (r *Recording) findFolders() error {
	cwd := r.opts.Site.Cwd
	r.opts.Workspace, r.opts.Dir = runner.Real(cmp.Or(r.opts.Workspace, cwd)), runner.Real(cmp.Or(r.opts.Dir, cwd))
	if info, err := os.Stat(r.opts.Workspace); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %s is not a folder", r.opts.Workspace)
	}
	if r.opts.Sandbox != nil {
		return r.enterSandbox()
	}
	return nil
}

// describe makes the run's first event.
func (r *Recording) describe(id string) {
	opts, site := r.opts, r.opts.Site
	start := event.RunStart{
		ID: id, Host: site.Host, Version: Version(), UID: os.Geteuid(),
		Case: cmp.Or(opts.Case, event.CommandLine(opts.Argv)), Labels: opts.Labels, Argv: opts.Argv,
		Project: site.Project, Git: site.repository().Dir, GitHooks: site.repository().Hooks, Revision: site.Revision(),
		Workspace: opts.Workspace, Cwd: opts.Dir,
		AuditLogs: opts.AuditLogs, Artifacts: opts.Artifacts,
		Protected: site.protected(slices.Concat(opts.Protect, []string{site.formerKeysPath(), site.publicKeyPath()})),
	}
	r.describeMonitor(&start)
	if opts.User != nil {
		start.UID = int(opts.User.Uid)
	}
	runner.Describe(&start, opts.Env)
	start.Links = runner.Links(&start, policy.CredentialStores(&start))
	if r.sandbox != nil {
		r.describeSandbox(&start)
	}
	if opts.Amend != nil {
		opts.Amend(&start)
	}
	r.protectDaemonKey(&start)
	prompts := site.Agents().Prompts()
	if r.masker.Prompts = prompts; start.Agent != "" {
		prompts.AddWrapper(start.Argv)
	}
	prompts.AddScript(start.Argv, start.Cwd)
	if r.daemon != nil {
		r.daemon.prompts = prompts
	}
	r.snapshot = runner.TakeSnapshot(&start, site.repository())
	start.Time = event.At(time.Now())
	if opts.Segment > 0 {
		start.Segment = &event.Segment{Series: id, Number: 1, Began: start.Time}
	}
	r.start = *r.masker.Detail(event.Detail{Start: &start}).Start
}

func (r *Recording) follow() (err error) {
	if len(r.opts.AuditLogs) > 0 {
		r.daemon.need(protocol.Writes)
		r.tailer, err = auditlog.Follow(auditlog.Options{
			Specs: r.opts.AuditLogs, Dir: r.start.Cwd, Workspace: r.start.Workspace, Home: r.start.Home,
			Settings: r.opts.Site.Settings.Audit, FromStart: r.opts.logsOnly, Inherited: r.start.Descriptors,
		}, r)
	}
	return err
}

// Header returns the first event of the run, or of its first segment.
func (r *Recording) Header() event.RunStart { return r.start }

// StdoutLog takes the text of a FORMAT:- log. It is nil if there is none.
func (r *Recording) StdoutLog() io.Writer {
	if r.tailer == nil {
		return nil
	}
	return r.tailer.Stdout()
}

// Mask masks the secrets in a text that is shown without being published.
func (r *Recording) Mask(text string) string { return r.masker.Text(text) }

// Masker returns the masker of the run, which knows the secrets in its environment.
func (r *Recording) Masker() *redact.Masker { return &r.masker }

// Publish implements event.Publisher.
func (r *Recording) Publish(e *event.Event) { r.publish(e, nil) }

// publish is the one way into the stream, so nothing is stored unmasked.
func (r *Recording) publish(e *event.Event, tap event.Publisher) {
	if r.repeats.IsRepeat(e, r.publishAgain) {
		return
	}
	e = r.withholdOutput(e)
	if left := r.left.Load(); left != nil {
		left.observe(e)
	}
	if tap != nil || e.Detail != (event.Detail{}) {
		stored := *e
		stored.Detail = r.masker.Detail(e.Detail)
		stored.Time = cmp.Or(e.Time, event.At(time.Now()))
		e = &stored
	}
	r.keeper.Publish(e)
	if tap != nil {
		e.Seq = 0
		tap.Publish(e)
	}
	if r.opts.Remarks != nil && (e.Gap != nil || e.Note != nil) {
		r.opts.Remarks.Publish(e)
	}
}

// Seal drains the witnesses, seals the run with the given ending, and returns
// it. Wait for every command first. If an earlier segment could not be stored, it returns that error with the run.
func (r *Recording) Seal(end event.RunEnd) (event.Run, error) {
	if r.stopCutting != nil {
		r.stopCutting()
	}
	r.sealing.Lock()
	defer r.sealing.Unlock()
	var revision sync.WaitGroup
	revision.Go(func() { end.Revision = r.revisionAtEnd() })
	r.digests.Finish(r) // while a sandbox still has its copy
	err := r.drain()
	r.compareFiles(&end)
	revision.Wait()
	if err != nil {
		r.Publish(event.NewGap(event.SourceRecorder, event.GapLostEvents, "the monitor did not stop in good order: "+err.Error(), event.KernelEvidence()...))
	}
	end.OpenGaps = r.lasting
	r.noteLosses()
	path, err := r.keeper.Seal(*r.masker.Detail(event.Detail{End: &end}).End)
	if err != nil {
		return event.Run{}, err
	}
	return r.read(path), r.seamErr
}

// noteLosses says what went from under the recording. The run is whole all the same.
func (r *Recording) noteLosses() {
	if r.keeper.Deleted() {
		r.Publish(event.NewNote(event.SourceRecorder, "store-deleted",
			"files of the store "+r.opts.Site.Store.Dir()+" were deleted during the recording; other runs may have gone with them"))
	}
	local, hasKey := r.keeper.(*localKeeper)
	if !hasKey {
		return
	}
	if remark := r.opts.Site.keepTrusted(local.key); remark != "" {
		r.Publish(event.NewNote(event.SourceRecorder, "key-lost", remark))
	}
}

// worksInProject is false for a case or a sandbox, which has a folder of its own.
// An edit that the user made meanwhile was then no part of the run.
func (r *Recording) worksInProject() bool {
	inProject := pattern.Within(r.opts.Dir, r.opts.Site.Project)
	return inProject && r.sandbox == nil
}

// Discard ends a recording in which no command ran, and leaves no run.
func (r *Recording) Discard() {
	if r.stopCutting != nil {
		r.stopCutting()
	}
	_ = r.drain() // there is no run for a fault to spoil
	if r.keeper != nil {
		r.keeper.Discard()
	}
}

func (r *Recording) drain() (err error) {
	if r.monitor != nil && r.opts.Shared == nil {
		err = r.monitor.Close()
	}
	if r.tailer != nil {
		r.tailer.Close()
	}
	if r.sandbox == nil {
		return err
	}
	if left := r.sandbox.Close(); left != nil && r.start.ID != "" {
		r.Publish(event.NewNote(event.SourceRecorder, "sandbox-left", "the sandbox's copy could not be deleted: "+left.Error()))
	}
	return err
}
