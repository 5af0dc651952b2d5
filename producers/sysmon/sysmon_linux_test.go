package sysmon_test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
)

type collector struct {
	mu     sync.Mutex
	events []event.Event
}

func (c *collector) Publish(e *event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, *e)
}

func (b *bed) monitor() *sysmon.Monitor {
	m, err := sysmon.Open(b.backend)
	b.must(err)
	b.Cleanup(func() { b.must(m.Close()) })
	return m
}

func withNone(t *testing.T, test func(b *bed)) {
	conform(t, test)
	t.Run("none", func(t *testing.T) { test(newBed(t, sysmon.None)) })
}

func TestStartErrors(t *testing.T) {
	withNone(t, func(b *bed) {
		b.setUp(`touch plain; printf '#!/no/such\n' >orphan; printf '\177ELF\0\0' >alien; echo 'exit 9' >bare; chmod +x orphan alien bare`)
		m := b.monitor()
		start := func(name string) (*sysmon.Tree, error) {
			return m.Start(sysmon.Command{Argv: []string{name}, Dir: b.work, Env: []string{"PATH=/nowhere:" + b.work}}, &collector{})
		}
		for name, want := range map[string]error{
			"nope": sysmon.ErrNotFound, "./nope": sysmon.ErrNotFound, "": sysmon.ErrNotFound, "true": sysmon.ErrNotFound, "orphan": sysmon.ErrNotFound,
			"plain": sysmon.ErrNotRunnable, "/": sysmon.ErrNotRunnable, "alien": sysmon.ErrNotRunnable, "a\x00b": sysmon.ErrNotRunnable,
		} {
			if _, err := start(name); !errors.Is(err, want) {
				b.Errorf("%q: got %v, want %v", name, err, want)
			}
		}
		tree, err := start("bare")
		b.must(err)
		if exit, err := tree.Wait(); exit.Code != 9 || err != nil {
			b.Errorf("a script with no #! line: %v, %v", exit, err)
		}
		_, err = m.Start(sysmon.Command{Argv: []string{"/bin/true"}, Dir: b.path("nope")}, &collector{})
		if !errors.Is(err, syscall.ENOENT) || errors.Is(err, sysmon.ErrNotFound) {
			b.Errorf("a missing folder: %v", err)
		}
		b.must(sysmon.Probe(b.backend))
	})
}

func TestDescriptorsKeepTheirNumbers(t *testing.T) {
	withNone(t, func(b *bed) {
		out, err := os.Create(b.path("out"))
		b.must(err)
		defer out.Close()
		tree, err := b.monitor().Start(sysmon.Command{
			Argv:  []string{"/bin/sh", "-c", `for n in 0 1 2 3 4 5 6; do [ -e /proc/$$/fd/$n ] && open=$open$n; done; echo $open >&5`},
			Files: []*os.File{1: out, 5: out},
		}, &collector{})
		b.must(err)
		_, err = tree.Wait()
		b.must(err)
		if got := b.setUp("cat out"); got != "15\n" {
			b.Errorf("open descriptors: %q", got)
		}
	})
}

func TestSignalAndKill(t *testing.T) {
	withNone(t, func(b *bed) {
		m := b.monitor()
		tree, err := m.Start(sysmon.Command{Argv: []string{"sleep", "600"}}, &collector{})
		b.must(err)
		b.must(tree.Signal(syscall.SIGUSR1))
		if exit, _ := tree.Wait(); exit.Signal != int(syscall.SIGUSR1) {
			b.Errorf("got %v", exit)
		}

		tree, err = m.Start(sysmon.Command{Argv: []string{"sh", "-c", daemon + "; echo >ready; wait"}, Dir: b.work, Env: b.env}, &collector{})
		b.must(err)
		b.eventually("the daemon", func() bool { _, err := os.Stat(b.path("ready")); return err == nil })
		tree.Kill()
		if _, err := tree.Wait(); err != nil {
			b.Error(err)
		}
		b.eventually("the daemon's end", func() bool { return !running(b.daemonPID()) })
	})
}

func TestTreesKeepApart(t *testing.T) {
	conform(t, func(b *bed) {
		m := b.monitor()
		var all sync.WaitGroup
		for i := range 8 {
			all.Go(func() {
				name, c := strconv.Itoa(i), &collector{}
				tree, err := m.Start(sysmon.Command{Argv: []string{"sh", "-c", "touch " + name + "; exit " + name}, Dir: b.work, Env: b.env}, c)
				if err = errors.Join(err, exec.Command("/bin/true").Run()); err != nil {
					b.Error(err)
					return
				}
				exit, err := tree.Wait()
				made := slices.DeleteFunc(c.events, func(e event.Event) bool { return e.Op != event.OpCreate })
				if exit.Code != i || err != nil || len(made) != 1 || made[0].Path != b.path(name) {
					b.Errorf("tree %d: %v, %v, %+v", i, exit, err, made)
				}
			})
		}
		all.Wait()
	})
}

func TestNoneIsAGap(t *testing.T) {
	newBed(t, sysmon.None).sh("exit 4").exits(4).one("gap no-monitor [files exec network names privilege]: *")
}

func TestPtraceNotPermitted(t *testing.T) {
	b := newBed(t, sysmon.Ptrace)
	b.wrapper = append(b.probeLine(ownFilter("ptrace", refuse)), "--")
	b.sh("echo >ran").exits(125).prints("*ptrace is not permitted*--cap-add SYS_PTRACE*")
	b.setUp("test ! -e ran")

	b.wrapper = nil
	b.run(b.observer("true")...).exits(125).prints("*acrec is itself being traced*")
}

func TestSocketsWhereDescriptorsCannotBeBorrowed(t *testing.T) {
	b := newBed(t, sysmon.Ptrace)
	b.wrapper = append(b.probeLine(ownFilter("pidfd_getfd", refuse)), "--")
	server := listen(b, "tcp", "127.0.0.1:0")
	r := b.run(b.probe, "dial", server, closedPort(b)).whole().has("note seccomp: *", "connect ok tcp "+server, "connect failed ECONNREFUSED tcp *")
	r.prints("*\n" + r.one("connect ok *").Net.Local + "\n*")
}
