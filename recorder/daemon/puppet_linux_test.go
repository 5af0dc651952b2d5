package daemon

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

const puppetName = "puppet"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == puppetName {
		_ = rpc.Register(new(Puppet)) // every call would fail
		rpc.ServeConn(pipes{os.Stdin, os.Stdout})
		return
	}
	code := m.Run()
	closeMonitor()
	os.Exit(code)
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// A Puppet is a client in a process of its own, so that it can be another user's. The test gives it orders.
type Puppet struct {
	conn     *protocol.Conn
	tree     *protocol.Tree
	command  *exec.Cmd
	listener net.Listener

	mu   sync.Mutex
	seen Seen
}

// Seen is all that the daemon has sent.
type Seen struct {
	Frames  map[string][][]byte
	Events  []event.Event
	Secrets []string
}

type None struct{}

type Address struct{ Socket, Version string }

func (p *Puppet) Dial(to Address, welcome *protocol.Welcome) (err error) {
	p.seen = Seen{Frames: map[string][][]byte{}}
	if p.conn, err = protocol.Dial(to.Socket, to.Version); err == nil {
		*welcome = p.conn.Welcome
	}
	return err
}

func (p *Puppet) Begin(start event.RunStart, stamped *event.RunStart) (err error) {
	*stamped, err = p.conn.Begin(protocol.Begin{Start: start, Prompts: agents.Catalog{}.Prompts()}, func(run string, frame []byte) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.seen.Frames[run] = append(p.seen.Frames[run], frame)
	})
	return err
}

func (p *Puppet) see(e *event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen.Events = append(p.seen.Events, *e)
}

func (p *Puppet) learn(secrets []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen.Secrets = append(p.seen.Secrets, secrets...)
}

func (p *Puppet) Seen(_ None, seen *Seen) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	*seen = p.seen
	seen.Frames = maps.Clone(p.seen.Frames) // it is encoded after the lock is let go
	return nil
}

// Spawn starts a script that is not watched.
func (p *Puppet) Spawn(script string, pid *int) error {
	p.command = exec.Command("/bin/sh", "-c", script)
	if err := p.command.Start(); err != nil {
		return err
	}
	*pid = p.command.Process.Pid
	return nil
}

// Start starts a script, which is held until it is watched.
func (p *Puppet) Start(script string, pid *int) error {
	return p.StartProgram([]string{"/bin/sh", "-c", script}, pid)
}

func (p *Puppet) StartProgram(argv []string, pid *int) error {
	p.command = exec.Command("/bin/sh", append([]string{"-c", `echo; read -r _ && exec "$0" "$@" </dev/null >/dev/null`}, argv...)...)
	release, _ := p.command.StdinPipe()
	ready, _ := p.command.StdoutPipe()
	if err := p.command.Start(); err != nil {
		return err
	}
	defer release.Close()
	*pid = p.command.Process.Pid
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return err
	}
	if err := p.Watch(*pid, nil); err != nil {
		return err
	}
	_, err := release.Write([]byte("\n"))
	return err
}

func openPidfd(pid int) *os.File {
	fd, _ := unix.PidfdOpen(pid, 0) // the daemon is told that there is none
	return os.NewFile(uintptr(fd), "pidfd")
}

func (p *Puppet) Watch(pid int, _ *None) (err error) {
	pidfd := openPidfd(pid)
	defer pidfd.Close()
	p.tree, err = p.conn.Watch(pidfd, protocol.Watch{}, event.PublisherFunc(p.see))
	return err
}

func (p *Puppet) Attach(pid int, _ *None) (err error) {
	pidfd := openPidfd(pid)
	defer pidfd.Close()
	p.tree, err = p.conn.Attach(pidfd, protocol.Attach{}, event.PublisherFunc(p.see), p.learn)
	return err
}

func (p *Puppet) AttachCgroup(cgroup string, _ *None) (err error) {
	p.tree, err = p.conn.Attach(nil, protocol.Attach{Cgroup: cgroup}, event.PublisherFunc(p.see), nil)
	return err
}

// Wait waits for the script and all that it started.
func (p *Puppet) Wait(None, *None) error {
	err := p.command.Wait()
	select {
	case <-p.tree.Empty():
	case <-p.conn.Lost():
	}
	return errors.Join(err, p.tree.Finish())
}

func (p *Puppet) Publish(e event.Event, _ *None) error {
	p.conn.Publish(&e)
	return p.conn.Flush()
}

type Settings struct {
	Environ []string
	Servers []agents.Server
	Level   protocol.Level
}

func (p *Puppet) Set(s Settings, _ *None) error {
	p.conn.Learn(s.Environ)
	p.conn.Servers(s.Servers)
	p.conn.Forward(max(s.Level, protocol.NoFiles))
	return p.conn.Sync()
}

func (p *Puppet) Cut(end event.RunEnd, sealed *protocol.Sealed) (err error) {
	*sealed, err = p.conn.Cut(protocol.Cut{End: end})
	return err
}

func (p *Puppet) Seal(end event.RunEnd, sealed *protocol.Sealed) (err error) {
	*sealed, err = p.conn.Seal(end)
	return err
}

func (p *Puppet) Discard(None, *None) error { return p.conn.Discard() }

func (p *Puppet) List(project string, held *[]protocol.Held) (err error) {
	*held, err = p.conn.List(project)
	return err
}

func (p *Puppet) Fetch(id string, file *[]byte) error {
	var buffer bytes.Buffer
	err := p.conn.Fetch(id, &buffer)
	*file = buffer.Bytes()
	return err
}
