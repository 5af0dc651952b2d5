package follow

import (
	"context"

	"github.com/acrec/acrec/bus/event"
)

// A Source is a store or a hub.
type Source interface {
	// Scan lists the runs that have appeared since the last call, and the first time all. It may repeat some.
	Scan(ctx context.Context) ([]Listed, error)
	// Key returns what a run's Listed has as its Key.
	Key(host, id string) string
}

// A Listed is a run of which nothing has been read.
type Listed struct {
	// Key tells it from the source's other runs.
	Key  string
	Live bool
	// Describe returns the run without its events. It is false while the run is being set up, and once it has gone.
	Describe func() (event.Run, bool)
	// Open starts to read the run.
	Open func() Tail
}

// A Tail reads one run as it grows.
type Tail interface {
	// Next returns what is new, without waiting for more.
	Next(ctx context.Context) (Batch, error)
	Close()
}

// A Batch is some more of a run.
type Batch struct {
	// Frames holds frames and marks, and More says that further ones are ready.
	Frames [][]byte
	More   bool
	// Ended is the whole run, as judging it afterwards reads it, once nothing more will be added.
	// Altered then means that it has other frames than those that came before.
	Ended   *event.Run
	Altered bool
	// Gone means that the run was deleted.
	Gone bool
}
