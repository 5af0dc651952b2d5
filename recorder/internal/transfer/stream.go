package transfer

import (
	"errors"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/recorder"
)

// A hubStream sends one recording to a hub, through a feed for each segment.
type hubStream struct {
	hub    *Hub
	site   *recorder.Site
	target hub.Target

	mu sync.Mutex
	// first connects while the recording is set up. It is nil once a run has taken it.
	first *hub.Feed
	feeds map[string]*hub.Feed

	// missed holds the segments that the hub lacks. Only sealed uses it.
	missed []string
}

func (s *hubStream) feed(run string) *hub.Feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first != nil {
		s.feeds[run], s.first = s.first, nil
	}
	if s.feeds[run] == nil {
		s.feeds[run] = hub.NewFeed(s.target)
	}
	return s.feeds[run]
}

func (s *hubStream) tap(run string, frame []byte) { s.feed(run).Tap(frame) }

func (s *hubStream) finish(feed *hub.Feed, id string) error {
	err := feed.Finish(archive.Open(s.site.Store.Path(id)))
	if err == nil {
		receiptsOf(s.site.Store, s.target.Credentials).note(id)
	}
	return err
}

func (s *hubStream) sealed(id string) {
	err := s.finish(s.feed(id), id)
	s.mu.Lock()
	delete(s.feeds, id)
	s.mu.Unlock()
	if err == nil {
		s.catchUp()
		return
	}
	s.missed = append(s.missed, id)
	if h := s.hub; !h.failed.Swap(true) {
		h.Say("%v", err)
		h.Say("what the hub lacks is safe here; send it with `acrec push --hub %s --creds %s`", h.Addresses, h.Creds)
	}
}

// catchUp sends the segments that were sealed while the hub was away. The next seam waits, so it does a share at a time.
func (s *hubStream) catchUp() {
	const share = 10 * time.Second
	for began := time.Now(); len(s.missed) > 0 && time.Since(began) < share; s.missed = s.missed[1:] {
		err := s.finish(hub.NewFeed(s.target), s.missed[0])
		neverWillGo := errors.Is(err, hub.ErrDamaged) || errors.Is(err, hub.ErrRefused) // it may have been pruned
		if err != nil && !neverWillGo {
			return
		}
	}
}
