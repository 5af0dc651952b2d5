package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/acrec/acrec/producers/sysmon/internal/signals"
)

// A Child is a process that is held just before it executes the command.
type Child struct {
	cmd     *Command
	pid     int
	process *os.Process
	control *os.File
}

// Start makes the child, and returns once it is waiting for Release. Its first thread, which
// bears its pid, will install the seccomp filter if there is one, change user, and call execve.
func Start(cmd *Command, filter []byte) (*Child, error) {
	if slices.ContainsFunc(slices.Concat(cmd.Argv, cmd.Env), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return nil, fmt.Errorf("%q %w: an argument or variable holds a NUL byte", cmd.Argv[0], ErrNotRunnable)
	}
	c, err := cmd.Stub.take(cmd)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Argv[0], err)
	}
	if err = gob.NewEncoder(c.control).Encode(newStubConfig(cmd, filter)); err == nil {
		err = c.readReport()
	}
	if err != nil {
		c.Abandon()
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("starting %s: the new process ended at once", cmd.Argv[0])
		}
		return nil, err
	}
	return c, nil
}

func newStubConfig(cmd *Command, filter []byte) *stubConfig {
	config := &stubConfig{Argv: cmd.Argv, Env: cmd.Env, Dir: cmd.Dir, Filter: filter, Credential: cmd.Credential, Signals: signals.Inherited}
	for fd := range 3 {
		if fd >= len(cmd.Files) || cmd.Files[fd] == nil {
			config.Closed = append(config.Closed, fd)
		}
	}
	return config
}

func spawn(cmd *Command) (*Child, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer theirs.Close()
	child := stubCommand(cmd, theirs)
	if cmd.Launch != nil {
		err = cmd.Launch(child)
	}
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return &Child{cmd: cmd, pid: child.Process.Pid, process: child.Process, control: ours}, nil
}

func stubCommand(cmd *Command, control *os.File) *exec.Cmd {
	files := make([]*os.File, max(len(cmd.Files), 3))
	copy(files, cmd.Files)
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{stubName, strconv.Itoa(len(files))},
		Env:   []string{"GOMAXPROCS=1", "GOGC=off", "GODEBUG=asyncpreemptoff=1"},
		Stdin: files[0], Stdout: files[1], Stderr: files[2], ExtraFiles: append(files[3:], control),
		SysProcAttr: &syscall.SysProcAttr{Setpgid: cmd.NewGroup},
	}
}

// PID is the child's process id.
func (c *Child) PID() int { return c.pid }

// Release lets the child go on, and waits until it has executed the command or
// failed to. After a failure the child exits, and must still be waited for.
func (c *Child) Release() error {
	defer c.control.Close()
	if _, err := c.control.Write([]byte{0}); err != nil {
		return fmt.Errorf("starting %s: %w", c.cmd.Argv[0], err)
	}
	if err := c.readReport(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// readReport reads the stub's next report. A successful exec closes the socket.
func (c *Child) readReport() error {
	var report [2]byte
	if _, err := io.ReadFull(c.control, report[:]); err != nil {
		return err
	}
	name, errno := c.cmd.Argv[0], syscall.Errno(report[1])
	switch step(report[0]) {
	case stepReady:
		return nil
	case stepChdir:
		return fmt.Errorf("entering %s: %w", c.cmd.Dir, errno)
	case stepFilter:
		return fmt.Errorf("the ptrace monitor needs seccomp filters, which this system refuses (%w); use --monitor ebpf", errno)
	case stepUser:
		return fmt.Errorf("changing to user %d: %w", c.cmd.Credential.Uid, errno)
	case stepFind:
		return fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	if errno == syscall.ENOENT {
		return fmt.Errorf("%s: its interpreter: %w", name, ErrNotFound)
	}
	return fmt.Errorf("%s %w: %w", name, ErrNotRunnable, errno)
}

// Signal signals the child, or returns os.ErrProcessDone.
func (c *Child) Signal(sig syscall.Signal) error { return c.process.Signal(sig) }

// Abandon kills and reaps a child that is not to run.
func (c *Child) Abandon() {
	c.control.Close()
	_ = c.process.Kill() // it may have exited already
	_, _ = c.process.Wait()
}

// Wait waits for the child to end, and reports its stops on the way. A
// tracer does its own waiting instead.
func (c *Child) Wait() (syscall.WaitStatus, error) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(c.pid, &status, syscall.WUNTRACED|syscall.WCONTINUED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, fmt.Errorf("waiting for %s: %w", c.cmd.Argv[0], err)
		case status.Exited() || status.Signaled():
			return status, nil
		case c.cmd.Stopped == nil:
		case status.Continued():
			c.cmd.Stopped(syscall.SIGCONT)
		default:
			c.cmd.Stopped(status.StopSignal())
		}
	}
}
