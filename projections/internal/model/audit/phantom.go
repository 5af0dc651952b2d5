package audit

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// findPhantoms reports the files that a tool call left on a private mount that hides a folder
// of the host. Those that it removed again were scratch, and the sandbox's own are no tool's.
func (a *Audit) findPhantoms(kernel *journal) {
	left := map[string]*entry{}
	for e := range kernel.entries {
		isHiddenChange := e.flags&event.Shadowed != 0 && e.succeeded() && e.action.Changes()
		// bubblewrap builds its new root on a tmpfs over /tmp.
		if !isHiddenChange || path.Base(e.program.File()) == "bwrap" {
			continue
		}
		switch name := kernel.names[e.path]; {
		case e.action == model.Delete:
			delete(left, name)
		case left[name] != nil, e.how == model.Truncated, isKernelFile(name):
		case a.byTool(e.origin()):
			left[name] = e
		}
	}
	folders := map[string]bool{}
	for name := range left {
		folders[path.Dir(name)] = true
	}
	for _, e := range slices.SortedFunc(maps.Values(left), func(x, y *entry) int { return cmp.Compare(x.seq, y.seq) }) {
		if name := kernel.names[e.path]; !folders[name] && a.isDue(e.seq, a.afterCall(e.origin())) {
			message := fmt.Sprintf("pid %d wrote %s on a mount that hides the host's folder, so the write never reached the host", e.process.PID, a.model.Names.Short(name))
			a.report(&Discrepancy{Rule: RulePhantomWrite, Claim: a.Cause(e.origin()), Target: name, Message: message, Time: e.time}, *e.caller, e.seq)
		}
	}
}

func (a *Audit) byTool(e Origin) bool {
	if claim := a.matched[e.Seq]; claim != nil && claim.Log.Agent {
		return true
	}
	l := a.launchAt(e)
	inScript := l != nil && l.owner != nil && len(l.owner.Commands) > 0
	return (inScript || a.inCallsProgram(e)) && !a.IsSetup(e)
}

func isKernelFile(name string) bool {
	isDevice := strings.HasPrefix(name, "/dev/") && !strings.HasPrefix(name, "/dev/shm/")
	return isDevice || strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")
}
