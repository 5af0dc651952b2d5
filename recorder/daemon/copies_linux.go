package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/redact"
	"github.com/acrec/acrec/recorder/daemon/protocol"
	"github.com/acrec/acrec/recorder/internal/repeats"
)

// copies store a run. There is one, until an event must be withheld from the user.
// From then on the whole copy has every event, and the handed one has a gap in place of those.
type copies struct {
	*session
	id         atomic.Pointer[string]
	withholder *withholder
	// Each sort of event has its own filter, so that what is withheld has no bearing on what the user sees.
	own, withheld filter

	// changing is held to fork, cut or seal. publishing is held to publish, and exclusively to fork.
	changing   sync.Mutex
	publishing sync.RWMutex
	whole      *store.Live
	handed     *store.Live
	// forked keeps the whole copy's frames from the client. stopped means that no more events are stored.
	forked, stopped atomic.Bool
	// reserved is the disk that the current segment has been granted.
	reserved atomic.Int64
	// lostTrack is a gap for every later segment, and wholeLostTrack one for those of the whole copy alone.
	lostTrack, wholeLostTrack *event.Event
}

// A filter prepares the kernel's events to be stored.
type filter struct {
	masker  redact.Masker
	repeats repeats.Filter
	store   event.PublisherFunc
}

func (f *filter) publish(e *event.Event) {
	if !f.repeats.IsRepeat(e, f.mask) {
		f.mask(e)
	}
}

func (f *filter) mask(e *event.Event) {
	if e.Detail != (event.Detail{}) {
		masked := *e
		masked.Detail = f.masker.Detail(e.Detail)
		e = &masked
	}
	f.store(e)
}

const (
	// streamSize is what an empty stream takes of the disk.
	streamSize = 64 << 10
	// timesStored is how often a frame is on disk, until its run is sealed.
	timesStored = 4
)

func newCopies(s *session, prompts agents.Prompts) (*copies, error) {
	c := &copies{session: s, withholder: newWithholder(s.caller.gid)}
	c.own.store, c.withheld.store = c.publish, c.publishWithheld
	c.own.masker.Prompts, c.withheld.masker.Prompts = prompts, prompts
	if err := c.reserve(streamSize); err != nil {
		return nil, err
	}
	stream, err := s.user.takeStream()
	if err != nil {
		s.user.disk.release(streamSize)
		return nil, err
	}
	c.whole = stream.live
	c.id.Store(&stream.id)
	return c, nil
}

// begin does not wait for the disk: the first event is durable as soon as any other would be.
func (c *copies) begin(start event.RunStart) {
	c.whole.StartInBackground(start, func(run string, frame []byte) {
		if c.server.Frames != nil {
			c.guard(func() { c.server.Frames(run, frame) })
		}
		if c.forked.Load() {
			c.count(frame)
		} else {
			c.handOver(run, frame)
		}
	})
}

func (c *copies) handOver(run string, frame []byte) {
	c.count(frame)
	c.out.post(&protocol.Message{Frame: &protocol.Frame{Run: run, Data: frame}})
}

func (c *copies) count(frame []byte) {
	if c.stopped.Load() {
		return
	}
	if err := c.reserve(timesStored * int64(len(frame))); err != nil {
		c.stop(err)
	}
}

func (c *copies) reserve(bytes int64) error {
	err := c.user.disk.reserve(bytes)
	if err == nil {
		c.reserved.Add(bytes)
	}
	return err
}

// stop stores no more events, and has the run interrupted.
func (c *copies) stop(why error) {
	c.stopped.Store(true)
	c.abort(why)
}

// learn masks a secret of the user's. The withheld events get it too, but give nothing back.
func (c *copies) learn(variable string) {
	c.own.masker.Learn([]string{variable})
	c.withheld.masker.Learn([]string{variable})
}

// divide stores an event of the kernel's. If the user may see it, it is first shown to keep, and else its gap is.
func (c *copies) divide(e *event.Event, keep func(*event.Event) bool) {
	if e.Flags&event.OtherCredentials != 0 {
		if err := c.fork(); err != nil {
			c.stop(fmt.Errorf("the daemon cannot make your copy of the run: %w", err))
			return
		}
	}
	withheld, gap := c.withholder.see(e)
	if withheld {
		c.withhold(e, gap, keep)
		return
	}
	if e.Flags&event.OtherCredentials != 0 {
		e = new(*e)
		e.Flags &^= event.OtherCredentials
		if e.Kind == event.KindExit {
			c.withheld.repeats.IsRepeat(e, c.withheld.mask) // that filter must hear of it too
		}
	}
	if keep(e) {
		c.own.publish(e)
	}
}

func (c *copies) withhold(e, gap *event.Event, show func(*event.Event) bool) {
	e = new(*e)
	e.Flags |= event.OtherCredentials
	if gap != nil {
		show(gap)
		c.handed.Publish(gap)
	}
	c.withheld.publish(e)
}

func (c *copies) publish(e *event.Event) {
	c.publishing.RLock()
	defer c.publishing.RUnlock()
	if c.stopped.Load() {
		return
	}
	if c.whole.Publish(e); c.handed != nil {
		c.handed.Publish(e)
	}
}

func (c *copies) publishWithheld(e *event.Event) {
	if !c.stopped.Load() {
		c.whole.Publish(e)
	}
}

