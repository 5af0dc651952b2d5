package daemon

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/sysmon"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

const (
	alice, bob = rig.Nobody, rig.Nobody - 1
	version    = "test"
)

// The tests share one monitor, as it is slow to load.
var (
	closeMonitor = func() {}
	openMonitor  = sync.OnceValues(func() (*sysmon.Shared, error) {
		monitor, err := sysmon.OpenShared()
		if err == nil {
			closeMonitor = func() { monitor.Close() }
		}
		return monitor, err
	})
)

// A machine has a server in the test's own process, and a folder that all may write to.
type machine struct {
	*Server
	t            testing.TB
	socket, work string
	stop         func()
}

// A bugLog fails the test on an error, such as a panic that the server has caught.
type bugLog struct{ t testing.TB }

func (l bugLog) Write(line []byte) (int, error) {
	l.t.Errorf("the server logged %s", line)
	return len(line), nil
}

func logBugs(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(bugLog{t}, &slog.HandlerOptions{Level: slog.LevelError}))
}

func newMachine(t testing.TB, changes ...func(*Config)) *machine {
	t.Helper()
	rig.NeedEBPF(t)
	base := rig.TempDir(t)
	m := &machine{t: t, socket: filepath.Join(base, "socket"), work: filepath.Join(base, "work")}
	config := Config{
		Folder: Folder(filepath.Join(base, "dir")), Key: token.NewKey(), Monitor: must(openMonitor())(t), Version: version, Host: "machine",
		Limits: DefaultLimits, Log: logBugs(t),
	}
	for _, change := range changes {
		change(&config)
	}
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: m.socket}))(t)
	check(t, os.Mkdir(string(config.Folder), 0o700), os.Mkdir(m.work, 0), os.Chmod(m.work, 0o777), os.Chmod(m.socket, 0o666))
	m.Server = NewServer(config)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- m.Serve(ctx, listener) }()
	m.stop = sync.OnceFunc(func() {
		cancel()
		check(t, <-served)
	})
	t.Cleanup(m.stop)
	return m
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func refused(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (m *machine) awaitFile(name string) {
	m.t.Helper()
	await(m.t, name, func() bool { return sizeOf(filepath.Join(m.work, name)) > 0 })
}

func (m *machine) touch(name string) {
	check(m.t, os.WriteFile(filepath.Join(m.work, name), nil, 0o644))
}

// waitFor is a script that waits for a file, unless the test has ended and taken the folder away.
func waitFor(name string) string {
	return fmt.Sprintf(`while [ ! -e %s ] && [ -d "$PWD" ]; do sleep 0.01; done; `, name)
}

// whole waits for the daemon's copy of a run to be sealed.
func (m *machine) whole(uid uint32, id string) event.Run {
	m.t.Helper()
	path := m.Folder.Whole(uid).Path(id)
	await(m.t, path, func() bool { return sizeOf(path) > 0 })
	return archive.Open(path).Run(token.TrustKeys(m.Key.Public()))
}

// A client is the test's end of a Puppet.
type client struct {
	t       testing.TB
	rpc     *rpc.Client
	process *os.Process
	welcome protocol.Welcome
}

func as(uid uint32, groups ...uint32) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid, Groups: groups}}
}

// start runs a program until the test ends.
func (m *machine) start(cmd *exec.Cmd, who *syscall.SysProcAttr) *os.Process {
	m.t.Helper()
	who.Setpgid = true
	cmd.Dir, cmd.SysProcAttr, cmd.Stderr = m.work, who, os.Stderr
	cmd.Env = append(cmd.Env, "PATH=/usr/bin:/bin")
	check(m.t, cmd.Start())
	m.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended
		_ = cmd.Wait()                                      // it reports the kill
	})
	return cmd.Process
}

func (m *machine) puppet(who *syscall.SysProcAttr) *client {
	m.t.Helper()
	cmd := exec.Command("/proc/self/exe", puppetName)
	orders, answers := must(cmd.StdinPipe())(m.t), must(cmd.StdoutPipe())(m.t)
	return &client{t: m.t, process: m.start(cmd, who), rpc: rpc.NewClient(pipes{answers, orders})}
}

func (m *machine) connect(uid uint32) *client {
	m.t.Helper()
	c := m.puppet(as(uid))
	check(m.t, c.dial(m.socket, version))
	return c
}

func (c *client) dial(socket, version string) error {
	return c.rpc.Call("Puppet.Dial", Address{socket, version}, &c.welcome)
}

func (c *client) try(order string, with any) error { return c.rpc.Call("Puppet."+order, with, nil) }

func ask[T any](c *client, order string, with any) (answer T) {
	c.t.Helper()
	check(c.t, c.rpc.Call("Puppet."+order, with, &answer))
	return answer
}

