package ledger

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// expiriesAtOnce keeps an entry of them, and a reply, small.
const expiriesAtOnce = 1000

// Retention returns what is in force, and a version of it for SetRetention. The caller must not change it.
func (l *Ledger) Retention() (wire.Retention, uint64) {
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	return l.index.retention, l.index.retentionAt
}

// Usage says what each machine has on the hub, by name.
func (l *Ledger) Usage() (all []wire.Usage) {
	x := &l.index
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, machine := range slices.Sorted(maps.Keys(x.usage)) {
		u := x.usage[machine]
		u.Machine, u.Quota = machine, x.retention.QuotaOf(machine)
		all = append(all, u)
	}
	return all
}

// Lost counts the entries that have gone from the catalog.
func (l *Ledger) Lost() uint64 {
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	return l.index.lostEntries()
}

// Expired returns the record of a run's expiry, or nil.
func (l *Ledger) Expired(run wire.Name) *wire.Expiry {
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	if i, ok := l.index.expired[run]; ok {
		return new(l.index.expiries[i])
	}
	return nil
}

// Expiries counts the expired runs that fit a filter, and returns some of them from a cursor.
func (l *Ledger) Expiries(f wire.ExpiryFilter, cursor uint64) (reply wire.Reply) {
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	for _, e := range l.index.expiries {
		onHost := f.Host == "" || strings.EqualFold(f.Host, e.Machine)
		inTime := e.Began >= f.Since && (f.Until == 0 || e.Began <= f.Until)
		if !onHost || !inTime || !strings.HasPrefix(e.Run, f.Prefix) {
			continue
		}
		if reply.Count++; reply.Count > cursor && len(reply.Expired) < expiriesAtOnce {
			reply.Expired = append(reply.Expired, e)
		}
	}
	reply.Cursor = cursor + uint64(len(reply.Expired))
	reply.More = reply.Cursor < reply.Count
	return reply
}

// A view is the index at one moment. A write that rests on it fails if a hold, a limit or an expiry has come since.
type view struct {
	retention     wire.Retention
	version, last uint64
	// inDoubt means that an entry was lost after the retention was set. It may have been a hold.
	inDoubt bool
	runs    []*listed
}

func (l *Ledger) view() view {
	x := &l.index
	x.mu.RLock()
	defer x.mu.RUnlock()
	runs := slices.DeleteFunc(slices.Clone(x.runs), func(run *listed) bool { return run == nil })
	return view{x.retention, x.retentionAt, x.lastOfRetention, x.lostAt > x.retentionAt, runs}
}

// SetRetention replaces the given version.
func (l *Ledger) SetRetention(ctx context.Context, r wire.Retention, version uint64) error {
	v := l.view()
	if err := r.Check(); err != nil {
		return wire.Refusal(err.Error())
	}
	if v.version != version {
		if reflect.DeepEqual(r, v.retention) { // the request is being repeated
			return nil
		}
		return wire.Refuse("someone else has just changed the retention; repeat the command")
	}
	for _, hold := range r.Holds {
		isNew := !slices.Contains(v.retention.Holds, hold)
		if isNew && !slices.ContainsFunc(v.runs, func(run *listed) bool { return hold.Covers(&run.summary) }) {
			return wire.Refuse("it has no such run to hold; give a whole id, or the name of a machine that has runs here")
		}
	}
	_, err := l.putAuthentic(ctx, entry{Retention: &r}, v.last)
	return cmp.Or(err, l.CatchUp(ctx))
}

func (l *Ledger) putAuthentic(ctx context.Context, e entry, after uint64) (uint64, error) {
	body, err := wire.Encode(e)
	if err != nil || len(body) > pieceSize {
		return 0, cmp.Or(err, wire.Refuse("there are too many holds and quotas; hold a machine in place of its runs"))
	}
	return l.put(ctx, wire.Name{}, retentionSubject, nats.Header{macHeader: {l.mac(body)}}, body, after)
}
