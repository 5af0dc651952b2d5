package correlation

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A hiddenWrite is a change on a private mount that hides a folder of the host.
type hiddenWrite struct {
	seq      uint64
	time     event.Time
	pid      int32
	op       event.Op
	path, to string
}

// findPhantoms reports the files that a tool call left on such a mount. Those
// that it removed again were scratch, and the sandbox's own are no tool's.
func (c *Correlation) findPhantoms(writes []hiddenWrite) {
	left := map[string]hiddenWrite{}
	for _, w := range writes {
		switch w.op {
		case event.OpUnlink, event.OpRmdir:
			delete(left, w.path)
		case event.OpRename, event.OpLink:
			if w.op == event.OpRename {
				delete(left, w.path)
			}
			w.path = w.to
			fallthrough
		case event.OpOpen, event.OpCreate, event.OpMkdir, event.OpSymlink:
			if _, ok := left[w.path]; !ok && c.byTool(w.seq) && !isKernelFile(w.path) {
				left[w.path] = w
			}
		}
	}
	found, holders := make([]hiddenWrite, 0, len(left)), map[string]bool{}
	for _, w := range left {
		found, holders[path.Dir(w.path)] = append(found, w), true
	}
	slices.SortFunc(found, func(a, b hiddenWrite) int { return cmp.Compare(a.seq, b.seq) })
	for _, w := range found {
		if !holders[w.path] {
			message := fmt.Sprintf("pid %d wrote %s on a mount that hides the host's folder, so the write never reached the host", w.pid, c.names.Short(w.path))
			d := c.report(RulePhantomWrite, c.Cause(w.seq), w.path, message, w.seq)
			d.PID, d.Time = w.pid, w.time
		}
	}
}

func (c *Correlation) byTool(seq uint64) bool {
	if claim := c.takenBy[seq]; claim != nil && claim.log.Agent {
		return true
	}
	return c.inShellCall(seq) && !c.isSetup(seq) || c.inScript(seq)
}

func (c *Correlation) inScript(seq uint64) bool {
	l := c.launchAt(seq)
	return l != nil && l.owner != nil && len(l.owner.Commands) > 0 && !c.isSetup(seq)
}

// isSetup reports whether an event is the work of a sandbox on the way to the command.
func (c *Correlation) isSetup(seq uint64) bool {
	s := c.stageAt(seq)
	if s == nil || s.launch.nested && !s.launch.marked() {
		return false // `xargs sh -c` within a command is that command's own work
	}
	return s != s.launch.last() || !s.direct && (s.whole != "" || s.launch.callID != "")
}

func isKernelFile(name string) bool {
	return strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/") ||
		strings.HasPrefix(name, "/dev/") && !strings.HasPrefix(name, "/dev/shm/")
}
