package digests

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// maxInputSize is hashed in a few seconds.
const maxInputSize = 2 << 30

type inputKey struct {
	path    string
	private bool
}

// An input is a file that the command read or ran.
type input struct {
	inputKey
	use       event.Use
	firstUsed event.Time
	folder    *folder
	// spellings are the other paths by which it was reached, and may be a credential's.
	spellings []string
	// changed is what the events say. The file's own times are asked at the end.
	changed    bool
	credential bool
	// generated means that the command may have made it before its use, and emptied that it surely did.
	generated, emptied bool
	digestResult
}

func (w *Witness) use(e *event.Event, use event.Use) {
	const maxSpellings = 16
	key := inputKey{e.Path, w.isPrivate(e)}
	in := w.inputs[key]
	if in == nil {
		if w.isFull() {
			return
		}
		in = w.newInput(key, e.Time)
	}
	if in.use != event.UseProgram {
		in.use = use
	}
	switch {
	case e.Given == "" || slices.Contains(in.spellings, e.Given):
	case len(in.spellings) < maxSpellings:
		in.spellings = append(in.spellings, e.Given)
	default:
		in.credential = in.credential || w.isCredential(in.path, e.Given)
	}
}

// isFull is asked before a file is added.
func (w *Witness) isFull() bool {
	w.tooMany = len(w.inputs)+len(w.updated) >= maxInputs
	return w.tooMany
}

func (w *Witness) addUpdatedInputs() {
	for name := range w.updated {
		if state, _ := stat(name); w.isOlderThanCommand(state) {
			key := inputKey{path: name}
			w.inputs[key] = cmp.Or(w.inputs[key], &input{inputKey: key, use: event.UseInput})
			w.inputs[key].changed = true
		}
	}
}

func (w *Witness) newInput(key inputKey, at event.Time) *input {
	in := &input{inputKey: key, firstUsed: at}
	w.inputs[key] = in
	if !key.private {
		history := w.files.content(key.path)
		in.generated, in.changed = history.mayBeGenerated(), history.mayBeMapped()
		in.emptied = history.wasEmptied()
		in.folder = w.folders.at(path.Dir(key.path))
	}
	return in
}

func (w *Witness) hashInputs(made *outputs) (events []*event.Event) {
	w.addUpdatedInputs()
	inputs := w.sortedInputs()
	// A tool that reads back what it is writing does not make that an input.
	inputs = slices.DeleteFunc(inputs, func(in *input) bool {
		isNew := in.emptied || in.generated && !w.isOlderThanCommand(made.byPath[in.path].state)
		return isNew && in.use == event.UseInput && made.byPath[in.path].sha256 != ""
	})
	w.readInputs(inputs)
	w.folders.lookAgain()
	setBack := w.clockSetBack()
	for _, in := range inputs {
		if in.state != nil && in.state.isFolder() {
			continue
		}
		changedSinceUse := func(s *fileState) bool { return s.mayHaveChangedSince(event.At(w.began), in.firstUsed, setBack) }
		if in.sha256 != "" && (changedSinceUse(in.state) || !in.folder.stayed(changedSinceUse)) {
			in.digestResult = digestResult{unhashed: event.UnhashedChanged}
		}
		digest := in.digest(in.use)
		digest.Generated = in.generated
		events = append(events, digestEvent(in.path, digest))
	}
	return events
}

// readInputs hashes on every processor.
func (w *Witness) readInputs(inputs []*input) {
	queue := make(chan *input, len(inputs))
	for _, in := range inputs {
		if in.digestResult = w.examine(in); in.unhashed == "" {
			in.unhashed = event.UnhashedUnreadable // until it is read
			queue <- in
		}
	}
	close(queue)
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			_ = asUser(w.opts.User, func() { // it has just worked for the caller
				for in := range queue {
					in.digestResult = read(in.path, in.state)
				}
			})
		})
	}
	readers.Wait()
}

// examine says why an input is not to be read, if it is not.
func (w *Witness) examine(in *input) digestResult {
	if in.private {
		return digestResult{unhashed: event.UnhashedPrivate}
	}
	found := examine(in.path, maxInputSize)
	if !in.emptied && w.isOlderThanCommand(found.state) {
		in.generated = false
	}
	isCredential := func(given string) bool { return w.isCredential(in.path, given) }
	switch {
	case in.credential, isCredential(""), slices.ContainsFunc(in.spellings, isCredential):
		found.unhashed = event.UnhashedCredential
	case found.unhashed != "":
	case in.changed:
		found.unhashed = event.UnhashedChanged
	case w.isKeptSecret(in, found.state):
		found.unhashed = event.UnhashedCredential
	}
	return found
}

// isOlderThanCommand is false where that is not known.
func (w *Witness) isOlderThanCommand(state *fileState) bool {
	return state != nil && state.born != 0 && latest(state.born) <= event.At(w.began)
}

// isKeptSecret recognises a credential that no list names: a file outside the project, not a
// program, that somebody has closed to other users although new files are open to them.
func (w *Witness) isKeptSecret(in *input, state *fileState) bool {
	const othersRead, anyoneRuns = 0o004, 0o111
	start := w.opts.Start
	inProject := pattern.Within(in.path, start.Project) || pattern.Within(in.path, start.Workspace)
	closed := state.mode&(othersRead|anyoneRuns) == 0 && w.umask&othersRead == 0
	return closed && !inProject && !in.generated
}

// clockSetBack is how far the wall clock has been set back since the command began.
func (w *Witness) clockSetBack() time.Duration {
	const jitter = time.Millisecond
	now := time.Now()
	if lost := now.Sub(w.began) - now.Round(0).Sub(w.began.Round(0)); lost > jitter {
		return lost
	}
	return 0
}
