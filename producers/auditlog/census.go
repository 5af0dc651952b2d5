package auditlog

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/acrec/acrec/bus/event"
)

// A notice is the kernel's word that a name in a watched folder has changed.
type notice struct {
	change change
	path   string
	// source is the one that would read the path.
	source *source
	// cookie pairs the two ends of a rename.
	cookie uint32
	// taken means that a search found the file before its notice was heard.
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

// An occupant is a file that is known to have stood at a log's name.
type occupant struct {
	path   string
	source *source
	read   bool
	// replaced means that another file was renamed over it.
	replaced bool
}

// A census counts the files that come and go at the logs' names, so that one
// which was there only between two searches is missed with a gap.
type census struct {
	at     map[string]*occupant
	moving map[uint32]*occupant
	// lost holds, for each name, a file that left it unread.
	lost       map[string]*occupant
	overflowed bool
	// due means that a file waits to be found.
	due bool
	// isClosed tells the files from before the run that are not being polled.
	isClosed func(path string) bool
}

func newCensus(isClosed func(path string) bool) *census {
	return &census{isClosed: isClosed, at: map[string]*occupant{}, moving: map[uint32]*occupant{}, lost: map[string]*occupant{}}
}

func (c *census) note(notices []notice) {
	for _, n := range notices {
		c.apply(n)
	}
}

func (c *census) apply(n notice) {
	switch n.change {
	case written:
		if c.isClosed(n.path) {
			c.at[n.path], c.due = &occupant{path: n.path, source: n.source}, true
		}
	case created, movedIn:
		c.arrive(n)
	case movedOut:
		if o := c.at[n.path]; o != nil {
			c.moving[n.cookie] = o
		}
		delete(c.at, n.path)
	case deleted:
		c.leave(n.path)
	case folderMoved:
		for path := range c.at {
			if within(path, n.path) {
				c.leave(path)
			}
		}
	case overflowed:
		c.overflowed = true
	}
}

func (c *census) arrive(n notice) {
	if old := c.at[n.path]; old != nil {
		old.replaced = n.change == movedIn
	}
	c.leave(n.path)
	c.due = true
	o := c.moving[n.cookie]
	if delete(c.moving, n.cookie); o == nil {
		o = &occupant{source: n.source}
	}
	o.path, o.read, c.at[n.path] = n.path, o.read || n.taken, o
}

func (c *census) leave(path string) {
	if o := c.at[path]; o != nil {
		c.lose(o)
	}
	delete(c.at, path)
}

// lose prefers a file that was not merely replaced, as that may be excused.
func (c *census) lose(o *occupant) {
	if other := c.lost[o.path]; !o.read && (other == nil || other.replaced) {
		c.lost[o.path] = o
	}
}

// credit marks the files that a search has taken up, and applies the notices that
// came during it. Where two files had one name in that time, it cannot be told
// which was taken, and neither is marked.
func (c *census) credit(taken []match, during []notice) {
	arrivals := map[string][]*notice{}
	for i, n := range during {
		if n.change == created || n.change == movedIn {
			arrivals[n.path] = append(arrivals[n.path], &during[i])
		}
	}
	for _, m := range taken {
		switch o, came := c.at[m.path], arrivals[m.path]; {
		case o == nil && len(came) == 0:
			c.at[m.path] = &occupant{path: m.path, source: m.source, read: true}
		case len(came) == 0:
			o.read = true
		case o == nil && len(came) == 1:
			came[0].taken = true
		}
	}
	c.due = false
	c.note(during)
}

// missed returns the files that are gone, and were never read. isResaved tells
// the logs of which each copy holds all that the one before it did.
func (c *census) missed(isResaved func(path string) bool) []*occupant {
	for _, o := range c.moving {
		c.lose(o)
	}
	for path, o := range c.at {
		if !o.read && !exists(path) {
			c.lose(o)
		}
	}
	var missed []*occupant
	for _, path := range slices.Sorted(maps.Keys(c.lost)) {
		if o := c.lost[path]; !o.replaced || !isResaved(path) {
			missed = append(missed, o)
		}
	}
	return missed
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (o *occupant) gap() event.Gap {
	return event.Gap{Kind: event.GapLogMissing, Log: o.path, Reason: fmt.Sprintf("a log at %s was deleted, moved away or replaced before it could be read", o.path)}
}
