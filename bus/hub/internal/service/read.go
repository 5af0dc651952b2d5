package service

import (
	"context"

	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/bus/internal/runfile"
)

func (c *call) read(ctx context.Context) (wire.Reply, error) {
	switch {
	case !c.machine.Read:
		return wire.Reply{}, wire.Refuse("%s may add runs but not read them; enroll it with --read", c.machine.Subject)
	case c.Verb == wire.List:
		return c.ledger.List(c.Prefix, c.Cursor), nil
	}
	if err := checkName(c.Run); err != nil {
		return wire.Reply{}, err
	}
	if c.Cursor > 0 {
		return c.ledger.Read(ctx, c.Run, c.Cursor)
	}
	// The record is read first: if it has a seal, all the frames are there by now.
	record, err := c.record(ctx)
	if err != nil {
		return wire.Reply{}, err
	}
	reply, err := c.ledger.Read(ctx, c.Run, 0)
	reply.Record = record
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
