package model

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// An innerAcrec is a recorded program that the daemon has found to be the genuine acrec.
type innerAcrec struct {
	// runs holds the ids of those that the daemon has begun for it.
	runs map[string]bool
	// scratch holds the scratch folders that it has made.
	scratch map[string]bool
}

// IsAcrec reports whether the daemon vouches for the program. It is false for a nil Program.
func (p *Program) IsAcrec() bool { return p != nil && p.acrec != nil }

// readDaemonsNote takes the daemon's word on a process. No client can publish as the kernel.
func (m *Model) readDaemonsNote(s *Step) {
	if s.Source != event.SourceKernel || s.Process == nil || !s.Process.MadeExec() {
		return
	}
	switch p, note := s.Program, s.Note; {
	case note.Topic == event.TopicAcrec && p.acrec == nil:
		// The process may have gone on to another program since the daemon looked, even one at the same path.
		if p.Path == note.Program && !m.written.has(p.Path) {
			p.acrec = &innerAcrec{runs: map[string]bool{}, scratch: map[string]bool{}}
		}
	case note.Topic == event.TopicNested && p.acrec != nil:
		p.acrec.runs[note.Run] = true
	}
}

// IsOwnStoreWork reports an access by which an inner acrec makes a store, or keeps in it a run that the daemon began for it.
func (m *Model) IsOwnStoreWork(s *Step, a *Access) bool {
	if !s.Program.IsAcrec() || len(s.Program.acrec.runs) == 0 {
		return false
	}
	state := path.Join(cmp.Or(m.Start.Folders["XDG_STATE_HOME"], path.Join(m.Start.Home, ".local/state")), "acrec")
	if a.How == MadeFolder && strings.HasPrefix(state+"/", a.Path+"/") {
		return true
	}
	within, ok := strings.CutPrefix(a.Path+"/", m.Start.Protected.Store+"/")
	if !ok { // it may be the default store of another project
		if within, ok = strings.CutPrefix(a.Path+"/", state+"/"); !ok {
			return false
		}
		_, within, _ = strings.Cut(within, "/")
	}
	folder, rest, _ := strings.Cut(within, "/")
	name, _, _ := strings.Cut(rest, "/")
	switch runs := s.Program.acrec.runs; {
	case folder != "" && folder != "live" && folder != "runs":
		return false
	case name == "":
		return a.How == MadeFolder
	case folder == "live":
		return runs[strings.TrimPrefix(name, ".")] // it is hidden to be removed
	default:
		return runs[strings.TrimSuffix(name, ".acrec")]
	}
}

// scratchFolder finds the folder, of those that acrec makes for cases, sandboxes, agents, git and reading, that a path is in.
var scratchFolder = regexp.MustCompile(`^.*?/acrec-(?:case-|sandbox-|agent-|index-)?\d+(?:/|$)`)

func scratchFolderOf(file string) string {
	return strings.TrimSuffix(scratchFolder.FindString(file), "/")
}

// MakesScratch reports whether an inner acrec made a scratch folder. Only one in a temporary folder
// counts, since a program can set ACREC_SCRATCH or TMPDIR to a place where it may not write.
func (m *Model) MakesScratch(s *Step) bool {
	madeFolder := s.Succeeded() && len(s.Accesses) > 0 && s.Accesses[0].How == MadeFolder
	if !madeFolder || !s.Program.IsAcrec() {
		return false
	}
	return scratchFolderOf(s.Path) == s.Path && slices.Contains([]string{"/tmp", "/var/tmp", m.Start.Tmp}, path.Dir(s.Path))
}

// InScratch reports whether a path is in a scratch folder of the inner acrec under which a step was made.
func (s *Step) InScratch(file string) bool {
	for p := s.Program; p != nil; p = p.Parent {
		if p.acrec != nil && p.acrec.scratch[scratchFolderOf(file)] {
			return true
		}
	}
	return false
}

func (m *Model) followScratch(s *Step) {
	if m.MakesScratch(s) {
		s.Program.acrec.scratch[s.Path] = true
	}
}
