package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// ErrInDoubt is why nothing expires on a hub whose catalog is damaged.
var ErrInDoubt = errors.New("an entry of the catalog was lost, and may have been a hold; check the holds, and set a limit again with `acrec hub retain`")

// Sweep deletes the runs that the retention no longer keeps. Any number of nodes can do so at once.
func (l *Ledger) Sweep(ctx context.Context) error {
	l.sweeping.Lock()
	defer l.sweeping.Unlock()
	if err := l.CatchUp(ctx); err != nil {
		return err
	}
	if _, version := l.Retention(); version == 0 {
		return nil
	}
	if err := l.measureOld(ctx); err != nil {
		return err
	}
	v := l.view()
	abandoned, err := l.abandoned(ctx, v)
	if err == nil {
		err = l.expire(ctx, v, v.plan(abandoned, wire.Usage{}))
	}
	if errors.Is(err, errConflict) { // another node was first
		return nil
	}
	if err != nil {
		return err
	}
	return l.dropOld(ctx)
}

// plan chooses what expires, as if one machine had some more bytes.
func (v view) plan(abandoned map[wire.Name]bool, more wire.Usage) (expiries []wire.Expiry) {
	runs, bytes := map[string][]*listed{}, map[string]int64{more.Machine: more.Bytes}
	var total int64
	for _, run := range v.runs {
		machine := run.summary.Run.Host
		runs[machine], bytes[machine], total = append(runs[machine], run), bytes[machine]+run.bytes(), total+run.bytes()
	}
	var usage []wire.Usage
	for machine, n := range bytes {
		usage = append(usage, wire.Usage{Machine: machine, Bytes: n})
	}
	isOver := v.retention.MaxSize > 0 && total+more.Bytes > v.retention.MaxSize
	for _, u := range usage {
		var excess int64
		if isOver {
			excess = u.Bytes - share(v.retention.MaxSize, u.Machine, usage)
		}
		expiries = append(expiries, plan(&v.retention, runs[u.Machine], abandoned, excess, time.Now())...)
	}
	return expiries
}

// abandoned returns the live runs to which nothing has been added for the greatest age.
func (l *Ledger) abandoned(ctx context.Context, v view) (map[wire.Name]bool, error) {
	found := map[wire.Name]bool{}
	isOld := func(t time.Time) bool { return v.retention.MaxAge > 0 && time.Since(t) >= v.retention.MaxAge }
	for _, run := range v.runs {
		if run.summary.State != event.Live || !isOld(run.arrived) {
			continue
		}
		stream, subject := l.home(run.summary.Run)
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, err
		}
		found[run.summary.Run] = last == nil || isOld(last.Time)
	}
	return found, nil
}

// expire puts runs on record before it deletes them, so that a crash leaves none unaccounted for. The caller holds sweeping.
func (l *Ledger) expire(ctx context.Context, v view, expiries []wire.Expiry) (err error) {
	if v.inDoubt && len(expiries) > 0 {
		return ErrInDoubt
	}
	for some := range slices.Chunk(expiries, expiriesAtOnce) {
		// A write that timed out may still have been made, so purge asks the catalog.
		for _, e := range some {
			l.unpurged[wire.Name{Host: e.Machine, ID: e.Run}] = true
		}
		if v.last, err = l.putAuthentic(ctx, entry{Expired: some}, v.last); err != nil {
			break
		}
	}
	if len(l.unpurged) == 0 {
		return err
	}
	return errors.Join(err, l.CatchUp(ctx), l.purge(ctx))
}

func (l *Ledger) purge(ctx context.Context) error {
	for run := range l.unpurged {
		if l.Expired(run) == nil {
			continue
		}
		if err := l.runs.Purge(ctx, jetstream.WithPurgeSubject(subjectOf(runsPrefix, run)+".>")); err != nil {
			return err
		}
		delete(l.unpurged, run)
	}
	return nil
}
