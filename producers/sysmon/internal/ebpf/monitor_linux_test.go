package ebpf

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
	"github.com/acrec/acrec/producers/sysmon/internal/launch"
)

func openOrSkip(t *testing.T, ringSize uint32) *monitor {
	t.Helper()
	need.Root(t)
	if thisHost().check() != nil {
		need.Missing(t, "a kernel that loads the eBPF monitor")
	}
	m, err := open(ringSize)
	if rejected, ok := errors.AsType[*ebpf.VerifierError](err); ok {
		t.Fatalf("%-60v", rejected) // the end of the verifier's log
	}
	check(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A stall is a publisher that takes nothing until it is released.
type stall struct {
	released chan struct{}
	release  func()
	opens    int
	others   []event.Event
}

func newStall(t *testing.T) *stall {
	s := &stall{released: make(chan struct{})}
	s.release = sync.OnceFunc(func() { close(s.released) })
	t.Cleanup(s.release)
	return s
}

func (s *stall) Publish(e *event.Event) {
	<-s.released
	if e.Path == os.DevNull {
		s.opens++
	} else if e.Gap != nil || e.Note != nil {
		s.others = append(s.others, *e)
	}
}

func storm(opens int) *launch.Command {
	script := `i=0; while [ $i -lt $0 ]; do : </dev/null; i=$((i + 1)); done`
	return &launch.Command{Argv: []string{"/bin/sh", "-c", script, strconv.Itoa(opens)}}
}

func finish(t *testing.T, tree backend.Tree) {
	t.Helper()
	exit, err := tree.WaitRoot()
	if <-tree.Empty(); err != nil || exit.Status() != 0 {
		t.Fatal(exit, err)
	}
	check(t, tree.Finish())
}

func inState(pid int, state string) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "State:\t"+state)
}

func TestStalledReaderLosesNothing(t *testing.T) {
	const opens = 20_000 // thirty times what the ring holds
	m, s, cmd := openOrSkip(t, 64<<10), newStall(t), storm(opens)
	tree, err := m.Start(cmd, s)
	check(t, err)
	eventually(t, "the command to be stopped", func() bool { return inState(tree.PID(), "T") })
	s.release()
	finish(t, tree)
	if s.opens != opens || len(s.others) != 1 || s.others[0].Note == nil || s.others[0].Note.Topic != "back-pressure" {
		t.Errorf("got %d opens and %+v", s.opens, s.others)
	}
}

func TestPauseIsNotJobControl(t *testing.T) {
	m, s, cmd := openOrSkip(t, 64<<10), newStall(t), storm(2000)
	var heard []syscall.Signal
	hidden := m.hidePauses(&launch.Command{Stopped: func(sig syscall.Signal) { heard = append(heard, sig) }})
	hidden.Stopped(syscall.SIGSTOP)
	tree, err := m.Start(cmd, s)
	check(t, err)
	eventually(t, "the command to be stopped", func() bool { return inState(tree.PID(), "T") })
	hidden.Stopped(syscall.SIGSTOP)
	hidden.Stopped(syscall.SIGTSTP)
	s.release()
	finish(t, tree)
	if len(heard) != 2 || heard[1] != syscall.SIGTSTP {
		t.Errorf("got %v", heard)
	}
}

func TestWhatIsLostIsCounted(t *testing.T) {
	const opens = 1000
	m, s := openOrSkip(t, 64<<10), newStall(t)
	tree, err := m.Start(storm(opens), s)
	check(t, err)
	// Something else keeps continuing the command, so that even its exit is lost.
	for start := time.Now(); !inState(tree.PID(), "Z") && time.Since(start) < time.Minute; time.Sleep(50 * time.Microsecond) {
		check(t, tree.Signal(syscall.SIGCONT))
	}
	s.release()
	finish(t, tree)
	lost := 0
	for _, e := range s.others {
		if e.Gap != nil && e.Gap.Kind == event.GapLostEvents && e.Gap.Affects(event.Files) {
			lost += int(e.Gap.Count)
		}
	}
	if s.opens == opens || s.opens+lost < opens {
		t.Errorf("got %d opens, and %d lost", s.opens, lost)
	}
	if m.Pausing() {
		t.Error("a lost record of a pause was never made up for")
	}
}

func TestOtherProcessesLeaveNoRecord(t *testing.T) {
	m := openOrSkip(t, 64<<10)
	pid, err := syscall.ForkExec("/bin/sh", storm(100).Argv, nil)
	check(t, err)
	_, err = syscall.Wait4(pid, nil, 0, nil)
	check(t, err)
	m.do(func() {
		if m.consumed != 0 {
			t.Errorf("the ring carried %d bytes", m.consumed)
		}
	})
}

func TestNothingStaysAttached(t *testing.T) {
	m := openOrSkip(t, 64<<10)
	var ids []link.ID
	for _, l := range m.kernel.links {
		info, err := l.Info()
		check(t, err)
		ids = append(ids, info.ID)
	}
	if check(t, m.Close()); len(ids) < 7 {
		t.Fatalf("only %d programs were attached", len(ids))
	}
	for _, id := range ids {
		eventually(t, "a link to go", func() bool {
			l, err := link.NewFromID(id)
			if err == nil {
				l.Close()
			}
			return errors.Is(err, os.ErrNotExist)
		})
	}
}

func TestSilentKernelIsAGap(t *testing.T) {
	m, s := openOrSkip(t, 1<<20), newStall(t)
	s.release()
	for _, l := range m.kernel.links[:2] { // on_call's is one of them
		check(t, l.Close())
	}
	tree, err := m.Start(storm(3), s)
	check(t, err)
	finish(t, tree)
	if s.opens != 0 || len(s.others) != 1 || s.others[0].Gap == nil || s.others[0].Gap.Kind != event.GapLostEvents {
		t.Errorf("got %d opens and %+v", s.opens, s.others)
	}
}
