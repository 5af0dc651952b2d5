package digests

import (
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
)

// A fileTree knows what the command did to each file, by the name that the file has now.
// It is a tree, so that renaming a folder moves all that is known beneath it.
type fileTree struct{ root file }

type file struct {
	children map[string]*file
	// content is shared by hard links.
	content *content
	// credential marks one that was moved or linked here.
	credential bool
}

// A content is the history of one file's bytes.
type content struct {
	// before is the digest that an output had before the command began, if it was there.
	before string
	// writers opened it for writing. mappers opened it for reading too, as a shared mapping
	// needs; a write to such a mapping may leave the change time as it was.
	writers, mappers []*process
	// emptied and created mean that it was opened with O_TRUNC, and with O_CREAT.
	emptied, created bool
	// retimed means that the command set its times.
	retimed bool
	// lastOpened is the last open for writing, and lastTouched the last call of any kind that changed it.
	lastOpened, lastTouched event.Time
}

func (c *content) opened(e *event.Event, by *process) {
	c.writers = slices.Compact(append(c.writers, by))
	if e.Access&event.Read != 0 {
		c.mappers = slices.Compact(append(c.mappers, by))
	}
	c.emptied = c.emptied || e.Flags&event.Truncating != 0
	c.created = c.created || e.Op == event.OpCreate
	c.lastOpened, c.lastTouched = e.Time, e.Time
}

func (c *content) wasOpenedForWriting() bool { return c != nil && len(c.writers) > 0 }

func (c *content) wasEmptied() bool { return c != nil && c.emptied }

func (c *content) mayBeGenerated() bool { return c != nil && (c.emptied || c.created) }

func (c *content) mayBeMapped() bool {
	return c != nil && slices.ContainsFunc(c.mappers, (*process).alive)
}

// couldChangeAt reports whether the command can account for a change at that time.
func (c *content) couldChangeAt(t event.Time) bool {
	return t <= c.lastTouched || c.hadWriterAt(t)
}

func (c *content) hadWriterAt(t event.Time) bool {
	return slices.ContainsFunc(c.writers, func(p *process) bool { return p.alive() || t <= p.lastExit })
}

// wasWrittenLater sees another's write even if the command then moved the file or changed its mode, which accounts for its change time.
func (c *content) wasWrittenLater(state *fileState) bool {
	timeWasSet := c.retimed || state.modified > state.changed
	return !timeWasSet && !c.hadWriterAt(state.modified.Add(-clockSlack))
}

// isOlderThanWriters reports whether a file was there before the first process that opened it for writing.
func (c *content) isOlderThanWriters(state *fileState) bool {
	couldHaveMade := func(p *process) bool { return p == nil || p.began <= latest(state.born).Add(clockSlack) }
	return state.born != 0 && !slices.ContainsFunc(c.writers, couldHaveMade)
}

func names(name string) func(yield func(string) bool) {
	return strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' })
}

func (t *fileTree) find(name string) *file {
	f := &t.root
	for part := range names(name) {
		if f = f.children[part]; f == nil {
			return nil
		}
	}
	return f
}

func (t *fileTree) content(name string) *content {
	if f := t.find(name); f != nil {
		return f.content
	}
	return nil
}

// make returns a file with a content, adding it if it is not known.
func (t *fileTree) make(name string) *file {
	f := &t.root
	for part := range names(name) {
		if f.children[part] == nil {
			f.adopt(part, &file{})
		}
		f = f.children[part]
	}
	if f.content == nil {
		f.content = &content{}
	}
	return f
}

func (f *file) adopt(name string, child *file) {
	if f.children == nil {
		f.children = map[string]*file{}
	}
	f.children[name] = child
}

func (t *fileTree) touch(name string, at event.Time) {
	if c := t.content(name); c != nil {
		c.lastTouched = max(c.lastTouched, at)
	}
}

// take removes a name, and returns what was known of it, or nil.
func (t *fileTree) take(name string) *file {
	f := t.find(name)
	if f == nil || f == &t.root {
		return nil
	}
	delete(t.find(path.Dir(name)).children, path.Base(name))
	return f
}

func (t *fileTree) put(name string, f *file) {
	if f != nil {
		t.make(path.Dir(name)).adopt(path.Base(name), f)
	}
}

func (t *fileTree) holdsCredential(name string) bool {
	f := &t.root
	for part := range names(name) {
		if f = f.children[part]; f == nil || f.credential {
			break
		}
	}
	return f != nil && f.credential
}