func (c *client) do(order string, with any) {
	c.t.Helper()
	check(c.t, c.try(order, with))
}

func (c *client) begin() string {
	c.t.Helper()
	return ask[event.RunStart](c, "Begin", event.RunStart{}).ID
}

func (c *client) sh(script string) {
	c.t.Helper()
	c.do("Start", script)
	c.do("Wait", None{})
}

// record records a script from start to end.
func (c *client) record(script string) event.Run {
	c.t.Helper()
	c.begin()
	c.sh(script)
	return c.end("Seal")
}

// end seals or cuts, and returns the user's copy. That must be what the client was sent as it went along.
func (c *client) end(order string) event.Run {
	c.t.Helper()
	sealed := ask[protocol.Sealed](c, order, event.RunEnd{})
	file := c.fetch(sealed.Run)
	sent := slices.DeleteFunc(ask[Seen](c, "Seen", None{}).Frames[sealed.Run], func(frame []byte) bool { return frame[0] == 0 })
	var stored [][]byte
	check(c.t, file.Frames(func(frame []byte) error {
		stored = append(stored, bytes.Clone(frame))
		return nil
	}))
	if !slices.EqualFunc(sent, stored, bytes.Equal) || must(file.Seal())(c.t).Text != sealed.Seal {
		c.t.Errorf("run %s is not what the client was sent", sealed.Run)
	}
	run := file.Run(token.TrustKeys(c.welcome.Key))
	if !run.Authentic() {
		c.t.Errorf("run %s is %s, and trusted: %v", sealed.Run, run.State, run.Trusted)
	}
	return run
}

func (c *client) fetch(id string) *archive.File {
	c.t.Helper()
	data := ask[[]byte](c, "Fetch", id)
	return archive.OpenReader(id, bytes.NewReader(data), int64(len(data)))
}

// text spells out all that a run holds.
func text(run event.Run) string {
	var events []event.Event
	for e := range run.Events {
		events = append(events, *e)
	}
	if run.Carried != nil {
		for e := range run.Carried {
			events = append(events, *e)
		}
	}
	return spell(events)
}

func spell(events []event.Event) string {
	encoded, _ := archive.Marshal(events) // they were decoded from the same form
	return string(encoded)
}

func gaps(run event.Run) (kinds []event.GapKind) {
	for e := range run.Events {
		if e.Gap != nil {
			kinds = append(kinds, e.Gap.Kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func wantGaps(t testing.TB, run event.Run, want ...event.GapKind) {
	t.Helper()
	if got := gaps(run); !slices.Equal(got, want) {
		t.Errorf("run %s has the gaps %v, want %v", run.Start.ID, got, want)
	}
}

func wantText(t testing.TB, what, text, has, lacks string) {
	t.Helper()
	if !strings.Contains(text, has) {
		t.Errorf("%s lacks %q", what, has)
	}
	if lacks != "" && strings.Contains(text, lacks) {
		t.Errorf("%s has %q", what, lacks)
	}
}

// A wire is a connection of the test's own, on which anything can be sent.
type wire struct {
	*net.UnixConn
	t testing.TB
}

func (m *machine) wire() wire {
	m.t.Helper()
	w := wire{must(net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: m.socket}))(m.t), m.t}
	m.t.Cleanup(func() { w.Close() })
	return w
}

var hello = &protocol.Request{Hello: &protocol.Hello{Revision: protocol.Revision, Version: version}}

// begin returns the id of a new run.
func (w wire) begin(start event.RunStart) string {
	w.t.Helper()
	must(w.ask(hello))(w.t)
	return must(w.ask(&protocol.Request{Begin: &protocol.Begin{Start: start}}))(w.t).Start.ID
}

func (w wire) ask(request *protocol.Request, descriptors ...int) (*protocol.Reply, error) {
	var rights []byte
	if len(descriptors) > 0 {
		rights = syscall.UnixRights(descriptors...)
	}
	data := must(protocol.Encode(request))(w.t)
	if sent, _, err := w.WriteMsgUnix(data, rights, nil); err == nil && sent < len(data) {
		_, _ = w.Write(data[sent:]) // the daemon says why it hung up
	}
	return w.answer()
}

// answer returns the next reply. A refusal or a goodbye is an error.
func (w wire) answer() (*protocol.Reply, error) {
	for {
		var m protocol.Message
		body, err := protocol.Read(w, protocol.MaxMessage)
		if err == nil {
			err = protocol.Decode(body, &m)
		}
		switch {
		case err != nil:
			return nil, err
		case m.Goodbye != "":
			return nil, fmt.Errorf("goodbye: %s", m.Goodbye)
		case m.Reply != nil && m.Reply.Error != "":
			return nil, fmt.Errorf("refused: %s", m.Reply.Error)
		case m.Reply != nil:
			return m.Reply, nil
		}
	}
}
