package sandbox

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// Limits bound what a sandbox's commands may use together. Zero is the default.
type Limits struct {
	Memory    Size
	CPUs      float64
	Processes int
	// AcceptUnenforced goes on where a limit cannot be enforced.
	AcceptUnenforced bool
}

// The default limits.
const (
	DefaultMemory    Size = 2 << 30
	DefaultCPUs           = 2
	DefaultProcesses      = 512
)

func (l Limits) withDefaults() Limits {
	return Limits{cmp.Or(l.Memory, DefaultMemory), cmp.Or(l.CPUs, DefaultCPUs), cmp.Or(l.Processes, DefaultProcesses), l.AcceptUnenforced}
}

// A Size is a number of bytes.
type Size int64

// UnmarshalText accepts 512m, 2g, 1.5GiB and the like, all in powers of 1024.
func (s *Size) UnmarshalText(text []byte) error {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(string(text)), "b"), "i")
	unit := 1.0
	if i := strings.LastIndexAny(number, "kmgt"); i >= 0 && i == len(number)-1 {
		number, unit = number[:i], math.Pow(1024, float64(1+strings.IndexByte("kmgt", number[i])))
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if bytes := n * unit; err != nil || !(bytes >= 16<<20 && bytes < 1<<60) {
		return fmt.Errorf("%q is not a size of at least 16m, like 512m or 2g", text)
	}
	*s = Size(n * unit)
	return nil
}

func (s Size) String() string {
	if s%(1<<30) == 0 {
		return fmt.Sprintf("%dg", s>>30)
	}
	return fmt.Sprintf("%dm", s>>20)
}

// A confinement is how limits are enforced on this machine.
type confinement struct {
	// Each cgroup is empty where there is none that enforces the limit.
	memory, cpu, pids cgroup
	made              []cgroup
	launch            launch
	description       string
}

// confine makes cgroups where the caller may, and falls back for the rest.
func confine(l Limits, uid int) (*confinement, error) {
	c := new(confinement)
	name := "acrec-" + strings.ToLower(rand.Text()[:12])
	c.memory = c.limit(newCgroup("memory", name), func(g cgroup) error { return g.limitMemory(l.Memory) })
	c.cpu = c.limit(newCgroup("cpu", name), func(g cgroup) error { return g.limitCPU(l.CPUs) })
	c.pids = c.limit(newCgroup("pids", name), func(g cgroup) error { return g.write("pids.max", strconv.Itoa(l.Processes)) })
	if err := c.fallBack(l, uid); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *confinement) limit(g cgroup, set func(cgroup) error) cgroup {
	if g == "" {
		return ""
	}
	c.made = append(c.made, g)
	if set(g) != nil {
		return ""
	}
	c.launch.Cgroups = append(c.launch.Cgroups, string(g))
	return g
}

// fallBack covers each limit that has no cgroup. RLIMIT_DATA is used because
// RLIMIT_AS breaks Java and Node.
func (c *confinement) fallBack(l Limits, uid int) error {
	memory, cpus, processes := "by cgroup", "by cgroup", "by cgroup"
	if c.memory == "" {
		c.launch.Data, memory = uint64(l.Memory), "by rlimit, for each process"
	}
	if c.pids == "" {
		// The rlimit counts all of the user's tasks, those outside the sandbox too.
		c.launch.Processes, processes = uint64(l.Processes+tasksOf(uid)), "by rlimit"
	}
	if c.cpu == "" && l.CPUs >= 1 {
		c.launch.CPUs, cpus = int(l.CPUs), "by CPU affinity"
	} else if c.cpu == "" {
		cpus = "not enforced"
		if !l.AcceptUnenforced {
			return fmt.Errorf("a limit of %g CPUs needs a cgroup, and none can be made here; give a whole number, or --accept-unenforced", l.CPUs)
		}
	}
	c.description = fmt.Sprintf("memory %s %s; CPUs %g %s; processes %d %s", l.Memory, memory, l.CPUs, cpus, l.Processes, processes)
	return nil
}

func tasksOf(uid int) int {
	count := 0
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == uid {
			tasks, _ := os.ReadDir("/proc/" + entry.Name() + "/task")
			count += len(tasks)
		}
	}
	return count
}

func (c *confinement) close() {
	for _, g := range c.made {
		g.remove()
	}
}

// An Interior is a container's limits, as found from inside it. An engine may
// accept a limit and then ignore it, as rootless Podman does on cgroup v1.
type Interior struct {
	confinement
}

// Inside checks the limits of the container that this process is in, and
// prepares a fallback for each that is not in force.
func Inside(l Limits) (*Interior, error) {
	in := new(Interior)
	inForce := func(controller string, want float64, have func(cgroup) float64) cgroup {
		if g, _ := ownCgroup(controller); g != "" && have(g) <= want {
			return g
		}
		return ""
	}
	in.memory = inForce("memory", float64(l.Memory), cgroup.memoryLimit)
	in.cpu = inForce("cpu", l.CPUs*1.001, cgroup.cpuLimit)
	in.pids = inForce("pids", float64(l.Processes), func(g cgroup) float64 { return g.number("pids.max", 0) })
	return in, in.fallBack(l, os.Geteuid())
}

// Launch puts a launcher in front of a process, to apply the fallbacks.
func (in *Interior) Launch(cmd *exec.Cmd) error { return in.launch.wrap(cmd) }

// Enforcement says how each limit is enforced.
func (in *Interior) Enforcement() string { return in.description }

// OOMKills counts the processes that the memory limit has killed.
func (in *Interior) OOMKills() int { return in.memory.oomKills() }
