package ebpf

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/cilium/ebpf"
)

// Back-pressure stops a process until acrec continues it. If acrec were killed
// in between, the process would stay stopped for ever. So a second process waits
// for acrec to go, and then continues what acrec had stopped.

// rescuerName is that process's argv[0]. It leaves out "acrec", so that `pkill -9 -f acrec` spares it.
const rescuerName = "ebpf-monitor-rescuer"

// startRescuer takes the map of paused processes. Call dismiss once nothing can be stopped any more.
func startRescuer(paused *ebpf.Map) (dismiss func(), err error) {
	fd, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(paused.FD()), syscall.F_DUPFD_CLOEXEC, 0)
	if errno != 0 {
		return nil, errno
	}
	shared := os.NewFile(fd, "paused")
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
	signal.Ignore(syscall.SIGTERM)       // which systemd sends to what a service leaves behind
	_, _ = io.Copy(io.Discard, os.Stdin) // only acrec holds the other end, and it never writes
	paused, err := ebpf.NewMapFromFD(3)
	if err != nil {
		return
	}
	// The kernel may close the pipe before it detaches the programs, which can stop processes until then.
	for range 20 {
		continuePaused(paused, func(uint32) bool { return true })
		time.Sleep(100 * time.Millisecond)
	}
}
