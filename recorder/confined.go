package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
)

// enterSandbox makes the recording's sandbox, and points its options at the copy.
func (r *Recording) enterSandbox() (err error) {
	opts := *r.opts.Sandbox
	protected := r.opts.Site.protected(nil)
	opts.Hide = append(slices.Clone(opts.Hide), protected.Store, protected.Key)
	if r.sandbox, err = sandbox.New(opts, r.opts.Workspace); err != nil {
		return err
	}
	r.opts.Workspace, r.opts.Dir, r.opts.Env = r.sandbox.Workspace(), r.sandbox.Translate(r.opts.Dir), r.sandbox.Environment(nil)
	if opts.Engine.IsContainer() && r.opts.Monitor != sysmon.None {
		if r.opts.Monitor == sysmon.EBPF {
			return fmt.Errorf("under %s the monitor runs inside the container, where only ptrace works; leave out --monitor", opts.Engine)
		}
		r.opts.Monitor, r.opts.Shared = sysmon.Ptrace, nil
	}
	return nil
}

func (r *Recording) describeSandbox(start *event.RunStart) {
	start.Sandbox, start.UID, start.Tmp = string(r.sandbox.Engine()), r.sandbox.UID(), r.sandbox.Tmp()
	start.Original = r.sandbox.Original()
}

// Refresh gives a sandboxed recording a new copy of the workspace, a new home
// folder and a new /tmp, at the same paths. No command may be running.
func (r *Recording) Refresh() error {
	if r.sandbox == nil {
		return errors.New("only a sandboxed recording has a copy to refresh")
	}
	return r.sandbox.Refresh()
}

func (r *Recording) launchConfined(cmd sysmon.Command, pub event.Publisher) (tree, error) {
	cmd.Files = cmd.Files[:3] // any other would be a way out
	if r.sandbox.Engine().IsContainer() {
		return startContainer(r.sandbox, r.monitor.Backend(), cmd, pub, r.digests.Begin)
	}
	confined, err := r.sandbox.Command(cmd.Argv, cmd.Env, cmd.Dir)
	if err != nil {
		return nil, err
	}
	t := &confinedTree{limiter: r.sandbox.Limiter(), pub: pub, name: cmd.Argv[0], stopWatching: func() {}, programs: sysmon.NewPrograms()}
	enforcement := "nothing is confined"
	if t.limiter != nil {
		enforcement, t.killsBefore = t.limiter.Enforcement(), t.limiter.OOMKills()
	}
	if r.sandbox.Engine() == sandbox.None || r.monitor.Backend() == sysmon.None {
		t.setUp.Skip()
	}
	pub.Publish(enforcementNote(r.sandbox.Engine(), enforcement))
	cmd.Argv, cmd.Env, cmd.Dir, cmd.Launch = confined.Argv, confined.Env, confined.Dir, confined.Launch
	cmd.Credential = cmp.Or(confined.Credential, cmd.Credential)
	if err := r.digests.Begin(); err != nil {
		return nil, err
	}
	if t.Tree, err = r.monitor.Start(cmd, t); err != nil {
		return nil, err
	}
	if t.limiter != nil {
		t.stopWatching = t.limiter.Watch(t.Members)
	}
	return t, nil
}

func enforcementNote(engine sandbox.Engine, enforcement string) *event.Event {
	return event.NewNote(event.SourceRunner, "sandbox", fmt.Sprintf("sandbox %s: %s", engine, enforcement))
}

// A confinedTree is a command under bubblewrap. The monitor watches from
// outside, where the command cannot reach it.
type confinedTree struct {
	*sysmon.Tree
	// limiter is nil under the engine None.
	limiter      *sandbox.Limiter
	stopWatching func()
	pub          event.Publisher
	name         string
	killsBefore  int
	setUp        sandbox.SetUp
	lastErrno    atomic.Uint32
	// command is the command's own process, and killedBy the signal that ended it.
	command, killedBy atomic.Int32
	// ended means that the command has ended by itself.
	ended    bool
	programs *sysmon.Programs
}

// Publish leaves out bubblewrap's set-up.
func (t *confinedTree) Publish(e *event.Event) {
	hadStarted := t.setUp.Done()
	isSetUp := t.setUp.Includes(e)
	if !hadStarted && t.setUp.Done() {
		t.command.Store(e.PID)
	}
	if e.Kind == event.KindExec {
		t.lastErrno.Store(uint32(e.Errno))
	}
	if e.Exit != nil && e.PID == t.command.Load() {
		t.killedBy.Store(int32(e.Exit.Signal))
	}
	if t.limiter != nil {
		t.reportCutOff(e)
	}
	if !isSetUp {
		t.pub.Publish(e)
	}
}

// reportCutOff notices the processes that the kernel kills when the sandbox ends with its command.
func (t *confinedTree) reportCutOff(e *event.Event) {
	defer t.programs.See(e)
	if e.Kind != event.KindExit {
		return
	}
	killed := e.Exit.Signal == int(syscall.SIGKILL)
	if e.PID == t.command.Load() {
		t.ended = !killed
	}
	if !t.ended || !killed || e.PID == t.setUp.Reaper() {
		return
	}
	if s := t.programs.Survivor(e.PID); !s.Idle {
		t.pub.Publish(sysmon.CutOff(s, "with the sandbox"))
	}
}

// Wait tells a command that never ran from one that exited 1, and one that was killed
// from one that exited 137. bubblewrap's own status is the same for both.
func (t *confinedTree) Wait() (event.Exit, error) {
	exit, err := t.Tree.Wait()
	t.stopWatching()
	if sig := t.killedBy.Load(); sig != 0 && exit.Code == 128+int(sig) {
		exit = event.Exit{Signal: int(sig)}
	}
	switch errno := event.Errno(t.lastErrno.Load()); {
	case err != nil || t.setUp.Done() || exit.Signal != 0:
		return exit, err
	case errno == event.ENOENT:
		return exit, fmt.Errorf("%s: %w in the sandbox (--mount shows another folder there)", t.name, sysmon.ErrNotFound)
	case errno != 0:
		return exit, fmt.Errorf("%s: %w in the sandbox: %s", t.name, sysmon.ErrNotRunnable, errno)
	default:
		return exit, errors.New("bubblewrap could not set the sandbox up")
	}
}

func (t *confinedTree) outOfMemory() bool {
	return t.limiter != nil && t.limiter.OOMKills() > t.killsBefore
}
