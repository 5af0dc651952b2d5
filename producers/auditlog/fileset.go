package auditlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// maxOpenOld bounds the files from before the run that are kept open. An agent's
// folder holds thousands; the older ones are opened again if they change.
const maxOpenOld = 64

// A fileSet holds the files that the sources have matched. It knows a file by
// its inode, so that a renamed log is still the same log.
type fileSet struct {
	sources []*source
	all     []*logFile
	open    []*logFile
	byInode map[inode]*logFile
	// byPath holds the file last seen at each path.
	byPath map[string]*logFile
	// releasedPaths holds the paths of the deleted logs that were read and let go.
	releasedPaths map[string]bool
	// oldArchives holds the compressed files from before the run.
	oldArchives map[inode]bool
	watcher     *watcher
	history     *history
}

type inode struct{ device, number uint64 }

func inodeOf(info fs.FileInfo) inode {
	stat := info.Sys().(*syscall.Stat_t)
	return inode{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS
}

func newFileSet() *fileSet {
	set := &fileSet{byInode: map[inode]*logFile{}, byPath: map[string]*logFile{}, oldArchives: map[inode]bool{}, releasedPaths: map[string]bool{}}
	set.history = newHistory(func(path string) bool { return set.byPath[path] != nil && set.byPath[path].file == nil })
	return set
}

// A match is a file that a source's glob found.
type match struct {
	source *source
	path   string
	info   fs.FileInfo
}

// isNamed reports whether the glob is the file's exact name.
func (m match) isNamed() bool { return !m.source.wildcard && m.source.matches(m.path) }

// matches lists the files that are there now, the oldest first.
func (set *fileSet) matches() []match {
	var found []match
	for _, s := range set.sources {
		for _, path := range s.list() {
			info, err := os.Stat(path)
			switch {
			case err != nil:
			case info.Mode().IsRegular():
				found = append(found, match{s, path, info})
			case match{s, path, info}.isNamed():
				s.unreadable[path] = errors.New("it is not a regular file; name the files in a folder as FOLDER/*")
			}
		}
	}
	slices.SortStableFunc(found, func(a, b match) int { return a.info.ModTime().Compare(b.info.ModTime()) })
	return found
}

// skipExisting notes where each file ends, so that only what is added is read.
func (set *fileSet) skipExisting() {
	set.watcher = newWatcher(set.sources)
	found := slices.DeleteFunc(set.matches(), func(m match) bool {
		since := m.source.opts.Since
		return !since.IsZero() && m.info.ModTime().After(since)
	})
	for i, m := range found {
		if compressed(m.path) {
			set.oldArchives[inodeOf(m.info)] = true
			continue
		}
		if set.seen(m) != nil {
			continue
		}
		f := openLog(m)
		if f == nil {
			continue
		}
		if set.add(m, f); m.isNamed() {
			f.reader.note("following %s", f.reader.log.Path) // a live judge then knows the log, though it stays silent
		}
		if f.skipToEnd(); i >= len(found)-maxOpenOld {
			f.learnDocument()
			set.open = append(set.open, f)
		} else {
			f.file.Close()
			f.file = nil
		}
	}
	set.history.markRead(found, set.watcher.take())
}

// seen returns the file that a match is, if it is known.
func (set *fileSet) seen(m match) *logFile {
	f := set.byInode[inodeOf(m.info)]
	if f != nil {
		set.byPath[m.path] = f
		m.source.stale = true
		m.source.found = m.source.found || f.reader.announced || m.isNamed()
	}
	return f
}

func (set *fileSet) add(m match, f *logFile) {
	set.all = append(set.all, f)
	set.byInode[inodeOf(f.info)], set.byPath[m.path] = f, f
	m.source.stale = true
	if m.isNamed() {
		m.source.found = true
		f.reader.named = true
	}
}

// poll reads what was added to the open files, and reports whether a new one waits to be found, and whether any changed.
func (set *fileSet) poll() (due, changed bool) {
	for _, f := range set.open {
		before := f.info
		f.poll()
		changed = changed || f.info.Size() != before.Size() || !f.info.ModTime().Equal(before.ModTime())
	}
	set.history.applyAll(set.watcher.take())
	return set.history.due, changed
}

// scan takes up the files that are new, and returns how long the search took.
func (set *fileSet) scan() time.Duration {
	began := time.Now()
	found := set.matches()
	cost := time.Since(began)
	taken := slices.DeleteFunc(found, func(m match) bool { return !set.take(m) })
	set.history.markRead(taken, set.watcher.take())
	return cost
}

// take reports false for a file that had to be opened, and could not be.
func (set *fileSet) take(m match) bool {
	known := set.seen(m)
	if known != nil && (known.file != nil || !known.changed(m.info)) {
		return true
	}
	if compressed(m.path) && !m.source.opts.FromStart {
		return true
	}
	f := openLog(m)
	switch {
	case f == nil:
	case known != nil:
		set.reopen(m, known, f)
	case m.source.opts.FromStart:
		set.readWhole(m, f)
	default:
		set.adopt(m, f)
	}
	return f != nil
}

func (set *fileSet) reopen(m match, f, again *logFile) {
	// A file that was left closed may have been deleted, and its inode given to another.
	if again.reader.log.Path == f.reader.log.Path || f.at.holds(again.file) {
		again.info = f.info
		again.resume(f.at)
		again.skipped = f.skipped
	}
	set.add(m, again)
	set.open = append(set.open, again)
	again.poll()
}

// adopt starts on a new file: from its first byte, unless it repeats another.
func (set *fileSet) adopt(m match, f *logFile) {
	if set.byInode[inodeOf(f.info)] != nil || set.replaces(m, f) || set.isCopy(m, f) {
		if f.file != nil {
			f.file.Close()
		}
		return
	}
	set.add(m, f)
	set.open = append(set.open, f)
	f.reader.announce()
	f.poll()
}

// replaces deals with a log that is saved by renaming a longer copy over it. If
// f is such a copy, the old file's reader goes on with it.
func (set *fileSet) replaces(m match, f *logFile) bool {
	old := set.byPath[m.path]
	if old == nil || old.file == nil || !old.unlinked() {
		return false
	}
	old.poll()
	isLongerCopy := old.at.offset > 0 && f.info.Size() > old.at.offset && old.at.holds(f.file)
	if !isLongerCopy && !old.reader.isDocument() {
		return false
	}
	delete(set.byInode, inodeOf(old.info))
	old.file.Close()
	old.file, f.file, old.resaved = f.file, nil, true
	set.byInode[inodeOf(f.info)] = old
	old.poll()
	return true
}

// isCopy deals with rotation by copying and truncating. The copy is left alone
// until the original has been cut, and is then read from where that left off.
func (set *fileSet) isCopy(m match, f *logFile) bool {
	name, rotated := event.Unrotated(m.path)
	original := set.byPath[name]
	if !rotated || original == nil || original.file == nil {
		return false
	}
	if f.info.Size() == 0 {
		return true
	}
	original.poll()
	if original.at.beginsLike(f.file) && !original.shrunk {
		return true
	}
	for _, at := range slices.Backward(append(slices.Clip(original.former), original.at)) {
		if at.offset > 0 && at.holds(f.file) {
			f.resume(at)
			break
		}
	}
	return false
}

func (set *fileSet) close() {
	set.poll()
	set.scan()
	set.readNewArchives()
	for _, f := range set.all {
		f.close()
	}
	if err := set.watcher.close(); err != nil {
		text := fmt.Sprintf("some of the audit logs' folders were not watched (%v), so a log that was there only for a moment may have been missed", err)
		set.sources[0].pub.Publish(event.NewNote(event.SourceApp, "log-watch", text))
	}
	set.history.loseAbsent()
	set.reportMissed()
}

// reportMissed reports each loss once.
func (set *fileSet) reportMissed() {
	if set.history.overflowed {
		set.history.overflowed = false
		set.sources[0].gap(event.Gap{Kind: event.GapLogMissing, Reason: "the audit logs' folders changed too fast to follow; give the logs a folder of their own"})
	}
	missed := set.history.missed(func(path string) bool {
		f := set.byPath[path]
		return f != nil && (f.resaved || f.reader.isDocument())
	})
	for _, o := range missed[:min(len(missed), maxGaps)] {
		o.source.found = true
		o.source.gap(o.gap())
	}
	if more := len(missed) - maxGaps; more > 0 {
		missed[maxGaps].source.gap(event.Gap{Kind: event.GapLogMissing, Reason: fmt.Sprintf("%d more logs were gone before they could be read", more)})
	}
}
