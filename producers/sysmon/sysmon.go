// Package sysmon runs a command and publishes what the kernel saw its process
// tree do. It knows nothing of policies or of where events are kept.
//
// Importing it lets the program be started again as the short-lived stub that
// becomes the command, so a binary needs no other set-up.
package sysmon

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
)

// Backend names a way of watching syscalls.
type Backend string

// The backends. Auto is eBPF where it loads, and ptrace elsewhere.
const (
	Auto   Backend = "auto"
	EBPF   Backend = "ebpf"
	Ptrace Backend = "ptrace"
	None   Backend = "none"
)

// Survivors says what becomes of processes that outlive the command.
type Survivors string

// The ways to deal with survivors.
const (
	FollowSurvivors Survivors = "follow" // as wait, but Tree.Outlived tells when the grace is over
	KillSurvivors   Survivors = "kill"   // the zero value: end them after the grace, which is a gap
	WaitSurvivors   Survivors = "wait"
	LeaveSurvivors  Survivors = "leave" // a gap; ptrace cannot do it
)

const defaultGrace = 2 * time.Second

// Start wraps these errors when the fault is the command's. Any other error is the monitor's.
var (
	ErrNotFound    = launch.ErrNotFound    // a shell's status 127
	ErrNotRunnable = launch.ErrNotRunnable // a shell's status 126
)

// A Command is a program to run under a monitor.
type Command struct {
	// Argv[0] is looked for on the PATH in Env, as a shell would.
	Argv []string
	// Env is the whole environment.
	Env []string
	Dir string
	// Files are the command's descriptors, by number. A nil one is closed.
	Files      []*os.File
	Credential *syscall.Credential
	Survivors  Survivors
	// Agent describes an agent of the user's own, whose daemons and call ids the
	// monitor should recognise besides those of the shipped agents.
	Agent *event.AgentTraits
	// Grace is how long survivors get to end by themselves: two seconds if zero.
	Grace time.Duration
	// NewGroup gives the command a process group of its own.
	NewGroup bool
	// JobControl makes this process stand in for the command before a shell: it
	// stops when the command does, and not before. Set it for at most one command
	// at a time, and leave SIGTSTP, SIGTTIN, SIGTTOU and SIGCONT to the monitor.
	JobControl bool
	// Launch, if set, may put a launcher in front of the process that Start is
	// about to make: it may change Path, Args, Env and SysProcAttr, and append to
	// ExtraFiles. The launcher is not observed, and must exec the original under
	// the same pid. Dir and Credential are applied after it.
	Launch func(*exec.Cmd) error

	stub *launch.Stub
}

// Prepare begins to make the command's process, which shortens Start. Set Files
// first, and start the command only once.
func (c *Command) Prepare() { c.stub = launch.StartStub(c.Files) }

// A Monitor starts commands, any number at once.
type Monitor struct {
	name    Backend
	reason  string
	backend backend.Backend
}

// Open prepares a backend. Its error names the cause and the remedy.
func Open(name Backend) (*Monitor, error) {
	if name == Auto || name == "" {
		return openBest()
	}
	b, err := open(name)
	if err != nil {
		return nil, err
	}
	return &Monitor{name: name, reason: "chosen with --monitor", backend: b}, nil
}

func openBest() (*Monitor, error) {
	b, unavailable := open(EBPF)
	if unavailable == nil {
		return &Monitor{name: EBPF, reason: "eBPF is available", backend: b}, nil
	}
	b, err := open(Ptrace)
	if err != nil {
		return nil, err
	}
	return &Monitor{name: Ptrace, reason: unavailable.Error(), backend: b}, nil
}

// Probe reports whether a backend works here, and if not, what to do about it.
func Probe(name Backend) error {
	m, err := Open(name)
	if err != nil {
		return err
	}
	// To learn that a program is not runnable, the monitor must attach and see the attempt.
	_, err = m.Start(Command{Argv: []string{os.DevNull}}, event.PublisherFunc(func(*event.Event) {}))
	if errors.Is(err, ErrNotRunnable) {
		err = nil
	}
	return errors.Join(err, m.Close())
}

// Backend is the backend in use, never Auto.
func (m *Monitor) Backend() Backend { return m.name }

// Reason says why that backend is in use.
func (m *Monitor) Reason() string { return m.reason }

// Close releases the backend. Wait for every tree first.
func (m *Monitor) Close() error { return m.backend.Close() }

// Start runs a command, and returns once its program has been executed.
func (m *Monitor) Start(cmd Command, pub event.Publisher) (*Tree, error) {
	if err := m.check(&cmd); err != nil {
		return nil, err
	}
	job, tree := newJob(cmd.JobControl), newTree(&cmd, pub)
	watched, err := m.backend.Start(&launch.Command{
		Argv: cmd.Argv, Env: cmd.Env, Dir: cmd.Dir, Files: cmd.Files, Agent: cmd.Agent,
		Credential: cmd.Credential, NewGroup: cmd.NewGroup, Launch: cmd.Launch, Stopped: job.stopped, Stub: cmd.stub,
	}, event.PublisherFunc(tree.publish))
	if err != nil {
		job.end()
		return nil, err
	}
	return tree.watch(watched, job), nil
}

func (m *Monitor) check(cmd *Command) error {
	if len(cmd.Argv) == 0 {
		return errors.New("no command to run")
	}
	switch cmd.Survivors {
	case "", FollowSurvivors, KillSurvivors, WaitSurvivors:
	case LeaveSurvivors:
		if m.name == Ptrace {
			return errors.New("--survivors leave needs the eBPF monitor: a process that ptrace has watched cannot run on without it; use follow, kill or wait")
		}
	default:
		return fmt.Errorf("unknown way to deal with survivors %q (use follow, kill, wait or leave)", cmd.Survivors)
	}
	return nil
}
