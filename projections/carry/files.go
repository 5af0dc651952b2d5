package carry

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A file is one life of a path that the run wrote. Its writer decides whether it is an impostor,
// and what that had just read whether it is a copy of a denied program.
type file struct {
	// writes holds the first, and the last few that have different sources. It is replaced, never changed.
	writes []*node
	// lastWriter is the newest that opened or named it. Other writes are a filter's reads.
	lastWriter *node
	// removal is nil while the file exists.
	removal *node
}

const (
	// maxWrites bounds those that are kept of one file.
	maxWrites = 5
	// maxGenerations is how often a file is followed from one name to the next, by a copy or a rename.
	maxGenerations = 6
)

// followFiles takes each file event that succeeded.
func (h *history) followFiles(s *model.Step, n *node) {
	h.followOpen(s, n)
	h.followProgram(s, n)
	for i := range s.Accesses {
		switch a := &s.Accesses[i]; {
		case a.Action == model.Delete:
			h.remove(a, n)
		case a.How == model.MadeFolder:
			if strings.HasSuffix(a.Path, ".dist-info") {
				h.unpacked[path.Base(a.Path)] = n
			}
		case a.Action == model.Read && a.IsOpen() && !s.Folder():
			h.read(a, n)
		case a.Action != model.Write, a.IsMetadata():
		case a.IsOpen():
			n.source, n.process.write = s.Process.LastRead.Path, n
			n.derive(n.process.read)
			h.write(a.Path, n)
		default:
			n.source = a.Other
			n.derive(h.writesTo(a.Other)...)
			h.write(a.Path, n)
		}
	}
	if changesLastRead(s) {
		n.process.read = n
	}
}

// changesLastRead reports whether an event sets or clears the file that its process has just read.
func changesLastRead(s *model.Step) bool {
	if len(s.Accesses) == 0 || s.Is(model.Removed) {
		return false
	}
	return s.Access == event.Read || s.Process.LastRead.Path != ""
}

// followOpen keeps the last open of each file that is still open.
func (h *history) followOpen(s *model.Step, n *node) {
	if s.Op != event.OpOpen && s.Op != event.OpCreate {
		return
	}
	for _, pid := range [...]int32{s.PID, 0} {
		key := OpenFile{pid, s.Path, s.Access}
		if _, isOpen := h.opens[key]; isOpen {
			h.opens[key] = n
		}
	}
}

// followProgram keeps the opens that say what a program is at work on.
func (h *history) followProgram(s *model.Step, n *node) {
	switch p := n.program; {
	case p == nil:
	case s.Identifies:
		p.script = n
		h.needWriters(n, s.Path, s.Given, p.Script)
	case p.Unpacks(s.Path):
		p.archive = n
	case strings.HasSuffix(s.Path, "/.git") && s.Access == event.Read && !s.Folder():
		p.gitFile, p.gitHead = n, nil
	case p.gitFile != nil && p.gitHead == nil:
		p.gitHead = n
	}
}

func (h *history) read(a *model.Access, n *node) {
	p := n.process
	n.source = a.Path
	n.derive(h.writesTo(a.Path)...)
	if p.program == nil || !p.program.IsFilter() {
		return
	}
	if starter := p.program.parent; starter != nil {
		starter.noteFiltered(n)
	}
	// In `cat curl > copy`, the output is opened first.
	if p.write != nil {
		n.needs = append(n.needs, p.write)
		for _, output := range p.write.wrote {
			if output.removal == nil {
				output.add(n)
			}
		}
	}
}

func (h *history) write(name string, n *node) {
	f := h.files[name]
	if f == nil {
		if len(h.files) >= maxFilesInMemory {
			h.forgetCrowdedFolders()
		}
		f = new(file)
		h.files[name] = f
	}
	n.wrote = append(n.wrote, f)
	f.lastWriter = n
	f.add(n)
}

func (f *file) add(n *node) {
	if len(f.writes) == 0 {
		f.writes = []*node{n}
		return
	}
	later := slices.DeleteFunc(slices.Clone(f.writes[1:]), func(w *node) bool { return w.source == n.source })
	f.writes = slices.Concat(f.writes[:1], later[max(0, len(later)+2-maxWrites):], []*node{n})
}

func (h *history) remove(a *model.Access, n *node) {
	f := h.files[a.Path]
	if f == nil {
		return
	}
	if a.How == model.MovedFrom {
		n.derive(f.writes...)
	}
	*f = file{removal: n}
	delete(h.files, a.Path)
}

func (h *history) writesTo(name string) []*node {
	if f := h.files[name]; f != nil {
		return f.writes
	}
	return nil
}

// needWriters ties the start of a program to the writes of its files, and of folders that were moved into place above them.
func (h *history) needWriters(n *node, names ...string) {
	for _, name := range names {
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			if f := h.files[name[:end]]; f != nil {
				n.derive(f.writes...)
				n.derive(f.lastWriter)
			}
		}
	}
}
