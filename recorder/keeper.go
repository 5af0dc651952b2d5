package recorder

import (
	"cmp"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
)

// A keeper stores a recording's events, and seals them: this process, or the daemon.
// Its methods are those of a store.Live, with the key left out.
type keeper interface {
	event.Publisher
	// Start returns the run's first event as it is stored.
	Start(start event.RunStart, tap store.Tap) (event.RunStart, error)
	Cut(end event.RunEnd, next event.RunStart) (path string, err error)
	Seal(end event.RunEnd) (path string, err error)
	Discard()
	Deleted() bool
	Signer() token.PublicKey
}

// A localKeeper has a stream of its own, and the user's key.
type localKeeper struct {
	*store.Live
	key token.Key
}

// openLocalKeeper loads the key and starts the stream side by side, as both are slow.
func openLocalKeeper(site *Site, id string) (*localKeeper, error) {
	// An agent's sandbox hides that it is recorded. There, to try the key or the store would be held against the agent.
	if err := site.Store.CheckMount(); err != nil {
		return nil, err
	}
	k := &localKeeper{}
	var keyErr, storeErr error
	var loading sync.WaitGroup
	loading.Go(func() { k.key, keyErr = site.Key() })
	k.Live, storeErr = site.Store.Prepare(id)
	loading.Wait()
	if keyErr != nil && storeErr == nil {
		k.Discard()
	}
	return k, cmp.Or(keyErr, storeErr)
}

func (k *localKeeper) Start(start event.RunStart, tap store.Tap) (event.RunStart, error) {
	return start, k.Live.Start(start, tap)
}

func (k *localKeeper) Cut(end event.RunEnd, next event.RunStart) (string, error) {
	return k.Live.Cut(k.key, end, next)
}

func (k *localKeeper) Seal(end event.RunEnd) (string, error) { return k.Live.Seal(k.key, end) }

func (k *localKeeper) Signer() token.PublicKey { return k.key.Public() }
