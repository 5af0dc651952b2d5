package model

import "github.com/acrec/acrec/bus/event"

// An openFile is a path, and an action that it is open for.
type openFile struct {
	path   string
	action Action
}

// Existing reports whether acrec found the event's process, file or socket when it attached, and did not see the call.
func (s *Step) Existing() bool { return s.Flags&event.Existing != 0 }

func (p *Process) noteExisting(s *Step) {
	if p.existing == nil {
		p.existing = map[openFile]bool{}
	}
	for _, a := range s.Accesses {
		p.existing[openFile{a.Path, a.Action}] = true
	}
}

// HadOpen reports whether the process or an ancestor had a file open for an action when acrec attached.
func (p *Process) HadOpen(path string, action Action) bool {
	for ; p != nil; p = p.Parent {
		if p.existing[openFile{path, action}] {
			return true
		}
	}
	return false
}
