package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// ErrDamaged matches the error for a run file that does not match its seal.
var ErrDamaged = errors.New("the run is damaged or was altered")

// Pushed says what a Push had to do.
type Pushed struct {
	// New is false if the hub already had the whole run.
	New bool
	// Expired means that the hub once had the run, and does not want it back.
	Expired bool
	// Frames counts those that were sent.
	Frames uint64
}

// Push sends what the hub lacks of a run. When it returns nil, the hub has
// checked the run against its seal and synced it. If progress is not nil, it is
// told how many of the run's frames the hub holds.
func (c *Client) Push(ctx context.Context, file *archive.File, progress func(held, total uint64)) (Pushed, error) {
	seal, err := file.Verify()
	if err != nil {
		return Pushed{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	b := &batch{client: c, run: wire.Name{Host: seal.Start.Host, ID: seal.Start.ID}, total: seal.Frames, progress: progress}
	status, err := c.call(ctx, wire.Request{Verb: wire.Status, Run: b.run})
	if err != nil || len(status.Expired) > 0 || c.isHeld(seal, status) {
		return Pushed{Expired: len(status.Expired) > 0}, err
	}
	if c.vouchesFor(seal.Signer) && seal.Signer != c.target.Key.Public() {
		b.original = seal.Text
		if seal, err = seal.SignedBy(c.target.Key); err != nil || status.Seal == seal.Text {
			return Pushed{}, err
		}
	}
	// The hub would find this out only at the seal, when the frames were in for good.
	if key := c.target.Key.Public(); seal.Signer != key {
		return Pushed{}, wire.Refuse("the run was sealed by %s, not by this machine's key; only its signer can push it, or a machine that lists it among its former keys", seal.Signer)
	}
	b.held = status.Held
	err = file.Frames(func(data []byte) error { return b.add(ctx, bytes.Clone(data)) })
	if err == nil {
		err = b.flush(ctx)
	}
	if err == nil {
		_, err = c.call(ctx, wire.Request{Verb: wire.Finish, Seal: seal.Text, Original: b.original})
	}
	return Pushed{New: err == nil, Frames: b.sent}, err
}

// vouchesFor reports whether a key is this machine's daemon's, or was once its own.
func (c *Client) vouchesFor(key token.PublicKey) bool {
	return slices.Contains(c.target.DaemonKeys, key) || slices.Contains(c.target.FormerKeys, key)
}

// isHeld reports whether the hub has a run whole, under this seal or that of another of the machine's keys.
func (c *Client) isHeld(seal *runfile.Seal, status wire.Reply) bool {
	switch {
	case status.Signer == "":
		return status.Seal == seal.Text
	case status.Signer == seal.Signer && slices.Contains(c.target.DaemonKeys, seal.Signer):
		return true // the daemon has sent its own copy, which may hold more
	default:
		isOurs := status.Signer == seal.Signer || c.vouchesFor(status.Signer)
		return isOurs && status.Held.Check(seal) == nil
	}
}

// Lacks asks about runs that the hub once acknowledged. It returns the ids of those that it has
// lost, as by being restored from a backup, and of those that have expired.
func (c *Client) Lacks(ctx context.Context, ids []string) (lost, expired []string, err error) {
	const atOnce = 10_000
	for some := range slices.Chunk(ids, atOnce) {
		reply, err := c.call(ctx, wire.Request{Verb: wire.Lacks, IDs: some})
		if err != nil {
			return nil, nil, err
		}
		lost = append(lost, reply.IDs...)
		for _, e := range reply.Expired {
			expired = append(expired, e.Run)
		}
	}
	return lost, expired, nil
}

// A batch takes all of a run's frames in order, and sends those that the hub lacks.
type batch struct {
	client *Client
	run    wire.Name
	// original is the run's own seal, if it is sent under another.
	original string
	total    uint64
	progress func(held, total uint64)

	held          runfile.Chain
	before, after runfile.Chain
	frames        [][]byte
	size          int
	sent          uint64
}

func (b *batch) add(ctx context.Context, data []byte) error {
	if err := b.after.Add(data); err != nil {
		return err
	}
	if len(b.frames) == 0 && b.after.Frames() <= b.held.Frames() {
		b.before = b.after // the hub has this frame already
		if b.after.Frames() == b.held.Frames() && b.after != b.held {
			return wire.Refuse("the hub holds other frames for this run than the first %d here: one copy was altered", b.held.Frames())
		}
		return nil
	}
	b.frames, b.size = append(b.frames, data), b.size+len(data)
	if b.size < wire.BatchSize {
		return nil
	}
	return b.flush(ctx)
}

func (b *batch) flush(ctx context.Context) error {
	if len(b.frames) == 0 {
		return nil
	}
	reply, err := b.client.call(ctx, wire.Request{Verb: wire.Append, Run: b.run, Before: b.before, Frames: b.frames, After: b.after, Original: b.original})
	if err != nil {
		return err
	}
	b.sent += uint64(len(b.frames))
	b.held, b.before, b.frames, b.size = reply.Held, b.after, nil, 0
	if b.progress != nil {
		b.progress(b.held.Frames(), b.total)
	}
	return nil
}
