package service

import (
	"context"

	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
)

func (c *call) read(ctx context.Context) (wire.Reply, error) {
	switch mayRead := c.machine.Read || c.machine.Admin && c.Verb == wire.Expiries; {
	case !mayRead:
		return wire.Reply{}, wire.Refuse("%s may add runs but not read them; enroll it with --read", c.machine.Subject)
	case c.Verb == wire.List:
		return c.ledger.List(c.Prefix, c.Cursor), nil
	case c.Verb == wire.Search:
		return (*c.search)(ctx, c.Question, c.Cursor)
	case c.Verb == wire.Expiries:
		return c.ledger.Expiries(c.Expiries, c.Cursor), nil
	}
	if err := checkName(c.Run); err != nil {
		return wire.Reply{}, err
	}
	if expiry := c.ledger.Expired(c.Run); expiry != nil {
		return wire.Reply{}, wire.Refusal(expiry.String())
	}
	// The catalog is asked first: if it has the run as sealed, all the frames are there by now.
	sealed := c.ledger.Sealed(c.Run)
	reply, err := c.ledger.Read(ctx, c.Run, c.Cursor)
	if err != nil {
		return reply, err
	}
	lacksEnd := sealed && !reply.More && reply.Seal == ""
	// Frames that came before the damage are still handed over, and the next request is refused.
	if lacksEnd && reply.Cursor == c.Cursor {
		return reply, wire.Refuse("its storage has lost the end of run %s", c.Run.ID)
	} else if lacksEnd {
		reply.More = true
	}
	if c.Cursor > 0 {
		return reply, nil
	}
	if reply.Record, err = c.record(ctx); err == nil && len(reply.Frames) > 0 && reply.Seal == "" {
		reply.Record.Start, _ = frame.ReadStart(reply.Frames[0]) // without it the reader has the summary
	}
	return reply, err
}

func (c *call) record(ctx context.Context) (*wire.Record, error) {
	record, err := c.ledger.Record(ctx, c.Run)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, wire.Refuse("it has no run %s of %s", c.Run.ID, c.Run.Host)
	}
	if machine, err := c.enrolments.Parse(record.Token); err == nil {
		record.Revoked = c.ledger.Revoked(machine)
	}
	return record, nil
}

// checkName keeps wildcards out of the subjects that a name becomes part of.
func checkName(run wire.Name) error {
	if err := wire.CheckMachine(run.Host); err != nil {
		return wire.Refusal(err.Error())
	}
	if !runfile.ValidID(run.ID) {
		return wire.Refuse("%.20q is not a run id", run.ID)
	}
	return nil
}
