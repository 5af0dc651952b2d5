package recorder

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/producers/sysmon"
)

// A container's processes are not acrec's descendants. So acrec itself is the
// container's first process, runs the monitor there, and reports over a socket.
// The socket takes one connection, which is made before the command starts.
const insideVariable = "ACREC_INTERNAL_CONTAINER"

// An order goes into the container: first the command, then any signals for it.
type order struct {
	Argv, Env []string
	Dir       string
	Monitor   sysmon.Backend
	Survivors sysmon.Survivors
	Agent     *event.AgentTraits
	Limits    sandbox.Limits
	Signal    syscall.Signal
	// Group sends Signal to the command's whole process group.
	Group bool
}

// A report comes out of it: events, and last of all how the command ended.
type report struct {
	Event *event.Event
	// Enforcement is set once the limits are in force.
	Enforcement string
	Ending      *ending
}

type ending struct {
	Exit                  event.Exit
	OutOfMemory           bool
	Error                 string
	NotFound, NotRunnable bool
}

// A containerTree is a command in a container, seen from outside.
type containerTree struct {
	sandbox   *sandbox.Sandbox
	container *sandbox.Container
	client    *exec.Cmd
	exited    chan struct{}
	conn      net.Conn
	orders    *gob.Encoder
	ended     chan struct{}
	ending    *ending
}

// startContainer calls ready once the container is up, before its command starts.
func startContainer(box *sandbox.Sandbox, monitor sysmon.Backend, cmd sysmon.Command, pub event.Publisher, ready func() error) (tree, error) {
	t := &containerTree{sandbox: box, exited: make(chan struct{}), ended: make(chan struct{})}
	if err := t.connect(cmd.Files); err != nil {
		return nil, err
	}
	if err := ready(); err != nil {
		t.conn.Close()
		t.awaitExit()
		return nil, err
	}
	t.orders = gob.NewEncoder(t.conn)
	go t.receive(pub)
	// If this fails, so does the receiving, and Wait reports that.
	_ = t.orders.Encode(order{
		Argv: cmd.Argv, Env: box.Environment(cmd.Env), Dir: box.Translate(cmd.Dir),
		Monitor: monitor, Survivors: cmd.Survivors, Agent: cmd.Agent, Limits: t.container.Limits,
	})
	return t, nil
}

// connect starts the container, and waits for it to call.
func (t *containerTree) connect(files []*os.File) error {
	dir, err := os.MkdirTemp(filepath.Dir(t.sandbox.Tmp()), "channel-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := errors.Join(os.Chmod(socket, 0o666), t.startClient(socket, files)); err != nil {
		return err
	}
	go func() {
		_ = t.client.Wait() // the ending comes over the socket
		close(t.exited)
		listener.Close()
	}()
	if t.conn, err = listener.Accept(); err != nil {
		<-t.exited
		t.container.Remove()
		return fmt.Errorf("%s could not start the container (%s)", t.sandbox.Engine(), t.client.ProcessState)
	}
	return nil
}

func (t *containerTree) startClient(socket string, files []*os.File) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if t.container, err = t.sandbox.Container(self, socket, insideVariable+"=1"); err != nil {
		return err
	}
	t.client = exec.Command(t.container.Argv[0], t.container.Argv[1:]...)
	t.client.Stdin, t.client.Stdout, t.client.Stderr = files[0], files[1], files[2]
	// In a session of its own the client gets no signal from the terminal, and is not stopped for reading it.
	t.client.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return t.client.Start()
}

func (t *containerTree) receive(pub event.Publisher) {
	defer close(t.ended)
	for reports := gob.NewDecoder(t.conn); t.ending == nil; {
		var r report
		if reports.Decode(&r) != nil {
			return
		}
		if r.Enforcement != "" {
			pub.Publish(enforcementNote(t.sandbox.Engine(), r.Enforcement))
		}
		if r.Event != nil {
			pub.Publish(t.onHost(r.Event))
		}
		t.ending = r.Ending
	}
}

// onHost moves paths under /tmp to where that folder lies on the host.
func (t *containerTree) onHost(e *event.Event) *event.Event {
	e.Complete()
	move := func(path, given *string) {
		if moved, inTmp := pattern.Rebase(*path, "/tmp", t.sandbox.Tmp()); inTmp && !t.sandbox.Shows(*path) {
			*path, *given = moved, cmp.Or(*given, *path)
		}
	}
	move(&e.Path, &e.Given)
	if e.Op != event.OpSymlink {
		move(&e.To, &e.ToGiven)
	}
	return e
}

// PID is the engine's client, the only process that acrec has on this side.
func (t *containerTree) PID() int { return t.client.Process.Pid }

func (t *containerTree) Signal(sig os.Signal) error {
	number, _ := sig.(syscall.Signal)
	return t.orders.Encode(order{Signal: number})
}

func (t *containerTree) SignalGroup(sig syscall.Signal) {
	_ = t.orders.Encode(order{Signal: sig, Group: true}) // it may have just ended
}

// removeAfter is how long a container gets to end by itself.
const removeAfter = 5 * time.Second

func (t *containerTree) Kill() {
	_ = t.Signal(syscall.SIGKILL) // if the monitor is gone, so is the container
	go t.awaitExit()
}

func (t *containerTree) awaitExit() {
	select {
	case <-t.exited:
	case <-time.After(removeAfter):
		t.container.Remove()
	}
}

func (t *containerTree) Wait() (event.Exit, error) {
	<-t.ended
	t.conn.Close()
	t.awaitExit()
	<-t.exited
	switch end := t.ending; {
	case end == nil:
		return event.Exit{}, errors.New("the monitor inside the container was ended before the command was")
	case end.NotFound:
		return end.Exit, fmt.Errorf("%w in the image: %s", sysmon.ErrNotFound, end.Error)
	case end.NotRunnable:
		return end.Exit, fmt.Errorf("%w in the image: %s", sysmon.ErrNotRunnable, end.Error)
	case end.Error != "":
		return end.Exit, errors.New(end.Error)
	default:
		return end.Exit, nil
	}
}

func (t *containerTree) outOfMemory() bool { return t.ending != nil && t.ending.OutOfMemory }
