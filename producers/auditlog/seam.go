package auditlog

import (
	"maps"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// Seam does for a segment that ends now what Close does for a run, and goes on following. It publishes
// the losses that are certain. It returns the gaps that may yet close, such as a log that has not appeared.
func (t *Tailer) Seam() (open []event.Gap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.sources) == 0 {
		return nil // it is closed
	}
	if t.stdout != nil {
		t.stdout.mu.Lock()
		defer t.stdout.mu.Unlock()
		t.stdout.reader.reportTotals()
	}
	t.files.poll()
	t.files.scan()
	for _, f := range t.files.open {
		open = append(open, f.seam()...)
	}
	t.files.reportMissed()
	t.files.releaseDeleted()
	for _, s := range t.sources {
		open = append(open, s.missing()...)
	}
	return open
}

func (f *logFile) seam() (open []event.Gap) {
	use, doubt := f.use(), error(nil)
	switch {
	case f.mayHaveLostRecords() && use.appended:
		f.reader.gap(event.GapLogTruncated, 0, 0, errReopened)
		f.cut = true
	case f.mayHaveLostRecords():
		doubt = errReopened // the program may be half way through saving it whole
	case f.shrunk && !f.old:
		doubt = errTruncated
	case f.touched || f.rewritten:
		doubt = errRewritten
	}
	if f.cut {
		f.cut, f.lossesReported = false, use.losses
	}
	f.reader.reportTotals()
	f.buffer = nil // most of the files that rotation leaves are never read again
	if doubt == nil {
		return nil
	}
	path := f.reader.log.Path
	return []event.Gap{{Kind: event.GapLogTruncated, Log: path, Reason: path + ": " + doubt.Error(), Spoils: []event.Evidence{event.Log}}}
}

// releaseDeleted closes the logs that have been deleted, and that nobody can add to. Else a
// recording of weeks would hold on to the disk space that rotation means to free.
func (set *fileSet) releaseDeleted() {
	released := map[*logFile]bool{}
	for _, f := range set.open {
		// One that went just now may yet prove to have been replaced by a longer copy.
		if f.deleted && !mayBeWritten(f.file) {
			f.poll()
			f.close()
			released[f] = true
		} else {
			f.deleted = f.unlinked()
		}
	}
	isReleased := func(f *logFile) bool { return released[f] }
	set.all, set.open = slices.DeleteFunc(set.all, isReleased), slices.DeleteFunc(set.open, isReleased)
	maps.DeleteFunc(set.byInode, func(_ inode, f *logFile) bool { return released[f] })
	for path, f := range set.byPath {
		if released[f] {
			delete(set.byPath, path)
			set.releasedPaths[path] = true
		}
	}
}
