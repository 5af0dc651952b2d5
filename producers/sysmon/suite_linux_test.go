package sysmon_test

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/fixtures/rig"
	"github.com/acrec/acrec/producers/sysmon"
)

// A bed is a fresh workspace, in which an unprivileged command runs under one backend.
type bed struct {
	*testing.T
	backend sysmon.Backend
	// through, if not nil, watches for the monitor.
	through *rig.Daemon
	// privileged means that the monitor is root, and changes user for the command.
	privileged bool
	// wrapperNeedsRoot means that the wrapper starts as root, and changes user if need be.
	wrapperNeedsRoot bool
	base, work       string
	probe            string
	// wrapper goes in front of the monitor, and flags after it.
	wrapper, flags []string
	env            []string
	runs           int
}

// conform runs a test once for each backend.
func conform(t *testing.T, test func(b *bed)) {
	t.Run("ptrace", func(t *testing.T) { test(newBed(t, sysmon.Ptrace)) })
	t.Run("ebpf", func(t *testing.T) {
		rig.NeedEBPF(t)
		test(newBed(t, sysmon.EBPF))
	})
	if os.Getenv("ACREC_TEST_MONITOR") == "daemon" {
		t.Run("daemon", func(t *testing.T) {
			b := newBed(t, "")
			b.backend, b.through = sysmon.EBPF, rig.StartDaemon(t)
			test(b)
		})
	}
}

func newBed(t *testing.T, backend sysmon.Backend) *bed {
	if only := os.Getenv("ACREC_TEST_MONITOR"); only != "" && backend != "" && only != string(backend) {
		need.Missing(t, "a monitor other than "+only) // chosen by `make vm`, whose guest is slow
	}
	base := rig.TempDir(t)
	b := &bed{
		T: t, backend: backend, privileged: backend == sysmon.EBPF,
		base: base, work: filepath.Join(base, "work"), probe: rig.Build(t, "./fixtures/probe"),
	}
	b.env = append(rig.WatchRaces(t), "PATH="+need.SystemPath, "HOME="+b.work)
	b.must(os.Mkdir(b.work, 0o755))
	b.own(base)
	b.own(b.work)
	return b
}

func (b *bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) own(file string) {
	if os.Geteuid() == 0 {
		b.must(os.Lchown(file, rig.Nobody, rig.Nobody))
	}
}

// asRoot makes both the monitor and the command root.
func (b *bed) asRoot() {
	need.Root(b)
	b.privileged, b.flags = true, append(b.flags, "-user", "0")
}

func (b *bed) path(name string) string { return filepath.Join(b.work, name) }

func (b *bed) unrecorded(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = b.work, b.env, &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody}
	}
	return cmd
}

// setUp runs a script as the user, unrecorded.
func (b *bed) setUp(script string) string {
	b.Helper()
	out, err := b.unrecorded("/bin/sh", "-ec", script).CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (b *bed) output() string { return filepath.Join(b.base, "events"+strconv.Itoa(b.runs)) }

// observer is the command line that records argv into a new output file.
func (b *bed) observer(argv ...string) []string {
	b.runs++
	line := []string{rig.BuildWatched(b, "./fixtures/probe/observe"), "-monitor", string(b.backend), "-output", b.output()}
	if b.through != nil {
		if b.wrapper != nil {
			need.Missing(b, "a monitor that can be put in other namespaces, unlike the daemon")
		}
		line = append(line, "-monitor", "daemon:"+b.through.Socket)
	}
	if b.privileged {
		line = append(line, "-user", strconv.Itoa(rig.Nobody))
	}
	return slices.Concat(b.wrapper, line, b.flags, argv)
}

func (b *bed) command(argv ...string) *exec.Cmd {
	cmd := b.unrecorded(b.observer(argv...)...)
	if b.privileged || b.wrapperNeedsRoot {
		cmd.SysProcAttr.Credential = nil
	}
	return cmd
}

func (b *bed) sh(script string) *recording {
	b.Helper()
	return b.run("/bin/sh", "-c", script)
}

func (b *bed) run(argv ...string) *recording {
	b.Helper()
	// Not a pipe, which a survivor would hold open.
	out, err := os.Create(filepath.Join(b.base, "out"))
	b.must(err)
	defer out.Close()
	cmd := b.command(argv...)
	cmd.Stdout, cmd.Stderr = out, out
	b.must(cmd.Start())
	r := b.wait(cmd)
	text, err := os.ReadFile(out.Name())
	b.must(err)
	r.out = string(text)
	return r
}

// patience ends a test that hangs. The emulated guest of `make vm` asks for more.
var patience = func() time.Duration {
	asked, _ := time.ParseDuration(os.Getenv("ACREC_TEST_PATIENCE"))
	return max(asked, 2*time.Minute)
}()

func (b *bed) wait(cmd *exec.Cmd) *recording {
	b.Helper()
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		b.Fatal(err)
	}
	r := b.read()
	r.status = cmd.ProcessState.ExitCode()
	return r
}

