package standin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
)

// variable marks the recorder. It holds the number of its socket to the stand-in, and
// after a colon the state that the command is to start in.
//
// On that socket the stand-in sends a byte for each signal. The recorder sends two, an
// exit code and a signal, if the stand-in is to end without it.
const variable = "ACREC_INTERNAL_STAND_IN"

// Possible reports whether a recorder can outlive this process. Nothing outlives the first process of a container.
func Possible() bool { return os.Getpid() != 1 }

// Become makes this process the stand-in, which passes the given signals on. It returns how the process must end.
func Become(relayed []os.Signal) (event.Exit, error) {
	// The recorder is killed when the thread that started it ends.
	runtime.LockOSThread()
	caught := make(chan os.Signal, 16)
	signal.Notify(caught, relayed...)
	pid, link, err := startRecorder()
	if err != nil {
		return event.Exit{}, fmt.Errorf("starting the recorder: %w", err)
	}
	sysmon.IgnoreStops()
	closeInherited()
	ended := make(chan event.Exit, 1)
	go func() { ended <- mirror(pid) }()
	go func() {
		var message [2]byte
		if _, err := io.ReadFull(link, message[:]); err == nil {
			ended <- event.Exit{Code: int(message[0]), Signal: int(message[1])}
		}
	}()
	for {
		select {
		case sig := <-caught:
			_, _ = link.Write([]byte{byte(sig.(syscall.Signal))}) // the recorder may have just ended
		case exit := <-ended:
			return exit, nil
		}
	}
}

// startRecorder passes on every descriptor that this process inherited, since none of those is closed on exec.
func startRecorder() (pid int, link *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, nil, err
	}
	defer unix.Close(pair[1])
	unix.CloseOnExec(pair[0])
	env := append(os.Environ(), fmt.Sprintf("%s=%d:%s", variable, pair[1], sysmon.StartState()))
	pid, err = syscall.ForkExec("/proc/self/exe", os.Args, &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}})
	return pid, os.NewFile(uintptr(pair[0]), "recorder"), err
}

// closeInherited lets the other end of a pipe tell when the command closes it.
func closeInherited() {
	for _, file := range runner.Inherited()[3:] {
		file.Close()
	}
	runner.ReplaceWithNull(unix.Stdin, unix.Stdout)
}

// mirror stops whenever the recorder does, and returns how that ended.
func mirror(pid int) event.Exit {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return event.Exit{Signal: int(syscall.SIGKILL)}
		case status.Stopped():
			sysmon.StopSelf(status.StopSignal())
			_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been killed meanwhile
		case status.Signaled():
			return event.Exit{Signal: int(status.Signal())}
		default:
			return event.Exit{Code: status.ExitStatus()}
		}
	}
}
