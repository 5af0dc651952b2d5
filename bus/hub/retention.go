package hub

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/wire"
)

type (
	// A Retention is the operator's word on what a hub keeps.
	Retention = wire.Retention
	// A Hold keeps runs from expiring.
	Hold = wire.Hold
	// Usage is what a hub holds of one machine.
	Usage = wire.Usage
	// An Expiry is the record of a run that was deleted under the Retention.
	Expiry = wire.Expiry
	// An ExpiryFilter chooses among those.
	ExpiryFilter = wire.ExpiryFilter
)

// Retain returns a hub's retention, and what each machine has there. If change is not nil, it first
// changes the retention for all nodes. The hub is at addresses, or else serves this folder.
func (f *Folder) Retain(ctx context.Context, addresses []string, change func(*Retention) error) (*Retention, []Usage, error) {
	client, err := f.dialAsOperator(ctx, addresses)
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	reply, err := client.call(ctx, wire.Request{Verb: wire.Retain, Fresh: true})
	if err != nil || change == nil {
		return reply.Retention, reply.Usage, err
	}
	if err := change(reply.Retention); err != nil {
		return nil, nil, err
	}
	reply, err = client.call(ctx, wire.Request{Verb: wire.Retain, Retention: reply.Retention, Cursor: reply.Cursor})
	return reply.Retention, reply.Usage, err
}

// Expiries returns the record of all the runs that have expired, in that order.
func (f *Folder) Expiries(ctx context.Context, addresses []string) (all []Expiry, err error) {
	client, err := f.dialAsOperator(ctx, addresses)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for reply := (wire.Reply{More: true}); reply.More && err == nil; {
		reply, err = client.call(ctx, wire.Request{Verb: wire.Expiries, Cursor: reply.Cursor, Fresh: reply.Cursor == 0})
		all = append(all, reply.Expired...)
	}
	return all, err
}

// Expiries counts the expired runs that fit a filter, and returns the first of them.
func (c *Client) Expiries(ctx context.Context, filter ExpiryFilter) (count int, first []Expiry, err error) {
	reply, err := c.call(ctx, wire.Request{Verb: wire.Expiries, Expiries: filter})
	if IsUnknownRequest(err) {
		err = nil
	}
	return int(reply.Count), reply.Expired, err
}

// IsUnknownRequest reports whether a request was refused by a hub of a release that does not have it.
func IsUnknownRequest(err error) bool {
	return errors.Is(err, ErrRefused) && strings.Contains(err.Error(), "it knows no request")
}

// ExpiredThrough returns how many of the oldest segments of a series that was listed have expired.
func (c *Client) ExpiredThrough(series, host string) int {
	return c.expiredThrough[wire.Name{Host: host, ID: series}]
}

// awaitsHolds reports whether a node has started too lately to sweep. It may serve a backup, which lacks the
// holds that came later. An operator who changes a limit ends the wait.
func awaitsHolds(atStart, now Retention, uptime time.Duration) bool {
	atStart.Holds, now.Holds = nil, nil
	return uptime < min(time.Hour, cmp.Or(now.MaxAge, now.MinAge)/10) && reflect.DeepEqual(atStart, now)
}

// sweepOften applies the retention until ctx ends: when it changes, and then every minute or tenth of the greatest age.
func (m *monitor) sweepOften(ctx context.Context, l *ledger.Ledger, log func(string, ...any)) {
	var swept time.Time
	atStart, _ := l.Retention()
	started := time.Now()
	for applied := uint64(0); sleep(ctx, 100*time.Millisecond) == nil; {
		retention, version := l.Retention()
		if awaitsHolds(atStart, retention, time.Since(started)) {
			continue
		}
		pause := min(time.Minute, cmp.Or(retention.MaxAge/10, time.Minute))
		if version == applied && time.Since(swept) < pause {
			continue
		}
		err := l.Sweep(ctx)
		if swept, applied = time.Now(), version; err != nil && ctx.Err() == nil {
			m.failedSweeps.Add(1)
			log("cannot apply the retention: %v", err)
		}
	}
}
