// Package service looks up what `record --attach` names: a running process, a systemd unit or a CI job.
package service

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/sysmon"
)

// A Service is something to attach to, with what a run says of its command.
type Service struct {
	// Name is the pid, or unit:NAME with the unit's full name.
	Name   string
	Target sysmon.Target
	// Argv and Env are those of its main process. A unit that is stopped has its name for Argv, and a part of Env.
	Argv, Env []string
	UID, GID  int
	// Dir is its current folder, or "" if the host has no path to that.
	Dir string
	// Job is nil unless it is a CI job. Env is then that of a step, and Dir the workspace.
	Job *Job
}

// Find takes a pid, unit:NAME or job:PID. Close the service when the monitor has attached.
func Find(name string) (*Service, error) {
	if unit, ok := strings.CutPrefix(name, "unit:"); ok && unit != "" {
		return findUnit(unit)
	}
	number, isJob := strings.CutPrefix(name, event.JobPrefix)
	pid, err := strconv.ParseInt(number, 10, 32)
	if err != nil || pid <= 0 {
		return nil, fmt.Errorf("%q is neither a pid nor unit:NAME, such as unit:nginx, nor job:PID", name)
	}
	if isJob {
		return findJob(int(pid))
	}
	return findProcess(int(pid))
}

// Close releases the pidfd, if there is one.
func (s *Service) Close() {
	if s.Target.Process != nil {
		s.Target.Process.Close()
	}
}

func findProcess(pid int) (*Service, error) {
	own := status(pid, "Tgid")
	switch {
	case own == 0:
		return nil, fmt.Errorf("there is no process %d", pid)
	case own != pid:
		return nil, fmt.Errorf("%d is a thread; give its process, %d", pid, own)
	case isAncestor(pid):
		return nil, fmt.Errorf("acrec itself runs under process %d, and would record its own recording; start it from another shell", pid)
	}
	pidfd, err := openProcess(pid)
	if err != nil {
		return nil, fmt.Errorf("opening process %d: %w", pid, err)
	}
	s := &Service{Name: strconv.Itoa(pid), Target: sysmon.Target{Process: pidfd}}
	if err := s.describe(pid); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func isAncestor(pid int) bool {
	for at := os.Getpid(); at != 0; at = status(at, "PPid") {
		if at == pid {
			return true
		}
	}
	return false
}

// status returns the first number of a line in /proc/PID/status, or 0.
func status(pid int, key string) (n int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "\n"+key+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

func (s *Service) describe(pid int) error {
	proc := fmt.Sprintf("/proc/%d/", pid)
	env, err := os.ReadFile(proc + "environ")
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("process %d is not yours to read; run acrec with sudo", pid)
	}
	argv, _ := os.ReadFile(proc + "cmdline") // the monitor finds out if it has ended
	s.Env, s.UID, s.GID = append(s.Env, split(env)...), status(pid, "Uid"), status(pid, "Gid")
	if s.Argv = split(argv); len(s.Argv) == 0 {
		s.Argv = []string{s.Name}
	}

	// In a container, the same path names another folder than on the host.
	dir, _ := os.Readlink(proc + "cwd")
	ours, ourErr := os.Stat(dir)
	theirs, err := os.Stat(proc + "cwd")
	if s.Dir = ""; errors.Join(ourErr, err) == nil && os.SameFile(ours, theirs) {
		s.Dir = dir
	}
	return nil
}

func split(block []byte) []string {
	return strings.FieldsFunc(string(block), func(c rune) bool { return c == 0 })
}
