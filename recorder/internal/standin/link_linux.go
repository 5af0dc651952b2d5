package standin

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/producers/sysmon"
)

// A Link is the recorder's connection to its stand-in.
type Link struct {
	socket   *os.File
	untie    func()
	detached atomic.Bool
}

// Connect returns nil unless this process is the recorder. Call it before starting any
// other process. relayed is given each signal that the stand-in gets.
func Connect(relayed func(os.Signal)) (*Link, error) {
	number, state, isRecorder := strings.Cut(os.Getenv(variable), ":")
	if !isRecorder {
		return nil, nil
	}
	fd, err := strconv.Atoi(number)
	if err = errors.Join(err, sysmon.AdoptStartState(state), os.Unsetenv(variable)); err != nil {
		return nil, fmt.Errorf("%s is for acrec's own use; unset it: %w", variable, err)
	}
	unix.CloseOnExec(fd)
	_ = os.WriteFile("/proc/self/comm", []byte("acrec"), 0) // or else ps calls it "exe"
	l := &Link{socket: os.NewFile(uintptr(fd), "stand-in"), untie: dieWithParent()}
	go l.listen(relayed)
	return l, nil
}

// dieWithParent has the kernel kill this process when its parent ends, even if it is stopped then.
// The request belongs to one thread, and only that thread can take it back.
func dieWithParent() (cancel func()) {
	cancelled, done := make(chan struct{}), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0) // if this fails, listen notices the end
		<-cancelled
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0)
		runtime.UnlockOSThread()
		close(done)
	}()
	return func() {
		close(cancelled)
		<-done
	}
}

func (l *Link) listen(relayed func(os.Signal)) {
	for number := make([]byte, 1); ; {
		if _, err := l.socket.Read(number); err != nil {
			break
		}
		relayed(syscall.Signal(number[0]))
	}
	if !l.detached.Load() {
		sysmon.DieOf(syscall.SIGKILL) // the stand-in was killed before dieWithParent took effect
	}
}

// Detach lets go of the caller's terminal, process group, folder and stderr, and then has the stand-in end.
func (l *Link) Detach(exit event.Exit) {
	l.detached.Store(true)
	l.untie()
	_, _ = unix.Setsid() // this fails only for the leader of a group
	_ = os.Chdir("/")    // at worst the folder stays in use
	runner.ReplaceWithNull(unix.Stderr)
	_, _ = l.socket.Write([]byte{byte(exit.Code), byte(exit.Signal)}) // it may have just been killed
	l.socket.Close()
}
