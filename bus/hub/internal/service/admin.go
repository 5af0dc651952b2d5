package service

import (
	"context"

	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// administer answers the requests that only the hub's operator may make.
func (c *call) administer(ctx context.Context) (wire.Reply, error) {
	if !c.machine.Admin {
		return wire.Reply{}, wire.Refuse("only the holder of the hub's key can revoke a machine, or say what is kept")
	}
	if c.Verb == wire.Revoke {
		if err := wire.CheckMachine(c.Revocation.Machine); err != nil {
			return wire.Reply{}, wire.Refusal(err.Error())
		}
		return wire.Reply{}, c.ledger.Revoke(ctx, c.Revocation)
	}
	if c.Retention != nil {
		if err := c.ledger.SetRetention(ctx, *c.Retention, c.Cursor); err != nil {
			return wire.Reply{}, err
		}
	}
	retention, version := c.ledger.Retention()
	return wire.Reply{Retention: &retention, Cursor: version, Usage: c.ledger.Usage()}, nil
}