// fork makes the handed copy, unless it is there. That is on disk before the whole one has anything to hide.
func (c *copies) fork() (err error) {
	if c.forked.Load() {
		return nil
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	c.publishing.Lock()
	defer c.publishing.Unlock()
	switch {
	case c.forked.Load():
		return nil
	case c.stopped.Load():
		return errors.New("the run has ended")
	}
	if err := c.reserve(c.reserved.Load()); err != nil {
		return err
	}
	c.handed, err = c.whole.Fork(c.server.Folder.Handed(c.caller.uid), c.handOver)
	c.forked.Store(err == nil)
	return err
}

// users is the copy that the user gets. Hold changing.
func (c *copies) users() *store.Live { return cmp.Or(c.handed, c.whole) }

func (c *copies) flush() error {
	c.changing.Lock()
	defer c.changing.Unlock()
	return c.users().Flush()
}

func (c *copies) cut(end event.RunEnd, next event.RunStart) (*protocol.Sealed, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if err := c.user.disk.reserve(streamSize); err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrNotCut, err)
	}
	c.setCutting(true)
	reserved := c.reserved.Load()
	c.reserved.Add(streamSize)
	path, err := c.users().Cut(c.server.Key, end, next)
	wholePath, wholeErr := path, err
	if c.handed != nil && !errors.Is(err, store.ErrNotCut) {
		wholePath, wholeErr = c.whole.Cut(c.server.Key, end, next)
	}
	c.setCutting(false)
	if errors.Is(err, store.ErrNotCut) {
		return nil, err
	}
	if errors.Is(wholeErr, store.ErrNotCut) {
		c.stop(wholeErr) // the copies are in different segments
		return nil, errors.New(wholeErr.Error())
	}
	c.id.Store(&next.ID)
	c.reserved.Add(-reserved)
	c.user.disk.release(reserved)
	sealed, err := c.sealed(path, wholePath, cmp.Or(err, wholeErr))
	c.carryAll(path, wholePath)
	return sealed, err
}

// carryAll gives each copy what it needs of its segment before. After a failure, no later segment is whole.
func (c *copies) carryAll(path, wholePath string) {
	err := c.carry(c.users(), path, c.withholder.hiddenProcesses()...)
	if err != nil && c.lostTrack == nil {
		c.lostTrack = lostTrackGap(err)
	}
	if c.lostTrack != nil {
		c.publish(c.lostTrack)
	}
	if c.handed == nil {
		return
	}
	if err := c.carry(c.whole, wholePath); err != nil && c.wholeLostTrack == nil {
		c.wholeLostTrack = lostTrackGap(err)
	}
	if c.wholeLostTrack != nil {
		c.publishWithheld(c.wholeLostTrack)
	}
}

func lostTrackGap(err error) *event.Event {
	reason := "the daemon could not read an earlier segment, and so has lost track of the processes that ran then: " + err.Error()
	return event.NewGap(event.SourceRecorder, event.GapMissingRun, reason, event.Everything)
}

func (c *copies) setCutting(cutting bool) {
	c.own.repeats.SetCutting(cutting, c.own.mask)
	c.withheld.repeats.SetCutting(cutting, c.withheld.mask)
	if gap := c.withholder.setCutting(cutting); gap != nil && c.handed != nil {
		c.handed.Publish(gap)
	}
}

// seal seals the run as interrupted if end is nil, or if events have been dropped. Once the
// user's frames are durable, it leaves the making of the run files until after the reply.
func (c *copies) seal(end *event.RunEnd) (*protocol.Sealed, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.stopped.Swap(true) {
		end = nil
	}
	seal, installUsers := c.users().End(c.server.Key, end)
	install := func() (*protocol.Sealed, error) {
		defer c.user.disk.release(c.reserved.Swap(0))
		path, err := installUsers()
		wholePath, wholeErr := path, err
		if c.handed != nil {
			_, installWhole := c.whole.End(c.server.Key, end)
			wholePath, wholeErr = installWhole()
		}
		return c.sealed(path, wholePath, cmp.Or(err, wholeErr))
	}
	if seal == "" {
		return install()
	}
	c.later(func() {
		if _, err := install(); err != nil {
			c.server.Log.Error("storing a run", "uid", c.caller.uid, "error", err)
		}
	})
	return &protocol.Sealed{Run: *c.id.Load(), Seal: seal}, nil
}

// sealed accounts for the files of a run, and returns the seal of the user's.
func (c *copies) sealed(path, wholePath string, err error) (*protocol.Sealed, error) {
	if c.user.disk.addSealed(path); wholePath != path {
		c.user.disk.addSealed(wholePath)
	}
	if err != nil {
		return nil, err
	}
	c.later(func() { c.server.sealed(c.caller.uid, wholePath) })
	seal, err := archive.Open(path).Seal()
	if err != nil {
		return nil, err
	}
	return &protocol.Sealed{Run: seal.Start.ID, Seal: seal.Text}, nil
}

func (c *copies) discard() {
	c.changing.Lock()
	defer c.changing.Unlock()
	c.stopped.Store(true)
	if c.whole.Discard(); c.handed != nil {
		c.handed.Discard()
	}
	c.user.disk.release(c.reserved.Swap(0))
}
