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
)

// ErrDamaged matches the error for a run file that does not match its seal.
var ErrDamaged = errors.New("the run is damaged or was altered")

// Pushed says what a Push had to do.
type Pushed struct {
	// New is false if the hub already had the whole run.
	New bool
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
	if err != nil || status.Seal == seal.Text {
		return Pushed{}, err
	}
	if slices.Contains(c.target.DaemonKeys, seal.Signer) {
		if held, err := runfile.ParseSeal(status.Seal); err == nil && held.Signer == seal.Signer {
			return Pushed{}, nil // the daemon has sent its own copy, which may hold more
		}
		if seal, err = seal.SignedBy(c.target.Key); err != nil || status.Seal == seal.Text {
			return Pushed{}, err
		}
	}
	// The hub would find this out only at the seal, when the frames were in for good.
	if key := c.target.Key.Public(); seal.Signer != key {
		return Pushed{}, wire.Refuse("the run was sealed by %s, not by this machine's key; only its signer can push it", seal.Signer)
	}
	b.held = status.Held
	err = file.Frames(func(data []byte) error { return b.add(ctx, bytes.Clone(data)) })
	if err == nil {
		err = b.flush(ctx)
	}
	if err == nil {
		_, err = c.call(ctx, wire.Request{Verb: wire.Finish, Seal: seal.Text})
	}
	return Pushed{New: err == nil, Frames: b.sent}, err
}

// A batch takes all of a run's frames in order, and sends those that the hub lacks.
type batch struct {
	client   *Client
	run      wire.Name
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
	reply, err := b.client.call(ctx, wire.Request{Verb: wire.Append, Run: b.run, Before: b.before, Frames: b.frames, After: b.after})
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
