// Package digests hashes what a command made, and the files and programs that went into it.
//
// A Witness follows the monitor's events while the command runs, and reads no file. When the
// command has ended it hashes each file, and keeps a digest only if the events and the file's own
// change time both show that the content is what the command used or wrote.
package digests

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// Options say what to hash, and as whom.
type Options struct {
	// Patterns name the outputs. Relative ones start in the run's Cwd.
	Patterns []string
	Start    *event.RunStart
	// User, if not nil, is whose rights every file is read with. It takes root.
	User *syscall.Credential
	// IsCredential names the files that are never hashed. given is the path as it was spelled, or "".
	IsCredential func(path, given string) bool
	// OnHost, if not nil, says whether a path means the same file to the command as to acrec.
	OnHost func(path string) bool
}

// maxInputs bounds the memory of a long recording.
const maxInputs = 1_000_000

// A Witness gathers the digests of one command. Call Begin just before the command
// starts, Observe with each of its events, and Finish once they are all in.
type Witness struct {
	opts  Options
	umask uint32

	mu       sync.Mutex
	began    time.Time
	finished bool
	inputs   map[inputKey]*input
	// updated were opened to be read, written and perhaps made. Only one that was there before is an input.
	updated map[string]bool
	tooMany bool
	folders folders
	files   fileTree
	// processes holds the live ones.
	processes map[int32]*process
}

// New returns a witness that has not begun.
func New(opts Options) *Witness {
	return &Witness{opts: opts, umask: umask(), inputs: map[inputKey]*input{}, updated: map[string]bool{}, processes: map[int32]*process{}}
}

// Begin notes what the outputs hold before the command can change them. On a nil Witness,
// it and the other methods do nothing.
func (w *Witness) Begin() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := asUser(w.opts.User, w.noteEarlierOutputs); err != nil {
		return fmt.Errorf("--artifact: %w", err)
	}
	w.began = time.Now()
	awaitClockTick(w.began)
	w.folders.begin(w.opts.User)
	for _, d := range w.opts.Start.Descriptors {
		w.observeOpen(&event.Event{Time: event.At(w.began), Op: event.OpOpen, Outcome: event.OK, Path: d.Path, Access: d.Access})
	}
	return nil
}

// Finish publishes the digests, and a gap for each output that is missing. Only its first call counts.
func (w *Witness) Finish(pub event.Publisher) {
	if w == nil || !w.stop() {
		return
	}
	w.folders.end()
	var events []*event.Event
	err := asUser(w.opts.User, func() {
		outputs := w.outputs()
		events = slices.Concat(w.hashInputs(outputs), outputs.events())
	})
	if err != nil {
		events = append(events, gap("no file was hashed: %v", err))
	}
	if w.tooMany {
		events = append(events, gap("the command read over %d files, and the later ones have no digest", maxInputs))
	}
	for _, e := range events {
		pub.Publish(e)
	}
}

// stop ends the following of events, and reports whether it was under way.
func (w *Witness) stop() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	following := w.following()
	w.finished = true
	return following
}

func (w *Witness) following() bool { return !w.began.IsZero() && !w.finished }

func gap(format string, args ...any) *event.Event {
	return event.NewGap(event.SourceRunner, event.GapArtifact, fmt.Sprintf(format, args...), event.Digests)
}

func digestEvent(path string, digest event.Digest) *event.Event {
	return &event.Event{Source: event.SourceRunner, Kind: event.KindDigest, Path: path, Detail: event.Detail{Digest: &digest}}
}

func (w *Witness) sortedInputs() []*input {
	return slices.SortedFunc(maps.Values(w.inputs), func(a, b *input) int { return cmp.Compare(a.path, b.path) })
}
