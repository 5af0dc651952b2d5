package transfer

import (
	"sync"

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

func (s *hubStream) sealed(id string) {
	err := s.feed(id).Finish(archive.Open(s.site.Store.Path(id)))
	s.mu.Lock()
	delete(s.feeds, id)
	s.mu.Unlock()
	if h := s.hub; err != nil && !h.failed.Swap(true) {
		h.Say("%v", err)
		h.Say("what the hub lacks is safe here; send it with `acrec push --hub %s --creds %s`", h.Addresses, h.Creds)
	}
}
