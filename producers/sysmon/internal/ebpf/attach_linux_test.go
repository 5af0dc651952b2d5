package ebpf

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/fixtures/need"
	"github.com/acrec/acrec/producers/sysmon/internal/backend"
)

// A journal keeps events.
type journal struct {
	sync.Mutex
	events []event.Event
}

func (j *journal) Publish(e *event.Event) {
	j.Lock()
	defer j.Unlock()
	j.events = append(j.events, *e)
}

// startPython returns once the script has printed something. Closing stop ends its input.
func startPython(t *testing.T, script string, args ...string) (target backend.Target, stop func()) {
	cmd := exec.Command(need.Program(t, "python3"), append([]string{"-uc", script}, args...)...)
	cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{Setpgid: true}, os.Stderr
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); _ = cmd.Wait() })
	_, err := out.Read(make([]byte, 1))
	check(t, err)
	fd, err := unix.PidfdOpen(cmd.Process.Pid, 0)
	check(t, err)
	target.Process = os.NewFile(uintptr(fd), "pidfd")
	t.Cleanup(func() { target.Process.Close() })
	return target, func() { in.Close() }
}

// Each runner lives only long enough to fork the next. A subreaper keeps them descendants until acrec comes.
const relayRace = `
import ctypes, os, select, sys, threading
ctypes.CDLL(None).prctl(36, 1)
def finish(name):
    open(os.path.join(sys.argv[1], name), "w")
for lane in range(4):
    if os.fork() == 0:
        for _ in range(100000):
            if select.select([0], [], [], 0)[0]: break
            if os.fork(): os._exit(0)
        finish(str(lane)); os._exit(0)
threading.Thread(target=lambda: (sys.stdin.read(), finish("4"))).start()
print()
try:
    while True: os.wait()
except ChildProcessError: pass
`

func TestAttachLosesNoProcessToARacingFork(t *testing.T) {
	m := openOrSkip(t, usualRingSize())
	for range 3 {
		dir, j := t.TempDir(), new(journal)
		target, stop := startPython(t, relayRace, dir)
		tree, err := m.Attach(target, j)
		check(t, err)
		stop()
		<-tree.Empty()
		check(t, tree.Finish())

		live, finished := map[int32]bool{}, map[string]bool{}
		for _, e := range j.events {
			switch {
			case e.Gap != nil:
				t.Error(e.Gap.Reason)
			case e.Kind == event.KindFork && live[e.PID]:
				t.Errorf("process %d was born twice", e.PID)
			case e.Kind == event.KindFork:
				live[e.PID] = true
			case e.PID != 0 && !live[e.PID]:
				t.Errorf("a %s of process %d, which is not known", e.Kind, e.PID)
			case e.Kind == event.KindExit:
				delete(live, e.PID)
			}
			finished[e.Path] = true
		}
		for lane := range 5 {
			if !finished[filepath.Join(dir, strconv.Itoa(lane))] {
				t.Errorf("lane %d was lost", lane)
			}
		}
	}
}

func TestAttachListsManyFilesAndLetsGo(t *testing.T) {
	const files = 900 // several times what an iterator's buffer holds
	m, dir := openOrSkip(t, usualRingSize()), t.TempDir()
	target, _ := startPython(t, `import sys; held = [open(f"{sys.argv[1]}/{i}", "w") for i in range(900)]; print(); input()`, dir)
	for range 2 { // the second finds the process free again
		j := new(journal)
		tree, err := m.Attach(target, j)
		check(t, err)
		check(t, tree.Finish())
		seen := map[string]int{}
		for _, e := range j.events {
			if e.Flags&event.Existing != 0 && e.Access == event.Write {
				seen[e.Path]++
			}
		}
		for i := range files {
			if name := fmt.Sprint(dir, "/", i); seen[name] != 1 {
				t.Fatalf("%s was listed %d times", name, seen[name])
			}
		}
		if left := tree.Members(); len(left) > 0 {
			t.Errorf("%v are still members", left)
		}
	}
}

// The steps of adopt are taken one by one here, so that the parent ends between two of them.
func TestAttachKeepsAChildWhoseParentEndsMeanwhile(t *testing.T) {
	m := openOrSkip(t, usualRingSize())
	target, stop := startPython(t, "import os, time\nif os.fork(): print(); os.read(0, 1)\nelse: time.sleep(600)")
	parent, err := pidOf(target.Process)
	check(t, err)
	a := &attachment{tree: m.newTree(new(journal), nil, nil), target: target}
	a.attachment = a
	check(t, a.load())
	check(t, m.add(a.tree))
	defer func() { check(t, a.Finish()) }()
	check(t, a.setTarget())
	check(t, a.programs.attach("on_orphaning"))

	stop()
	eventually(t, "the parent to end", func() bool { return inState(parent, "Z") })
	threads, settled, err := a.adoptAll()
	if len(threads) != 1 || !settled || err != nil {
		t.Errorf("found %d threads, settled %v, %v", len(threads), settled, err)
	}
}
