package sysmon

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// An idleHelper is a program that stays behind only to answer questions, such as for a key.
type idleHelper struct {
	program string
	// verb, if set, is its first argument.
	verb string
}

var idleHelpers = []idleHelper{
	{program: "gpg-agent"},
	{program: "dirmngr"},
	{program: "keyboxd"},
	{program: "scdaemon"},
	{program: "ssh-agent"},
	{program: "gnome-keyring-daemon"},
	{program: "git-credential-cache--daemon"},
	{program: "git", verb: "credential-cache--daemon"},
	{program: "git", verb: "fsmonitor--daemon"},
}

// systemFolders are where packages put programs and libraries.
var systemFolders = []string{"/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/opt/", "/nix/store/"}

// startsIdleHelper reports whether an exec is of a well-known helper, as it was installed before a time.
func startsIdleHelper(e *event.Event, before time.Time) bool {
	matches := func(h idleHelper) bool {
		hasVerb := len(e.Exec.Argv) > 1 && e.Exec.Argv[1] == h.verb
		return path.Base(e.Path) == h.program && (h.verb == "" || hasVerb)
	}
	return isHostProgram(e) && slices.ContainsFunc(idleHelpers, matches) && isInstalled(e.Path, before)
}

// StartsInstalled reports whether an exec has started a program of this name that root has installed.
func StartsInstalled(e *event.Event, name string) bool {
	started := e.Outcome == event.OK && path.Base(e.Path) == name
	return started && isHostProgram(e) && isInstalled(e.Path, time.Now())
}

func isHostProgram(e *event.Event) bool {
	return e.Flags&event.Private == 0 && e.Exec.Interpreter == ""
}

// isInstalled reports whether a file is root's, lies in a system folder, and has not changed since a time.
func isInstalled(file string, before time.Time) bool {
	inSystemFolder := slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.HasPrefix(file, folder) })
	return inSystemFolder && isRootsSince(file, before)
}

// runsForeignCode reports whether a process has loaded code that is not installed, as by LD_PRELOAD.
func runsForeignCode(pid int32, before time.Time) bool {
	mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)) // a helper that holds keys may hide its memory
	for line := range strings.Lines(string(mappings)) {
		_, file, isFile := strings.Cut(strings.TrimSpace(line), " /")
		if isFile && strings.Contains(strings.Fields(line)[1], "x") && !isInstalled("/"+file, before) {
			return true
		}
	}
	return false
}
