package service

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
)

// A unit is its properties, as `systemctl show` prints them.
type unit map[string]string

func findUnit(name string) (*Service, error) {
	u, err := show(name)
	if err != nil {
		return nil, err
	}
	s := &Service{Name: "unit:" + u["Id"]}
	if s.Target.Cgroup, err = u.cgroup(); err != nil {
		return nil, err
	}
	if err := checkOutside(s.Target.Cgroup, u["Id"]); err != nil {
		return nil, err
	}
	u.describe(s)
	if pid, _ := strconv.Atoi(u["MainPID"]); pid != 0 {
		err = s.describe(pid)
	}
	return s, err
}

func show(name string) (unit, error) {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return nil, errors.New("systemd is not running here, so there are no units; give a pid")
	}
	const properties = "Id,LoadState,ControlGroup,Slice,MainPID,User,WorkingDirectory,Environment"
	out, err := exec.Command("systemctl", "show", "--property", properties, "--", name).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("asking systemd about %s: %s", name, strings.TrimSpace(string(failed.Stderr)))
	} else if err != nil {
		return nil, fmt.Errorf("asking systemd about %s: %w", name, err)
	}
	u := unit{}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		u[key] = value
	}
	isPattern := strings.ContainsAny(name, "*?[")
	if isPattern || u["LoadState"] != "loaded" && u["ControlGroup"] == "" {
		return nil, fmt.Errorf("systemd has no unit %s that can run; `systemctl list-unit-files` lists them", name)
	}
	return u, nil
}

// cgroup is where the unit's processes are, or will be. The slice a-b.slice lies in a.slice.
func (u unit) cgroup() (string, error) {
	if u["ControlGroup"] != "" {
		return u["ControlGroup"], nil
	}
	if u["Slice"] == "" {
		return "", fmt.Errorf("%s has no processes of its own; name a service", u["Id"])
	}
	cgroup, slice := "/", strings.TrimSuffix(u["Slice"], ".slice")
	if slice != "-" {
		words := strings.Split(slice, "-")
		for i := range words {
			cgroup = path.Join(cgroup, escape(strings.Join(words[:i+1], "-")+".slice"))
		}
	}
	return path.Join(cgroup, escape(u["Id"])), nil
}

// reserved are the first words of a cgroup's own files, and the controllers that systemd adds.
var reserved = []string{
	"cgroup", "cpu", "cpuacct", "cpuset", "io", "blkio", "memory", "devices", "pids",
	"bpf-firewall", "bpf-devices", "bpf-foreign", "bpf-socket-bind", "bpf-restrict-network-interfaces",
}

// escape is how systemd keeps a unit's folder apart from such files as memory.max.
func escape(name string) string {
	first, _, _ := strings.Cut(name, ".")
	if first == "" || first[0] == '_' || slices.Contains(reserved, first) {
		return "_" + name
	}
	return name
}

func checkOutside(cgroup, name string) error {
	text, _ := os.ReadFile("/proc/self/cgroup")
	_, rest, unified := strings.Cut("\n"+string(text), "\n0::")
	own, _, _ := strings.Cut(rest, "\n")
	switch {
	case !unified:
		return errors.New("following a unit needs cgroup v2, and this machine has only v1; give a pid")
	case pattern.Within(own, cgroup):
		return fmt.Errorf("acrec itself runs in %s, and would record its own recording; start it in a unit of its own, with systemd-run", name)
	}
	return nil
}

// describe says what the unit's file does. A user that does not exist yet, as with DynamicUser, counts as nobody.
func (u unit) describe(s *Service) {
	name := cmp.Or(u["User"], "0")
	account, err := user.Lookup(name)
	if err != nil {
		account, err = user.LookupId(name)
	}
	if err != nil {
		account = &user.User{Uid: "65534"}
	}
	s.UID, _ = strconv.Atoi(account.Uid)
	s.Argv, s.Env = []string{s.Name}, strings.Fields(u["Environment"])
	if s.Dir = strings.TrimLeft(u["WorkingDirectory"], "!-"); s.Dir == "~" {
		s.Dir = account.HomeDir
	}
}
