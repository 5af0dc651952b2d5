package auditlog

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
)

// An inotifyEvent says that a name in a watched folder has changed.
type inotifyEvent struct {
	change change
	path   string
	// source is the one that would read the path.
	source *source
	// cookie pairs the two ends of a rename.
	cookie uint32
	// taken means that a search found the file before its notice arrived.
	taken bool
}

type change uint8

const (
	created change = iota
	movedIn
	movedOut
	deleted
	written     // and closed
	folderMoved // with all that it held
	overflowed  // notices were dropped
)

// A seenFile is a file that is known to have existed under a log's name.
type seenFile struct {
	path   string
	source *source
	read   bool
	// replaced means that another file was renamed over it.
	replaced bool
}

// A history tracks the files that come and go under the logs' names. If a log is
// made and deleted between two searches, its records are lost, and that is a gap.
type history struct {
	present map[string]*seenFile
	moving  map[uint32]*seenFile
	// lost holds, for each name, a file that left it unread.
	lost       map[string]*seenFile
	overflowed bool
	// due means that a file waits to be found.
	due bool
	// isClosed tells the files from before the run that are not being polled.
	isClosed func(path string) bool
}

func newHistory(isClosed func(path string) bool) *history {
	return &history{isClosed: isClosed, present: map[string]*seenFile{}, moving: map[uint32]*seenFile{}, lost: map[string]*seenFile{}}
}

func (h *history) applyAll(notices []inotifyEvent) {
	for _, n := range notices {
		h.apply(n)
	}
}

func (h *history) apply(n inotifyEvent) {
	switch n.change {
	case written:
		if h.isClosed(n.path) {
			h.present[n.path], h.due = &seenFile{path: n.path, source: n.source}, true
		}
	case created, movedIn:
		h.arrive(n)
	case movedOut:
		if f := h.present[n.path]; f != nil {
			h.moving[n.cookie] = f
		}
		delete(h.present, n.path)
	case deleted:
		h.leave(n.path)
	case folderMoved:
		for path := range h.present {
			if pattern.Within(path, n.path) {
				h.leave(path)
			}
		}
	case overflowed:
		h.overflowed = true
	}
}

func (h *history) arrive(n inotifyEvent) {
	if old := h.present[n.path]; old != nil {
		old.replaced = n.change == movedIn
	}
	h.leave(n.path)
	h.due = true
	f := h.moving[n.cookie]
	if delete(h.moving, n.cookie); f == nil {
		f = &seenFile{source: n.source}
	}
	f.path, f.read, h.present[n.path] = n.path, f.read || n.taken, f
}

func (h *history) leave(path string) {
	if f := h.present[path]; f != nil {
		h.lose(f)
	}
	delete(h.present, path)
}

// lose prefers a file that was not merely replaced, as that may be excused.
func (h *history) lose(f *seenFile) {
	if other := h.lost[f.path]; !f.read && (other == nil || other.replaced) {
		h.lost[f.path] = f
	}
}

// markRead marks the files that a search has taken up, and applies the notices that
// came during it. Where two files had one name in that time, it cannot be told
// which was taken, and neither is marked.
func (h *history) markRead(taken []match, during []inotifyEvent) {
	arrivals := map[string][]*inotifyEvent{}
	for i, n := range during {
		if n.change == created || n.change == movedIn {
			arrivals[n.path] = append(arrivals[n.path], &during[i])
		}
	}
	for _, m := range taken {
		switch f, came := h.present[m.path], arrivals[m.path]; {
		case f == nil && len(came) == 0:
			h.present[m.path] = &seenFile{path: m.path, source: m.source, read: true}
		case len(came) == 0:
			f.read = true
		case f == nil && len(came) == 1:
			came[0].taken = true
		}
	}
	h.due = false
	h.applyAll(during)
}

// loseAbsent counts the unread files that have gone with no notice. It is for the end, when no more will come.
func (h *history) loseAbsent() {
	for path, f := range h.present {
		if !f.read && !exists(path) {
			h.lose(f)
		}
	}
}

// missed returns the files that are gone, and were never read, and forgets them. isResaved tells
// the logs of which each copy holds all that the one before it did.
func (h *history) missed(isResaved func(path string) bool) []*seenFile {
	for _, f := range h.moving {
		h.lose(f)
	}
	var missed []*seenFile
	for _, path := range slices.Sorted(maps.Keys(h.lost)) {
		if f := h.lost[path]; !f.replaced || !isResaved(path) {
			missed = append(missed, f)
		}
	}
	clear(h.moving)
	clear(h.lost)
	return missed
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (f *seenFile) gap() event.Gap {
	return event.Gap{Kind: event.GapLogMissing, Log: f.path, Reason: fmt.Sprintf("a log at %s was deleted, moved away or replaced before it could be read", f.path)}
}