func (b *bed) read() *recording {
	b.Helper()
	r := &recording{bed: b}
	file, err := os.Open(b.output())
	b.must(err)
	defer file.Close()
	for decoder := gob.NewDecoder(file); ; {
		var e event.Event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return r
		} else if err != nil {
			b.Fatal(err)
		}
		r.events, r.lines = append(r.events, e), append(r.lines, strings.ReplaceAll(line(&e), b.work, "~"))
	}
}

func (b *bed) eventually(what string, done func() bool) {
	b.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience/2 {
			b.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A recording is what a monitor reported. Each event is also a line, with "~" for the workspace.
type recording struct {
	bed    *bed
	events []event.Event
	lines  []string
	out    string
	status int
}

func line(e *event.Event) string {
	words := []string{e.Op.String(), e.Access.String(), e.Outcome.String(), e.Errno.String(), e.Path}
	add := func(label, value string) {
		if value != "" {
			words = append(words, label+value)
		}
	}
	add("as ", e.Given)
	add("to ", e.To)
	add("as ", e.ToGiven)
	switch {
	case e.Kind == event.KindExec:
		words[0] = "exec"
	case e.Net != nil:
		words = append(words[:5], e.Net.Question, e.Net.Protocol, e.Net.Address, strings.Join(e.Net.Names, ","))
		add("via ", e.Net.Proxy)
	case e.Privilege != nil:
		words = append(words, e.Privilege.Call, e.Privilege.Args, map[bool]string{true: "gain"}[e.Privilege.Gain], map[bool]string{true: "machine"}[e.Privilege.Machine])
	case e.Gap != nil:
		return fmt.Sprintf("gap %s %v: %s", e.Gap.Kind, e.Gap.Spoils, e.Gap.Reason)
	case e.Note != nil:
		return fmt.Sprintf("note %s: %s", e.Note.Topic, e.Note.Text)
	case e.Exit != nil:
		return e.Exit.String()
	case e.Kind == event.KindFork:
		return "fork"
	}
	for flag, name := range []string{0: "private", 1: "shadowed", 3: "exchange", 4: "cut", 5: "anonymous"} {
		if e.Flags&(1<<flag) != 0 {
			add("", name)
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}

// matches takes "*" in a pattern for any text.
func matches(pattern, text string) bool {
	before, after, wild := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(text, before)
	if !ok || !wild {
		return ok && rest == ""
	}
	for i := range len(rest) + 1 {
		if matches(after, rest[i:]) {
			return true
		}
	}
	return false
}

func (r *recording) all(pattern string) (found []event.Event) {
	for i, text := range r.lines {
		if matches(pattern, text) {
			found = append(found, r.events[i])
		}
	}
	return found
}

func (r *recording) fail(format string, args ...any) {
	r.bed.Helper()
	shown := slices.DeleteFunc(slices.Compact(slices.Clone(r.lines)), func(l string) bool { return strings.HasPrefix(l, "open read ") && !strings.Contains(l, "~") })
	r.bed.Fatalf("%s\nstatus %d, output:\n%.2000s\nlast events, less reads outside the workspace:\n%s",
		fmt.Sprintf(format, args...), r.status, r.out, strings.Join(shown[max(0, len(shown)-60):], "\n"))
}

// has wants events that match the patterns, in that order.
func (r *recording) has(patterns ...string) *recording {
	r.bed.Helper()
	rest := r.lines
	for _, pattern := range patterns {
		i := slices.IndexFunc(rest, func(text string) bool { return matches(pattern, text) })
		if i < 0 {
			r.fail("missing, or out of order: %s", pattern)
		}
		rest = rest[i+1:]
	}
	return r
}

func (r *recording) lacks(pattern string) *recording {
	r.bed.Helper()
	if len(r.all(pattern)) > 0 {
		r.fail("unwanted: %s", pattern)
	}
	return r
}

func (r *recording) one(pattern string) event.Event {
	r.bed.Helper()
	found := r.all(pattern)
	if len(found) != 1 {
		r.fail("%d events, want one: %s", len(found), pattern)
	}
	return found[0]
}

func (r *recording) exits(status int) *recording {
	r.bed.Helper()
	if r.status != status {
		r.fail("want status %d", status)
	}
	return r
}

func (r *recording) prints(pattern string) *recording {
	r.bed.Helper()
	if !matches(pattern, r.out) {
		r.fail("want the output %q", pattern)
	}
	return r
}

// whole wants no gap, time that runs forward, and every event between its process's fork and exit.
func (r *recording) whole() *recording {
	r.bed.Helper()
	r.lacks("gap *")
	live := map[int32]bool{}
	for i, e := range r.events {
		if i > 0 && e.Time < r.events[i-1].Time {
			r.fail("time runs backwards at %s", r.lines[i])
		}
		switch {
		case e.Kind == event.KindFork:
			live[e.PID] = true
		case e.Kind == event.KindNote || e.Kind == event.KindNet: // a connect may wait for its outcome
		case !live[e.PID]:
			r.fail("process %d is not alive at %s", e.PID, r.lines[i])
		case e.Kind == event.KindExit:
			delete(live, e.PID)
		}
	}
	if len(live) > 0 || len(r.events) == 0 {
		r.fail("no exit for %v", live)
	}
	return r
}

// clean is whole, with status 0.
func (r *recording) clean() *recording {
	r.bed.Helper()
	return r.exits(0).whole()
}
