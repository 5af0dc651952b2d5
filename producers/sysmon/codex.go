package sysmon

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/acrec/acrec/bus/event"
)

// Interactive Codex leaves a daemon and its updater. They run from a copy that Codex makes in the user's home,
// so they cannot be known by their file. They count as idle helpers if the recorded command is Codex, if
// no program but Codex led to them, and while no turn is under way. A later session that connects has a gap.

const codex = "codex"

// IsAgentsDaemon reports whether a survivor is an idle helper that may yet be given work, and add to the agent's log.
func IsAgentsDaemon(s event.Survivor) bool { return s.Idle && s.Program == codex }

// staysCodex reports whether Codex is still itself after an exec. Its launcher, in the first process, is run by node.
func staysCodex(e *event.Event, isFirstProcess bool) bool {
	name := path.Base(cmp.Or(e.Given, e.Path))
	return name == codex || isFirstProcess && name == "node"
}

func startsCodexDaemon(e *event.Event) bool {
	argv := e.Exec.Argv
	isServer := len(argv) > 1 && argv[1] == "app-server"
	isDaemon := slices.Contains(argv, "--managed-daemon") || slices.Contains(argv, "pid-update-loop")
	return isServer && isDaemon && strings.Contains(e.Path, "/packages/app-server-daemon/releases/")
}

// isInATurn reports whether a process has a session's log open in which a turn has not ended, or may have.
func isInATurn(pid int32) bool {
	folder := fmt.Sprintf("/proc/%d/fd", pid)
	descriptors, err := os.ReadDir(folder)
	return os.IsPermission(err) || slices.ContainsFunc(descriptors, func(d os.DirEntry) bool {
		link := filepath.Join(folder, d.Name())
		target, _ := os.Readlink(link)
		return strings.HasPrefix(path.Base(target), "rollout-") && !endsItsTurn(link)
	})
}

// endsItsTurn looks at the end of a log. Within a record's text the quotes are escaped, so that cannot match.
func endsItsTurn(log string) bool {
	const tailSize = 256 << 10
	file, err := os.OpenFile(log, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return false
	}
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-tailSize), tailSize))
	last := func(kind string) int { return bytes.LastIndex(tail, []byte(`"payload":{"type":"`+kind+`"`)) }
	return max(last("task_complete"), last("turn_aborted")) > last("task_started")
}
