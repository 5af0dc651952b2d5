package ebpf

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/cilium/ebpf"
)

// Back-pressure stops a process until acrec continues it. If acrec were killed
// in between, the process would stay stopped for ever. So a second process waits
// for acrec to go, and then continues what is stopped.

// rescuerName is that process's argv[0]. It leaves out "acrec", so that `pkill -9 -f acrec` spares it.
const rescuerName = "ebpf-monitor-rescuer"

// startRescuer takes the map of recorded tasks. Call dismiss once nothing can be stopped any more.
func startRescuer(tasks *ebpf.Map) (dismiss func(), err error) {
	fd, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(tasks.FD()), syscall.F_DUPFD_CLOEXEC, 0)
	if errno != 0 {
		return nil, errno
	}
	shared := os.NewFile(fd, "tasks")
	defer shared.Close()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{rescuerName}, Dir: "/", Env: []string{"GOMAXPROCS=1"},
		ExtraFiles: []*os.File{shared},
		// A signal to acrec's process group must not end it.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a helper process: %w", err)
	}
	return func() {
		_ = cmd.Process.Kill() // somebody may have killed it already
		_ = cmd.Wait()         // it reports the kill
	}, nil
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == rescuerName {
		rescue()
		os.Exit(0)
	}
}

func rescue() {
	_, _ = io.Copy(io.Discard, os.Stdin) // only acrec holds the other end, and it never writes
	tasks, err := ebpf.NewMapFromFD(3)
	if err != nil {
		return
	}
	// The kernel may close the pipe before it detaches the programs, which can stop processes until then.
	for range 20 {
		var name bpfTaskName
		var process bpfProcess
		for entries := tasks.Iterate(); entries.Next(&name, &process); {
			if process.Tree&uint32(bpfTreeBitATTACHED) == 0 && isStopped(int(process.Pid)) {
				_ = syscall.Kill(int(process.Pid), syscall.SIGCONT) // it may have ended meanwhile
			}
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func isStopped(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "\nState:\tT")
}
