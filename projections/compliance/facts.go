package compliance

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
)

// fileOf describes an access as a policy's `when` sees it. The result is valid until the next call.
func (j *Judge) fileOf(s *model.Step, a *model.Access) *policy.File {
	j.accessed = policy.File{Path: a.Path, Given: a.Given, Facts: j.factsOf(s, a)}
	return &j.accessed
}

func (j *Judge) factsOf(s *model.Step, a *model.Access) policy.Facts {
	facts, role := accessKind(s, a), s.Role()
	if isFileTool(s) {
		facts |= policy.Named
	}
	if inPackage(a.Path, role.Folder) || isOwnProcess(s, a) || j.drafts.isReadBack(s, a) {
		facts |= policy.Own
	}
	if step := s.JobStep(); step != nil && step.Folder != "" && pattern.Within(a.Path, step.Folder) {
		facts |= policy.Own
	}
	if a.Action != model.Read && j.protected.unchanged[a.Path] {
		facts |= policy.Unchanged
	}
	return facts
}

func isFileTool(s *model.Step) bool {
	return s.Role().Kind == policy.RoleToolCall && s.Program.Role.Kind == policy.RoleAgent
}

// managersFolders are the hidden folders of node_modules from which package managers run code.
var managersFolders = strings.Fields(".bin .hooks .pnpm .store .bun .deno")

// inPackage reports whether a file is in a package's folder, or in node_modules/.NAME, where the package NAME keeps what it generates.
func inPackage(file, folder string) bool {
	if folder == "" {
		return false
	}
	parent, hidden := path.Dir(folder), "."+path.Base(folder)
	isManagers := slices.Contains(managersFolders, hidden) || path.Ext(hidden) != hidden // as .package-lock.json is
	hasHidden := path.Base(parent) == "node_modules" && !isManagers
	return pattern.Within(file, folder) || hasHidden && pattern.Within(file, path.Join(parent, hidden))
}

func accessKind(s *model.Step, a *model.Access) policy.Facts {
	switch {
	case a.Action == model.Delete:
		return policy.Delete
	case a.IsMetadata():
		return policy.Metadata
	case a.How == model.MadeFolder:
		return policy.Mkdir
	case a.Action == model.Read && a.IsOpen() && s.Folder():
		return policy.List
	default:
		return policy.Content
	}
}

// isOwnProcess reports whether a file is in the acting process's own folder of /proc.
func isOwnProcess(s *model.Step, a *model.Access) bool {
	if !strings.HasPrefix(a.Path, "/proc/") {
		return false
	}
	if !hasOwnPIDs(s) {
		return pattern.Within(a.Path, "/proc/"+strconv.Itoa(int(s.PID)))
	}
	// Its own number is not known there, so only the spelling tells.
	name := path.Base(a.Path)
	return a.Given == "/proc/self/"+name || a.Given == "/proc/thread-self/"+name
}

// hasOwnPIDs reports whether the process may be in a namespace where pids are not the host's.
func hasOwnPIDs(s *model.Step) bool {
	return s.Private() || s.Process != nil && slices.Contains(s.Process.Confinement, "pid namespace")
}

// memory judges a call that copies another process's memory as a read of its /proc/PID/mem.
func (j *Judge) memory(s *model.Step) {
	pid, hasTarget := strings.CutPrefix(s.Privilege.Args, "pid ")
	if s.Privilege.Call != "process_vm_readv" || !hasTarget || hasOwnPIDs(s) {
		return
	}
	j.access(s, &model.Access{Action: model.Read, How: model.Opened, Path: "/proc/" + pid + "/mem"}, false)
}
