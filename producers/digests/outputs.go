package digests

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// maxOutputSize leaves room for a disk image.
const maxOutputSize = 16 << 30

// CheckPattern refuses a pattern of outputs that could match nothing.
func CheckPattern(glob string) error {
	if glob == "" || !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("--artifact %q is not a pattern of paths, such as dist/*.tar.gz", glob)
	}
	return nil
}

// matches returns the real paths of the files that a pattern names. A folder stands for all the files in it.
func (w *Witness) matches(glob string) (paths []string) {
	start := w.opts.Start
	base, rest := doublestar.SplitPattern(path.Clean(glob))
	if rest == ".." {
		base, rest = path.Join(base, rest), "."
	}
	base = pattern.Absolute(start.Cwd, base)
	if inCopy, ok := pattern.Rebase(base, start.Original, start.Workspace); ok && start.Original != "" && path.IsAbs(glob) {
		base = inCopy
	}
	found, _ := doublestar.Glob(os.DirFS(base), cmp.Or(rest, "."), doublestar.WithNoFollow()) // the pattern has been checked
	for _, name := range found {
		resolved, err := filepath.EvalSymlinks(path.Join(base, name))
		if err != nil {
			continue
		}
		_ = filepath.WalkDir(resolved, func(name string, entry fs.DirEntry, err error) error { // it returns no error
			if err != nil || !entry.IsDir() && entry.Type() != fs.ModeSymlink {
				paths = append(paths, name)
			}
			return nil
		})
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (w *Witness) noteEarlierOutputs() {
	for _, glob := range w.opts.Patterns {
		for _, name := range w.matches(glob) {
			if found := examine(name, maxInputSize); found.unhashed == "" && isStored(name) && !w.isCredential(name, "") {
				w.files.make(name).content.before = read(name, found.state).sha256
			}
		}
	}
}

// outputs are the files that the patterns match when the command has ended.
type outputs struct {
	byPath  map[string]digestResult
	remarks []*event.Event
}

func (w *Witness) outputs() *outputs {
	all := &outputs{byPath: map[string]digestResult{}}
	for _, glob := range w.opts.Patterns {
		paths := w.matches(glob)
		for _, name := range paths {
			if _, done := all.byPath[name]; !done {
				all.byPath[name] = w.readOutput(name)
			}
		}
		all.remark(glob, paths)
	}
	return all
}

func (w *Witness) readOutput(name string) digestResult {
	found, history := examine(name, maxOutputSize), w.files.content(name)
	switch {
	case found.unhashed != "" && found.unhashed != event.UnhashedTooLarge:
		return found
	case !history.wasOpenedForWriting():
		return digestResult{unhashed: event.UnhashedNotWritten}
	case w.isCredential(name, ""):
		return digestResult{unhashed: event.UnhashedCredential}
	case found.unhashed != "":
		return found
	}
	state := found.state
	bornLater := state.born.Add(-clockSlack) > history.lastOpened
	if bornLater || history.wasWrittenLater(state) || !history.couldChangeAt(state.changed.Add(-clockSlack)) {
		return digestResult{unhashed: event.UnhashedChanged}
	}
	if found = read(name, state); found.sha256 != "" && !w.isCommandsOwn(history, found) {
		return digestResult{unhashed: event.UnhashedNotWritten}
	}
	return found
}

// isCommandsOwn tells a file that the command wrote from one that it only opened for writing, as touch does.
func (w *Witness) isCommandsOwn(history *content, now digestResult) bool {
	switch {
	case history.emptied:
		return true
	case history.before != "":
		return now.sha256 != history.before
	default:
		return !w.isOlderThanCommand(now.state) && !history.isOlderThanWriters(now.state)
	}
}

// remark says what is wrong with the files that one pattern matches.
func (o *outputs) remark(glob string, paths []string) {
	byReason := map[event.Unhashed][]string{}
	for _, name := range paths {
		reason := o.byPath[name].unhashed
		byReason[reason] = append(byReason[reason], name)
	}
	hashed, earlier := byReason[""], byReason[event.UnhashedNotWritten]
	for _, harmless := range []event.Unhashed{"", event.UnhashedNotWritten, event.UnhashedSpecial} {
		delete(byReason, harmless)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		o.remarks = append(o.remarks, gap("--artifact %s: no digest for %s (%s)", glob, some(byReason[reason]), reason))
	}
	switch {
	case len(earlier) > 0 && len(hashed)+len(byReason) > 0:
		text := fmt.Sprintf("--artifact %s: leaving out %s, which the command did not write", glob, some(earlier))
		o.remarks = append(o.remarks, event.NewNote(event.SourceRunner, "artifact", text))
	case len(earlier) > 0:
		o.remarks = append(o.remarks, gap("--artifact %s: the command did not write %s; if it was up to date, delete it and build again", glob, some(earlier)))
	case len(hashed) == 0 && len(byReason) == 0:
		o.remarks = append(o.remarks, gap("--artifact %s matches no file", glob))
	}
}

func some(paths []string) string {
	if len(paths) == 1 {
		return paths[0]
	}
	return fmt.Sprintf("%s and %d more", paths[0], len(paths)-1)
}

func (o *outputs) events() (events []*event.Event) {
	for _, name := range slices.Sorted(maps.Keys(o.byPath)) {
		events = append(events, digestEvent(name, o.byPath[name].digest(event.UseOutput)))
	}
	return append(events, o.remarks...)
}
