package ledger

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// A stream's leader answers reads from its own copy, without asking the others. If it is
// cut off, it goes on doing so for up to 20 seconds, while the others elect a new one
// within 9 and take writes. So "it is not there" holds only after a barrier: a write,
// which needs a majority.

var errStale = errors.New("this node is behind the others")

// Seen says how far the catalog has been read.
func (l *Ledger) Seen() uint64 {
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	return l.index.read
}

// CatalogBarrier is CatchUp, and fails unless that has brought every entry that was acknowledged before the call.
func (l *Ledger) CatalogBarrier(ctx context.Context) error {
	if !l.replicated {
		return l.CatchUp(ctx)
	}
	body, err := wire.Encode(entry{Barrier: true})
	if err != nil {
		return err
	}
	ack, err := l.js.Publish(ctx, "acrec.catalog.barrier", body)
	if IsOutOfSpace(err) { // a full hub must stay readable
		return errors.Join(l.RunsBarrier(ctx), l.CatchUp(ctx))
	}
	if err != nil {
		return err
	}
	if err := l.CatchUp(ctx); err != nil || l.Seen() >= ack.Sequence {
		return err
	}
	return errStale
}

// RunsBarrier fails unless the leader of the runs' stream has a majority. It purges
// a subject that has no messages, which is a write that stores nothing.
func (l *Ledger) RunsBarrier(ctx context.Context) error {
	if !l.replicated {
		return nil
	}
	return l.runs.Purge(ctx, jetstream.WithPurgeSubject(runsPrefix+".barrier"))
}
