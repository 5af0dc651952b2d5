package digests

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// A process is one of the command's. A nil one is the command as a whole.
type process struct {
	parent *process
	began  event.Time
	ended  bool
	// lastExit is the latest exit of the process and its descendants, which may have inherited its open files.
	lastExit event.Time
}

func (p *process) alive() bool { return p == nil || !p.ended }

// Observe takes one event of the monitor. It touches no file, so it cannot hold the command up.
func (w *Witness) Observe(seen *event.Event) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.following() || seen.Outcome == event.Denied || seen.Outcome == event.Failed {
		return
	}
	e := *seen
	e.Time = cmp.Or(e.Time, event.At(time.Now()))
	switch e.Kind {
	case event.KindFork:
		w.processes[e.PID] = &process{parent: w.process(e.Parent), began: e.Time}
	case event.KindExit:
		w.observeExit(&e)
	case event.KindExec:
		w.use(&e, event.UseProgram)
		if e.Exec.Interpreter != "" {
			w.use(&event.Event{Time: e.Time, Path: e.Exec.Interpreter, Flags: e.Flags}, event.UseProgram)
		}
	case event.KindFile:
		w.observeFile(&e)
	}
}

func (w *Witness) process(pid int32) *process {
	if pid != 0 && w.processes[pid] == nil {
		w.processes[pid] = &process{}
	}
	return w.processes[pid]
}

func (w *Witness) observeExit(e *event.Event) {
	for p := w.processes[e.PID]; p != nil; p = p.parent {
		p.lastExit = max(p.lastExit, e.Time)
	}
	if p := w.processes[e.PID]; p != nil {
		p.ended = true
		delete(w.processes, e.PID)
	}
}

func (w *Witness) observeFile(e *event.Event) {
	if e.Op == event.OpOpen || e.Op == event.OpCreate {
		w.observeOpen(e)
		return
	}
	if w.isPrivate(e) {
		return
	}
	w.files.touch(e.Path, e.Time)
	switch e.Op {
	case event.OpTruncate:
		w.observeWrite(e)
	case event.OpUtime:
		if c := w.files.content(e.Path); c != nil {
			c.retimed = true
		}
	case event.OpUnlink, event.OpRmdir:
		w.replaced(e.Path)
		w.files.take(e.Path)
	case event.OpRename:
		w.observeRename(e)
	case event.OpLink:
		linked := *w.files.make(e.Path)
		linked.credential = w.isCredential(e.Path, e.Given)
		w.replaced(e.To)
		w.files.put(e.To, &linked)
	}
}

func (w *Witness) observeOpen(e *event.Event) {
	if e.Flags&(event.Folder|event.Anonymous) != 0 || !isStored(e.Path) {
		return
	}
	if e.Access&event.Write != 0 && !w.isPrivate(e) {
		w.observeWrite(e)
	}
	switch {
	case e.Access&event.Read == 0, e.Flags&event.Truncating != 0:
	case e.Op != event.OpCreate:
		w.use(e, event.UseInput)
	case !w.isPrivate(e) && !w.files.content(e.Path).wasEmptied() && !w.isFull():
		w.updated[e.Path] = true
	}
}

// isStored is false for a pipe, and for what the kernel makes up as it is read.
func isStored(name string) bool {
	madeUp := pattern.Within(name, "/proc") || pattern.Within(name, "/sys") || pattern.Within(name, "/dev")
	return path.IsAbs(name) && (!madeUp || strings.HasPrefix(name, "/dev/shm/"))
}

func (w *Witness) observeWrite(e *event.Event) {
	w.changed(e.Path)
	if e.Outcome == event.OK {
		w.files.make(e.Path).content.opened(e, w.process(e.PID))
	}
}

func (w *Witness) observeRename(e *event.Event) {
	if e.Path == e.To {
		return
	}
	w.files.touch(e.To, e.Time)
	if w.isCredential(e.Path, e.Given) {
		w.files.make(e.Path).credential = true
	}
	exchanges := e.Flags&event.Exchange != 0
	if exchanges && w.isCredential(e.To, e.ToGiven) {
		w.files.make(e.To).credential = true
	}
	w.replaced(e.Path)
	w.replaced(e.To)
	moved, displaced := w.files.take(e.Path), w.files.take(e.To)
	if e.Outcome != event.OK {
		return // either name may hold either file
	}
	w.files.put(e.To, moved)
	if exchanges {
		w.files.put(e.Path, displaced)
	}
}

// changed notes that a file, if it has been used, may no longer hold what it did.
func (w *Witness) changed(name string) {
	if in := w.inputs[inputKey{path: name}]; in != nil {
		in.changed = true
	}
}

// replaced is changed for a name that may be a folder's.
func (w *Witness) replaced(name string) {
	w.changed(name)
	w.folders.replaced(name)
}

func (w *Witness) isPrivate(e *event.Event) bool {
	hidden := w.opts.OnHost != nil && !w.opts.OnHost(e.Path)
	return hidden || e.Flags&(event.Private|event.Anonymous) != 0 || !path.IsAbs(e.Path)
}

func (w *Witness) isCredential(name, given string) bool {
	return w.files.holdsCredential(name) || w.opts.IsCredential(name, given)
}
