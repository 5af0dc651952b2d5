package recorder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A Nesting says whether this process is itself being recorded.
type Nesting struct {
	Inside bool
	// Obstacle, if not nil, says why it can therefore make no recording of its own.
	Obstacle error

	// Host is set if it is the daemon that records it. Its own runs then have this Host and Outer.
	Host, Outer string
}

// Shares reports whether a nested run was made in the same recording as this process is in.
func (n Nesting) Shares(start *event.RunStart) bool {
	return n.Host != "" && start.Host == n.Host && start.Outer == n.Outer
}

func needsDaemon(cause error) error {
	return fmt.Errorf("this command is being recorded, and a recording inside another needs the daemon for both: %w", cause)
}

var errOuterWithoutDaemon = errors.New("the outer one does not use it; have root start `acrec daemon`, and begin the outer one again, or run this outside it")

// findNesting asks the daemon first, which thereby tells an outer recording that this is the genuine acrec.
func findNesting() Nesting {
	if isRecorder(argumentsOf(statusNumber(os.Getpid(), "TracerPid"))) {
		return Nesting{Inside: true, Obstacle: needsDaemon(errOuterWithoutDaemon)}
	}
	cause := errOuterWithoutDaemon
	if isDaemonOff() {
		cause = errDaemonOff
	} else if isDaemonExpected() {
		welcome, err := greetDaemon()
		if err == nil && welcome.Nested {
			return nestedInDaemon(welcome)
		}
		if err != nil {
			cause = err
		}
	}
	if hasRecorderAbove() {
		return Nesting{Inside: true, Obstacle: needsDaemon(cause)}
	}
	return Nesting{}
}

func greetDaemon() (*protocol.Welcome, error) {
	conn, err := protocol.Dial(protocol.Socket(), Version())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return &conn.Welcome, nil
}

func nestedInDaemon(welcome *protocol.Welcome) Nesting {
	nesting := Nesting{Inside: true, Host: welcome.Host, Outer: welcome.Outer}
	if err := checkWelcome(welcome); err != nil {
		nesting.Obstacle = needsDaemon(err)
	}
	return nesting
}

// hasRecorderAbove passes over this process's stand-in, and any shim that hands on the same arguments.
func hasRecorderAbove() bool {
	isOwn := true
	for pid := os.Getppid(); pid != 0; pid = statusNumber(pid, "PPid") {
		argv := argumentsOf(pid)
		isOwn = isOwn && len(argv) > 0 && slices.Equal(argv[1:], os.Args[1:])
		if !isOwn && isRecorder(argv) {
			return true
		}
	}
	return false
}

// isRecorder reports whether a command line is that of an acrec which watches its children.
func isRecorder(argv []string) bool {
	if len(argv) == 0 || filepath.Base(argv[0]) != "acrec" {
		return false
	}
	flags, _, _ := strings.Cut(strings.Join(argv, "=")+"=", "=--=")
	return !strings.Contains(flags+"=", "=--monitor=none=")
}

// argumentsOf is nil for a process that cannot be seen.
func argumentsOf(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if len(text) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// statusNumber is 0 for a process that cannot be seen.
func statusNumber(pid int, field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.Atoi(value)
	return n
}
