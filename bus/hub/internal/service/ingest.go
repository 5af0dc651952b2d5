package service

import (
	"context"
	"reflect"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// An upload is what the hub holds of one of the caller's own runs.
type upload struct {
	record *wire.Record // nil until the first frame has arrived
	tail   *ledger.Tail
	// key is the one with which it was sent.
	key token.PublicKey
}

func (c *call) checkOwn(run wire.Name) error {
	if c.machine.ReadOnly {
		return wire.Refuse("the credentials of %s are read-only", c.machine.Subject)
	}
	if err := checkName(run); err != nil {
		return err
	}
	if run.Host != c.machine.Subject || !c.machine.MayPush() {
		return wire.Refuse("the run was recorded on %q, and these credentials are for the machine %q", run.Host, c.machine.Subject)
	}
	return nil
}

func (c *call) find(ctx context.Context, run wire.Name) (u upload, err error) {
	if u.record, err = c.ledger.Record(ctx, run); err != nil {
		return u, err
	}
	if u.key = c.machine.Key; u.record != nil {
		first, err := c.enrolments.Parse(u.record.Token)
		if err != nil {
			return u, errOtherKey
		}
		u.key = first.Key
	}
	u.tail, err = c.ledger.Tail(ctx, run)
	return u, err
}

var errOtherKey = wire.Refuse("it holds a run with this id that was sent with another key")

// upload finds a run to which the caller may add.
func (c *call) upload(ctx context.Context, run wire.Name) (u upload, err error) {
	if err := c.checkOwn(run); err != nil {
		return u, err
	}
	if expiry := c.ledger.Expired(run); expiry != nil {
		return u, wire.Refusal(expiry.String())
	}
	if u, err = c.find(ctx, run); err != nil {
		return u, err
	}
	return u, c.checkKey(run, u)
}

// checkKey lets a machine that has changed its key finish what it began with the old one, if it
// shows that key's seal. A daemon's users hold seals of its own too, so those prove nothing.
func (c *call) checkKey(run wire.Name, u upload) error {
	original, err := runfile.ParseSeal(c.Original)
	if err == nil && c.ledger.KeyRevoked(run.Host, original.Signer) {
		return wire.Refuse("the run was sealed by %s, which has been revoked; `acrec export` and `prune` can set it aside", original.Signer)
	}
	if u.key == c.machine.Key {
		return nil
	}
	if err != nil || original.Signer != u.key || original.Start.Daemon != nil {
		return errOtherKey
	}
	if (wire.Name{Host: original.Start.Host, ID: original.Start.ID}) != run {
		return errOtherKey
	}
	return nil
}

func (c *call) status(ctx context.Context) (wire.Reply, error) {
	if err := c.checkOwn(c.Run); err != nil {
		return wire.Reply{}, err
	}
	if expiry := c.ledger.Expired(c.Run); expiry != nil {
		return wire.Reply{Expired: []wire.Expiry{*expiry}}, nil
	}
	u, err := c.find(ctx, c.Run)
	if err != nil || u.record == nil {
		return wire.Reply{}, err
	}
	reply := wire.Reply{Held: u.tail.Chain}
	switch {
	case u.record.Summary.State == event.Live:
	case u.key == c.machine.Key:
		reply.Seal = u.tail.Seal
	case u.tail.Seal != "":
		reply.Signer = u.key
	}
	return reply, nil
}

// lacks says which of the runs that the caller remembers as acknowledged have expired, and which are not here.
func (c *call) lacks(ctx context.Context) (reply wire.Reply, err error) {
	for _, id := range c.IDs {
		run := wire.Name{Host: c.machine.Subject, ID: id}
		if err := c.checkOwn(run); err != nil {
			return reply, err
		}
		if expiry := c.ledger.Expired(run); expiry != nil {
			reply.Expired = append(reply.Expired, *expiry)
		} else if !c.ledger.Sealed(run) {
			reply.IDs = append(reply.IDs, id)
		}
	}
	if len(reply.IDs) == 0 || c.Fresh {
		return reply, nil
	}
	if err := c.ledger.CatalogBarrier(ctx); err != nil {
		return wire.Reply{}, err
	}
	c.Fresh = true
	return c.lacks(ctx)
}

// append stores those of the frames that the hub does not hold yet.
func (c *call) append(ctx context.Context) (wire.Reply, error) {
	u, err := c.upload(ctx, c.Run)
	if err != nil {
		return wire.Reply{}, err
	}
	chains, err := c.chains()
	if err != nil {
		return wire.Reply{}, err
	}
	held, before := u.tail.Chain.Frames(), c.Before.Frames()
	switch {
	case held < before:
		return wire.Reply{}, wire.Refuse("it holds %d frames of the run, so frame %d cannot be next; push the run again", held, before+1)
	case held <= c.After.Frames() && chains[held-before] != u.tail.Chain:
		return wire.Reply{}, wire.Refuse("the run's first %d frames differ from those that it holds, and evidence cannot be changed", held)
	case held < c.After.Frames() && u.tail.Seal != "":
		return wire.Reply{}, wire.Refuse("the run is sealed, and nothing can be added to it")
	}
	size := u.tail.Size + ledger.SizeOf(c.Frames[min(held-before, uint64(len(c.Frames))):]...)
	// The run is listed before it has frames, so that none is ever stored out of sight.
	switch {
	case u.record == nil && before == 0:
		err = c.open(ctx, size)
	case held < c.After.Frames():
		err = c.reserve(ctx, c.Run, size)
	}
	if err == nil && held < c.After.Frames() {
		err = c.ledger.Append(ctx, u.tail, c.Frames[held-before:], chains[held-before+1:])
	}
	return wire.Reply{Held: u.tail.Chain}, err
}

// mark stores a mark, if the frames that it speaks of are the last that the hub holds.
func (c *call) mark(ctx context.Context) error {
	u, err := c.upload(ctx, c.Run)
	if err != nil || u.record == nil {
		return err
	}
	if u.tail.Seal != "" || u.tail.Chain != c.After {
		return nil
	}
	if err := c.reserve(ctx, c.Run, u.tail.Size+ledger.SizeOf()); err != nil {
		return err
	}
	return c.ledger.Mark(ctx, u.tail, c.Mark)
}

// reserve lets a run that is listed grow.
func (c *call) reserve(ctx context.Context, run wire.Name, size int64) error {
	return c.ledger.Reserve(ctx, run, size, func(int64) error { return wire.Refuse("it has no run %s; push the run again", run.ID) })
}

// chains returns the chain before each of the request's frames, and after the last.
func (c *call) chains() ([]runfile.Chain, error) {
	chain, chains := c.Before, []runfile.Chain{c.Before}
	for _, data := range c.Frames {
		if err := chain.Add(data); err != nil {
			return nil, wire.Refuse("a frame was altered: %v", err)
		}
		if len(data) > frame.MaxSize {
			return nil, wire.Refuse("frame %d is larger than a frame can be", chain.Frames())
		}
		chains = append(chains, chain)
	}
	if chain != c.After || len(c.Frames) == 0 {
		return nil, wire.Refuse("a frame was altered: frames %d to %d do not match the run's hash chain", c.Before.Frames()+1, c.After.Frames())
	}
	return chains, nil
}

func (c *call) open(ctx context.Context, size int64) error {
	start, err := frame.ReadStart(c.Frames[0])
	if err != nil {
		return wire.Refuse("frame 1 cannot be read: %v", err)
	}
	// A stream that was recovered with damage may have lost its first event.
	summary := wire.Summary{Run: c.Run, State: event.Live}
	if start != nil {
		summary = wire.Summarize(start, event.Live)
	}
	if err := checkStart(start); err != nil {
		return err
	}
	if named := summary.Run; named != c.Run {
		return wire.Refuse("the run's first frame is that of run %.20q on the machine %.60q", named.ID, named.Host)
	}
	return c.ledger.Reserve(ctx, c.Run, size, func(reserved int64) error { return c.ledger.Announce(ctx, summary, c.Token, reserved) })
}

// checkStart bounds what goes into the list of runs, which every node holds in
// memory and every reader is sent. It is more than a command line can be.
func checkStart(start *event.RunStart) error {
	const limit = 6 << 20
	if data, err := wire.Encode(start); err != nil || len(data) > limit {
		return wire.Refuse("the run's command line, case name and labels are larger than %d MiB", limit>>20)
	}
	return nil
}

// finish accepts a seal, if it is the machine's own and is that of the frames held.
func (c *call) finish(ctx context.Context) error {
	seal, err := runfile.ParseSeal(c.Seal)
	if err != nil {
		return wire.Refusal(err.Error())
	}
	summary := summarize(seal)
	u, err := c.upload(ctx, summary.Run)
	if err != nil {
		return err
	}
	if u.record != nil && u.tail.Seal != "" && u.tail.Seal == c.Original { // the old key got as far as its seal
		return c.announceOriginal(ctx, u)
	}
	if err := c.checkSeal(ctx, seal, u); err != nil {
		return err
	}
	if u.tail.Seal == "" {
		list := func(reserved int64) error {
			return c.ledger.Announce(ctx, wire.Summarize(&seal.Start, event.Live), c.Token, reserved)
		}
		if err := c.ledger.Reserve(ctx, summary.Run, u.tail.Size+ledger.SizeOf([]byte(seal.Text)), list); err != nil {
			return err
		}
		if err := c.ledger.Close(ctx, u.tail, seal.Text); err != nil {
			return err
		}
	}
	return c.ledger.Announce(ctx, summary, c.Token, u.tail.Size)
}

func (c *call) announceOriginal(ctx context.Context, u upload) error {
	seal, err := runfile.ParseSeal(u.tail.Seal)
	if err != nil {
		return wire.Refusal(err.Error())
	}
	return c.ledger.Announce(ctx, summarize(seal), u.record.Token, u.tail.Size)
}

func summarize(seal *runfile.Seal) wire.Summary {
	summary := wire.Summarize(&seal.Start, seal.State)
	run := event.Run{Start: seal.Start, End: seal.End}
	if ended := run.FinalRevision(); ended != (event.Revision{}) {
		summary.Ended = &ended
	}
	if end := run.End; end != nil && run.Series() != "" {
		summary.Seam = &event.RunEnd{Time: end.Time, Exit: end.Exit, Next: end.Next, Survivors: end.Survivors}
	}
	return summary
}

func (c *call) checkSeal(ctx context.Context, seal *runfile.Seal, u upload) error {
	if seal.Signer != c.machine.Key {
		return wire.Refuse("the run was sealed by %s, which is not the key that %s is enrolled with", seal.Signer, c.machine.Subject)
	}
	if err := checkStart(&seal.Start); err != nil {
		return err
	}
	if err := u.tail.Chain.Check(seal); err != nil {
		return wire.Refuse("the run was altered: %v", err)
	}
	if u.tail.Seal != "" && u.tail.Seal != seal.Text {
		return wire.Refuse("it holds the run under another seal, and evidence cannot be changed")
	}
	start, err := c.ledger.Start(ctx, wire.Name{Host: seal.Start.Host, ID: seal.Start.ID})
	if err != nil {
		return err
	}
	if start != nil && !reflect.DeepEqual(*start, seal.Start) {
		return wire.Refuse("the run was altered: its seal and its first frame describe it differently")
	}
	return nil
}
