package sandbox

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A cgroup is the folder of a control group, of version 1 or 2.
type cgroup string

// ownCgroup returns this process's cgroup for a controller, and where its hierarchy is mounted.
func ownCgroup(controller string) (own, top cgroup) {
	return locateCgroup(controller, readText("/proc/self/cgroup"), readText("/proc/self/mountinfo"))
}

func locateCgroup(controller, membership, mountinfo string) (own, top cgroup) {
	path, fsType := "", ""
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && listed(fields[1], controller) {
			path, fsType = fields[2], "cgroup"
		} else if len(fields) == 3 && fields[1] == "" && fsType == "" {
			path, fsType = fields[2], "cgroup2"
		}
	}
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, super := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(super) < 3 || super[0] != fsType || fsType == "cgroup" && !listed(super[2], controller) {
			continue
		}
		if rel, ok := within(path, mount[3]); ok {
			return cgroup(filepath.Join(mount[4], rel)), cgroup(mount[4])
		}
	}
	return "", ""
}

func listed(list, name string) bool { return slices.Contains(strings.Split(list, ","), name) }

// newCgroup returns "" where the caller may make none.
func newCgroup(controller, name string) cgroup {
	parent, top := ownCgroup(controller)
	// In version 2 a cgroup that holds processes cannot pass controllers on, so the new one goes beside it.
	if parent.unified() && parent != top {
		parent = cgroup(filepath.Dir(string(parent)))
	}
	if parent == "" || syscall.Access(parent.file("cgroup.procs"), 2) != nil {
		return ""
	}
	if err := os.Mkdir(parent.file(name), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return ""
	}
	return cgroup(parent.file(name))
}

func (g cgroup) file(name string) string { return filepath.Join(string(g), name) }

func (g cgroup) unified() bool { return g != "" && realPath(g.file("cgroup.controllers")) != "" }

func (g cgroup) write(name, value string) error {
	file, err := os.OpenFile(g.file(name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// number reads one word of a file. Anything but a positive number means no limit.
func (g cgroup) number(name string, word int) float64 {
	if words := strings.Fields(readText(g.file(name))); word < len(words) {
		if n, err := strconv.ParseFloat(words[word], 64); err == nil && n > 0 {
			return n
		}
	}
	return math.Inf(1)
}

func (g cgroup) limitMemory(size Size) error {
	bytes := strconv.FormatInt(int64(size), 10)
	limit, swap, swapValue := "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", bytes
	if g.unified() {
		limit, swap, swapValue = "memory.max", "memory.swap.max", "0"
	}
	err := g.write(limit, bytes)
	_ = g.write(swap, swapValue) // absent where swap is not accounted
	return err
}

func (g cgroup) memoryLimit() float64 {
	return min(g.number("memory.max", 0), g.number("memory.limit_in_bytes", 0))
}

// cpuPeriod is the kernel's default, in microseconds.
const cpuPeriod = 100000

func (g cgroup) limitCPU(cpus float64) error {
	quota := strconv.Itoa(int(cpus * cpuPeriod))
	if g.unified() {
		return g.write("cpu.max", quota)
	}
	return g.write("cpu.cfs_quota_us", quota)
}

func (g cgroup) cpuLimit() float64 {
	return min(g.number("cpu.max", 0), g.number("cpu.cfs_quota_us", 0)) / cpuPeriod
}

func (g cgroup) oomKills() int {
	if g == "" {
		return 0
	}
	_, rest, _ := strings.Cut(readText(g.file("memory.events"))+readText(g.file("memory.oom_control")), "\noom_kill ")
	line, _, _ := strings.Cut(rest, "\n")
	kills, _ := strconv.Atoi(line)
	return kills
}

// remove waits a little for processes that are still on their way out.
func (g cgroup) remove() {
	for range 100 {
		if !errors.Is(syscall.Rmdir(string(g)), syscall.EBUSY) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func readText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
