package ledger

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// ErrNoRoom matches the refusal of a machine that has taken its quota or its share.
var ErrNoRoom = errors.New("no room")

type noRoom struct{ error }

func (n noRoom) Unwrap() []error { return []error{n.error, ErrNoRoom} }

// Reserve lets a run grow to a size, or refuses. It sets more aside than is asked for, so that few writes
// need an entry in the catalog, by which all nodes count. If the run is not listed, list must do that.
func (l *Ledger) Reserve(ctx context.Context, name wire.Name, size int64, list func(reserved int64) error) error {
	if run, ok := l.index.find(name); ok && size <= run.size {
		return nil
	}
	reserved := size + size/4 + 64<<10
	if r, _ := l.Retention(); r.MaxSize > 0 || r.QuotaOf(name.Host) > 0 {
		lock, _ := l.reserving.LoadOrStore(name.Host, new(sync.Mutex))
		lock.(*sync.Mutex).Lock()
		defer lock.(*sync.Mutex).Unlock()
		spare, err := l.makeRoom(ctx, name, size)
		if err != nil {
			return err
		}
		reserved = min(reserved, size+spare/2)
	}
	if _, ok := l.index.find(name); !ok {
		return list(reserved)
	}
	return l.noteSize(ctx, name, reserved)
}

func (l *Ledger) noteSize(ctx context.Context, name wire.Name, size int64) error {
	return l.putEntry(ctx, name, fmt.Sprintf("%s.%d", subjectOf("acrec.catalog.size", name), size), entry{Grown: &name, Size: size})
}

// makeRoom returns what the machine has to spare once a run has reached a size.
func (l *Ledger) makeRoom(ctx context.Context, name wire.Name, size int64) (spare int64, err error) {
	if err := l.CatchUp(ctx); err != nil {
		return 0, err
	}
	more := (&listed{size: size}).bytes()
	if run, ok := l.index.find(name); ok {
		more = size - run.size
	}
	ofQuota, ofShare := l.room(name.Host)
	if ofQuota < more {
		return 0, noRoom{wire.Refuse("%s has used up its quota; the hub's operator can raise it with `acrec hub retain`", name.Host)}
	}
	if ofShare < more {
		l.sweeping.Lock()
		v := l.view()
		err = l.expire(ctx, v, v.plan(nil, wire.Usage{Machine: name.Host, Bytes: more}))
		l.sweeping.Unlock()
		if err != nil && !errors.Is(err, ErrInDoubt) {
			return 0, err
		}
		ofQuota, ofShare = l.room(name.Host)
	}
	if ofShare < more {
		return 0, noRoom{wire.Refuse("it is full, and %s has no run that may expire yet; the hub's operator can make room with `acrec hub retain`", name.Host)}
	}
	return min(ofQuota, ofShare) - more, nil
}

// room returns what a machine has left of its quota, and of its share of the hub's size.
func (l *Ledger) room(machine string) (ofQuota, ofShare int64) {
	r, _ := l.Retention()
	usage := l.Usage()
	var used int64
	for _, u := range usage {
		if u.Machine == machine {
			used = u.Bytes
		}
	}
	ofQuota, ofShare = math.MaxInt64, math.MaxInt64
	if quota := r.QuotaOf(machine); quota > 0 {
		ofQuota = quota - used
	}
	if r.MaxSize > 0 {
		ofShare = share(r.MaxSize, machine, usage) - used
	}
	return ofQuota, ofShare
}
