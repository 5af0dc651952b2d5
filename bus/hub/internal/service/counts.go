package service

import "sync/atomic"

// Counts are of the requests that a node has had since it started.
type Counts struct {
	Answered, Refused, Unavailable atomic.Int64
	// NoRoom counts those of Refused that were over a quota or the hub's size.
	NoRoom atomic.Int64
	// Bytes is the size of all of them.
	Bytes atomic.Int64
}
