package ptrace

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/decode"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
)

// A tracer follows one tree, on one thread.
type tracer struct {
	tree                 *tree
	decoder              *decode.Decoder
	stopped              func(syscall.Signal)
	files                *locator
	self                 status
	userNS, capabilities uint64

	tasks map[int]*task
	// holders counts the processes that hold each watched socket.
	holders map[uint64]int
	info    syscallInfo
	pin     cpuPin
	// chdirs counts the changes of folder in the whole tree.
	chdirs int

	// started means that the stub has become the command.
	started     bool
	rootStopped bool
	// supervised means that the tree has a seccomp listener, which can run or fake a call at will.
	supervised bool
}

func newTracer(tr *tree, cmd *launch.Command, pub event.Publisher) (*tracer, error) {
	files, err := newLocator()
	if err != nil {
		return nil, err
	}
	self := readStatus(os.Getpid())
	return &tracer{
		tree: tr, decoder: decode.New(pub, cmd.Agent), stopped: cmd.Stopped, files: files,
		self: self, capabilities: self.number("CapEff", 16), userNS: namespaceOf(os.Getpid(), "user"),
		tasks: map[int]*task{}, holders: map[uint64]int{},
	}, nil
}

func (t *tracer) run() error {
	defer t.files.host.Close()
	defer t.decoder.Flush()
	defer t.pin.end()
	var w waiter
	for {
		w.yieldIfDue()
		next := w.next
		if t.pin.active() {
			next = w.nextWhilePinned
		}
		reports, err := next(len(t.tasks))
		if errors.Is(err, unix.ECHILD) {
			return nil
		} else if err != nil {
			return fmt.Errorf("waiting for the recorded processes: %w", err)
		}
		for _, r := range reports {
			t.handle(r.tid, r.status)
		}
	}
}

func (t *tracer) handle(tid int, status unix.WaitStatus) {
	t.pin.noteStop(tid)
	k := t.tasks[tid]
	switch {
	case k == nil:
		if status.Stopped() {
			t.adopt(tid)
			t.handle(tid, status)
		}
	case status.Stopped():
		t.stop(k, status.StopSignal(), int(status>>16))
	default:
		t.ended(k, backend.ExitOf(syscall.WaitStatus(status)))
	}
}

func (t *tracer) stop(k *task, sig syscall.Signal, cause int) {
	const syscallStop = unix.SIGTRAP | 0x80
	isEntryOrExit := cause == 0 && sig == syscallStop
	if cause == unix.PTRACE_EVENT_SECCOMP || isEntryOrExit {
		t.syscallStop(k)
		return
	}
	if cause != unix.PTRACE_EVENT_EXEC {
		t.pin.end()
	}
	switch cause {
	case unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK, unix.PTRACE_EVENT_CLONE:
		t.cloned(k)
	case unix.PTRACE_EVENT_EXEC:
		t.executed(k)
	case unix.PTRACE_EVENT_EXIT:
		t.dying(k)
	case unix.PTRACE_EVENT_STOP:
		t.eventStop(k, sig)
	default:
		hideWakeUp(k.tid) // even an ignored signal wakes a traced task
		k.resume(sig)
	}
}

// eventStop handles a job-control stop, its end, a new task's first stop, and our own interruption.
func (t *tracer) eventStop(k *task, sig syscall.Signal) {
	stopping := sig != unix.SIGTRAP
	rootChanged := k.process.pid == t.tree.PID() && stopping != t.rootStopped
	if rootChanged && t.stopped != nil {
		t.rootStopped = stopping
		if stopping {
			t.stopped(sig)
		} else {
			t.stopped(unix.SIGCONT)
		}
	}
	if stopping {
		_ = request(unix.PTRACE_LISTEN, k.tid, 0) // a task that was killed reports that next
		return
	}
	if k.interrupted {
		k.interrupted = false
		hideWakeUp(k.tid)
	}
	k.resume(0)
}

func (t *tracer) gap(k *task, kind event.GapKind, reason string, spoils ...event.Evidence) {
	t.decoder.Gap(k.pid(), kind, reason, spoils...)
}

// note says how tracing changed the program. The text follows the program's name.
func (t *tracer) note(k *task, topic, text string) {
	t.decoder.Note(k.pid(), event.Note{Topic: topic, Text: t.decoder.Program(k.pid()) + " " + text})
}

// routineNote is for what well-behaved programs meet every day.
func (t *tracer) routineNote(k *task, topic, text string) {
	t.decoder.Note(k.pid(), event.Note{Topic: topic, Text: t.decoder.Program(k.pid()) + " " + text, Quiet: true})
}
