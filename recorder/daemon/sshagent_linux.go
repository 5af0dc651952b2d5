package daemon

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
)

// Distributions make ssh-agent setgid, only so that its user cannot read the keys in its memory.
// It goes back to the user's group as soon as it is loaded. While it does no more than it
// always does, it is no gap. At anything else it is withheld like any other process.

// An sshAgent is a process that runs the installed ssh-agent.
type sshAgent struct {
	// socket is the last name in the path that -a gave, if any.
	socket string
	// hasOwnGroup means that it acts with the user's group again.
	hasOwnGroup bool
}

// sshAgents holds them by pid.
type sshAgents struct {
	gid       uint32
	processes map[int32]sshAgent
}

// A visibility is what becomes of an event that the kernel has flagged.
type visibility int

const (
	withheldWithGap visibility = iota
	withheldAsRoutine
	handedOver
)

// startUpFiles begin the paths of what its loader and its libraries read. In a setgid program, no variable moves them.
var startUpFiles = []string{
	"/etc/ld.so.", "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/etc/ssl/", "/etc/pki/", "/etc/crypto-policies/", "/usr/share/crypto-policies/",
	"/etc/localtime", "/usr/share/zoneinfo/", "/proc/filesystems", "/proc/sys/crypto/", "/dev/urandom",
}

// usualSocket matches the socket that it names by itself, and the folder that it makes for that.
var usualSocket = regexp.MustCompile(`/ssh-\w+(/agent\.\d+)?$|/\.ssh/agent(/s\.[\w.+-]+)?$`)

// follow is given each event that is the user's own.
func (s *sshAgents) follow(e *event.Event) {
	gainsMoreThanAGroup := e.Privilege != nil && !strings.HasPrefix(e.Privilege.Args, "gid ")
	switch {
	case e.Kind == event.KindExec && sysmon.StartsInstalled(e, "ssh-agent"):
		s.processes[e.PID] = sshAgent{socket: namedSocket(e.Exec.Argv)}
	case e.Kind == event.KindExec, e.Kind == event.KindFork, e.Kind == event.KindExit, gainsMoreThanAGroup:
		delete(s.processes, e.PID)
	case e.Gap != nil && e.Gap.Kind == event.GapLostEvents:
		clear(s.processes) // any of them may run another program by now
	}
}

func namedSocket(argv []string) string {
	option := regexp.MustCompile(`\x00-[cDdksx]*a\x00?([^\x00]+)`).FindStringSubmatch(strings.Join(argv, "\x00"))
	if option == nil {
		return ""
	}
	return path.Base(option[1])
}

// treat is given each event that is not.
func (s *sshAgents) treat(e *event.Event) visibility {
	pid := e.PID
	if e.Kind == event.KindFork {
		pid = e.Parent
	}
	agent, found := s.processes[pid]
	delete(s.processes, e.PID)
	if !found {
		return withheldWithGap
	}
	result := withheldWithGap
	switch {
	case e.Op == event.OpSetID && e.Outcome == event.OK && e.Privilege.Args == fmt.Sprint("gid ", s.gid):
		agent.hasOwnGroup, result = agent.hasOwnGroup || e.Privilege.Call == "setgid", withheldAsRoutine
	case isStartUp(e):
		result = withheldAsRoutine
	case agent.hasOwnGroup && (e.Kind == event.KindFork || agent.tendsSocket(e)):
		result = handedOver
	}
	if result != withheldWithGap {
		s.processes[e.PID] = agent
	}
	return result
}

func isStartUp(e *event.Event) bool {
	isListed := slices.ContainsFunc(startUpFiles, func(start string) bool { return strings.HasPrefix(e.Path, start) })
	isRead := isListed && e.Access&event.Write == 0
	return e.Op == event.OpOpen && (isRead || e.Path == "/dev/null")
}

// tendsSocket is false of a call that was refused, whose path may have been followed where the user cannot look.
func (a sshAgent) tendsSocket(e *event.Event) bool {
	file := e.Path
	switch e.Op {
	case event.OpBind, event.OpAccept:
		file = strings.TrimPrefix(e.Net.Address, "unix:")
	case event.OpMkdir, event.OpCreate, event.OpUnlink, event.OpRmdir:
	default:
		return false
	}
	wasAllowed := e.Outcome == event.OK || e.Errno == event.ENOENT
	return wasAllowed && (usualSocket.MatchString(file) || path.Base(file) == a.socket)
}
