package recorder

import (
	"slices"
	"sync/atomic"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/runner"
)

// revisionAtEnd is the source as a segment leaves it. Once the command has ended
// it stays what the command left: a survivor may end days later, at other code.
func (r *Recording) revisionAtEnd() event.Revision {
	if left := r.left.Load(); left != nil {
		return left.end.Revision
	}
	if r.start.IsWholeJob() {
		return runner.CommitAs(runner.CheckoutIn(r.start.Project), r.opts.User)
	}
	if !r.worksInProject() {
		return event.Revision{}
	}
	return runner.Revision(r.opts.Site.Project)
}

// compareFiles says which protected files are as they were. That must hold since the series began, for the
// segments read together, and since this segment began, for it read alone.
func (r *Recording) compareFiles(end *event.RunEnd) {
	if left := r.left.Load(); left != nil && !left.mayHaveWritten.Load() {
		end.Unchanged, end.Committed = left.end.Unchanged, left.end.Committed
		return
	}
	var ever, lately event.RunEnd
	r.snapshot.Compare(&ever)
	if lately = ever; r.segmentSnapshot != nil {
		lately = event.RunEnd{}
		r.segmentSnapshot.Compare(&lately)
	}
	end.Unchanged, end.Committed = nil, nil
	for _, file := range slices.Sorted(slices.Values(slices.Concat(ever.Unchanged, ever.Committed))) {
		switch same := slices.Contains(lately.Unchanged, file); {
		case same && slices.Contains(ever.Unchanged, file):
			end.Unchanged = append(end.Unchanged, file)
		case same, slices.Contains(lately.Committed, file):
			end.Committed = append(end.Committed, file)
		}
	}
}

// A commandEnd is how a command left things, while its survivors are recorded. If they are
// idle and leave the protected files alone, what the user does to those meanwhile is no part of the run.
type commandEnd struct {
	end            event.RunEnd
	mayHaveWritten atomic.Bool
}

func newCommandEnd(end event.RunEnd) *commandEnd {
	c := &commandEnd{end: end}
	// One that is at work may hold a file open from before.
	c.mayHaveWritten.Store(slices.ContainsFunc(end.Survivors, func(s event.Survivor) bool { return !s.Idle }))
	return c
}

func (c *commandEnd) observe(e *event.Event) {
	onlyReads := e.Op == event.OpOpen && e.Access == event.Read
	mayWrite := e.Kind == event.KindFile && !onlyReads
	if mayWrite && (c.lists(e.Path) || c.lists(e.To)) {
		c.mayHaveWritten.Store(true)
	}
}

func (c *commandEnd) lists(path string) bool {
	return slices.Contains(c.end.Unchanged, path) || slices.Contains(c.end.Committed, path)
}
