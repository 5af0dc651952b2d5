package ledger

import (
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
)

// An index is the catalog in memory. It is rebuilt at every start.
type index struct {
	// catchingUp is a lock. It is a channel so that waiting can time out.
	catchingUp chan struct{}

	mu   sync.RWMutex
	read uint64
	// runs has nil in the place of one that expired, so that cursors hold.
	runs    []*listed
	places  map[wire.Name]int
	usage   map[string]wire.Usage
	revoked map[string][]wire.Revocation

	retention wire.Retention
	// retentionAt is the entry that set it, and lastOfRetention the last one on its subject.
	retentionAt, lastOfRetention uint64
	expiries                     []wire.Expiry
	expired                      map[wire.Name]int
	// expiredThrough has, for a series, the number of the last segment that expired.
	expiredThrough map[wire.Name]int

	// lost counts the entries that are gone or unreadable, and lostAt is where the last was found.
	lost, lostAt uint64
	// unreadable holds the runs with an entry that cannot be read. A long entry's pieces expire with its run.
	unreadable map[wire.Name]bool
	// unlisted holds the runs that have frames and no entry. A run is
	// listed before it has frames, so these have been lost, even from the very end
	// of the catalog, where no missing number shows it.
	unlisted map[wire.Name]bool
}

type listed struct {
	summary wire.Summary
	// record is the sequence number of its latest record, and arrived the time of that.
	record  uint64
	arrived time.Time
	// size is that of its messages. It is zero until a run in the first format has been measured.
	size int64
}

// bytes is what a run counts for.
func (r *listed) bytes() int64 {
	const tokensAndHeaders = 2 << 10
	return r.size + tokensAndHeaders + 2*int64(summarySize(&r.summary))
}

func seriesOf(s *wire.Summary) wire.Name {
	series, _ := s.Place()
	return series
}

func (x *index) init() {
	x.catchingUp, x.retention = make(chan struct{}, 1), wire.Retention{MinAge: wire.DefaultMinAge}
	x.places, x.expired, x.expiredThrough = map[wire.Name]int{}, map[wire.Name]int{}, map[wire.Name]int{}
	x.usage, x.revoked = map[string]wire.Usage{}, map[string][]wire.Revocation{}
	x.unreadable, x.unlisted = map[wire.Name]bool{}, map[wire.Name]bool{}
}

func (x *index) find(name wire.Name) (listed, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if i, ok := x.places[name]; ok {
		return *x.runs[i], true
	}
	return listed{}, false
}

func (x *index) lostEntries() uint64 {
	return max(x.lost+uint64(len(x.unreadable)), uint64(len(x.unlisted)))
}

func (x *index) apply(e entry, message *jetstream.RawStreamMsg) {
	x.mu.Lock()
	defer x.mu.Unlock()
	seq := message.Sequence
	// No entry is ever deleted, so a missing number is a message that JetStream dropped as damaged.
	if missing := seq - x.read - 1; missing > 0 {
		x.lost, x.lostAt = x.lost+missing, seq-1
	}
	if x.read = seq; message.Subject == retentionSubject {
		x.lastOfRetention = seq
	}
	switch {
	case e.Barrier:
	case e.Revocation != nil:
		x.revoked[e.Revocation.Machine] = append(x.revoked[e.Revocation.Machine], *e.Revocation)
	case e.Record != nil:
		x.list(&listed{e.Record.Summary, seq, message.Time, e.Size})
	case e.Grown != nil:
		x.grow(*e.Grown, e.Size)
	case e.Retention != nil:
		x.retention, x.retentionAt = *e.Retention, seq
	case e.Expired != nil:
		for _, expiry := range e.Expired {
			x.expire(expiry)
		}
	case strings.HasPrefix(message.Subject, openPrefix):
		x.unreadable[nameIn(message.Subject, openPrefix)] = true
	case strings.HasPrefix(message.Subject, sealPrefix):
		x.unreadable[nameIn(message.Subject, sealPrefix)] = true
	default:
		x.lost, x.lostAt = x.lost+1, seq
	}
}

func (x *index) list(run *listed) {
	name := run.summary.Run
	if _, expired := x.expired[name]; expired {
		return
	}
	delete(x.unlisted, name)
	if _, ok := x.places[name]; !ok {
		x.places[name], x.runs = len(x.runs), append(x.runs, nil)
		x.replace(name, run)
	} else if run.summary.State != event.Live {
		x.replace(name, run)
	}
}

func (x *index) grow(name wire.Name, size int64) {
	i, ok := x.places[name]
	if !ok {
		return
	}
	if run := *x.runs[i]; run.summary.State == event.Live || run.size == 0 {
		run.size = max(run.size, size)
		x.replace(name, &run)
	}
}

// replace puts a run, or nil, in a name's place, and keeps count. A listed is never changed, so it can be read without the lock.
func (x *index) replace(name wire.Name, run *listed) {
	i, usage := x.places[name], x.usage[name.Host]
	if old := x.runs[i]; old != nil {
		usage.Runs, usage.Bytes = usage.Runs-1, usage.Bytes-old.bytes()
	}
	if run != nil {
		usage.Runs, usage.Bytes = usage.Runs+1, usage.Bytes+run.bytes()
	}
	x.runs[i], x.usage[name.Host] = run, usage
}

func (x *index) expire(e wire.Expiry) {
	name := wire.Name{Host: e.Machine, ID: e.Run}
	if _, again := x.expired[name]; again {
		return
	}
	if i, ok := x.places[name]; ok {
		if series, number := x.runs[i].summary.Place(); number > 0 {
			x.expiredThrough[series] = max(x.expiredThrough[series], number)
		}
		x.replace(name, nil)
	}
	delete(x.places, name)
	delete(x.unreadable, name)
	delete(x.unlisted, name)
	usage := x.usage[name.Host]
	usage.Expired++
	x.usage[name.Host], x.expired[name], x.expiries = usage, len(x.expiries), append(x.expiries, e)
}
