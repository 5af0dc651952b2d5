package service

import (
	"context"
	"reflect"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
)

// An upload is what the hub holds of one of the caller's own runs.
type upload struct {
	record *wire.Record // nil until the first frame has arrived
	tail   *ledger.Tail
}

func (c *call) upload(ctx context.Context, run wire.Name) (u upload, err error) {
	if err := checkName(run); err != nil {
		return u, err
	}
	if run.Host != c.machine.Subject || c.machine.Admin {
		return u, wire.Refuse("the run was recorded on %q, and these credentials are for the machine %q", run.Host, c.machine.Subject)
	}
	if u.record, err = c.ledger.Record(ctx, run); err != nil {
		return u, err
	}
	if u.record != nil && u.record.Token != c.Token {
		if first, err := c.enrolments.Parse(u.record.Token); err != nil || first.Key != c.machine.Key {
			return u, wire.Refuse("it holds a run with this id that was sent with another key")
		}
	}
	u.tail, err = c.ledger.Tail(ctx, run)
	return u, err
}

func (c *call) status(ctx context.Context) (wire.Reply, error) {
	u, err := c.upload(ctx, c.Run)
	if err != nil || u.record == nil {
		return wire.Reply{}, err
	}
	return wire.Reply{Held: u.tail.Chain, Seal: u.record.Seal}, nil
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
	// The run is listed before it has frames, so that none is ever stored out of sight.
	if u.record == nil && before == 0 {
		err = c.open(ctx)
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
	return c.ledger.Mark(ctx, u.tail, c.Mark)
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

func (c *call) open(ctx context.Context) error {
	start, err := frame.ReadStart(c.Frames[0])
	if err != nil {
		return wire.Refuse("frame 1 cannot be read: %v", err)
	}
	// A stream that was recovered with damage may have lost its first event.
	record := wire.Record{Token: c.Token, Start: start, Summary: wire.Summary{Run: c.Run, State: event.Live}}
	if start != nil {
		record.Summary = wire.Summarize(start, event.Live)
	}
	if err := checkStart(record.Start); err != nil {
		return err
	}
	if named := record.Summary.Run; named != c.Run {
		return wire.Refuse("the run's first frame is that of run %.20q on the machine %.60q", named.ID, named.Host)
	}
	return c.ledger.Announce(ctx, record)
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
	summary := wire.Summarize(&seal.Start, seal.State)
	run := event.Run{Start: seal.Start, End: seal.End}
	if ended := run.FinalRevision(); ended != (event.Revision{}) {
		summary.Ended = &ended
	}
	if end := run.End; end != nil && run.Series() != "" {
		summary.Seam = &event.RunEnd{Time: end.Time, Exit: end.Exit, Next: end.Next, Survivors: end.Survivors}
	}
	u, err := c.upload(ctx, summary.Run)
	if err != nil {
		return err
	}
	if err := c.checkSeal(seal, u); err != nil {
		return err
	}
	if u.tail.Seal == "" {
		if err := c.ledger.Close(ctx, u.tail, seal.Text); err != nil {
			return err
		}
	}
	return c.ledger.Announce(ctx, wire.Record{Summary: summary, Token: c.Token, Seal: seal.Text})
}

func (c *call) checkSeal(seal *runfile.Seal, u upload) error {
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
	if u.record != nil && u.record.Start != nil && !reflect.DeepEqual(*u.record.Start, seal.Start) {
		return wire.Refuse("the run was altered: its seal and its first frame describe it differently")
	}
	return nil
}
