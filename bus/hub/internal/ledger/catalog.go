package ledger

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/guard/token"
)

const (
	openPrefix       = "acrec.catalog.open"
	sealPrefix       = "acrec.catalog.seal"
	retentionSubject = "acrec.catalog.retention"
	macHeader        = "Acrec-MAC"
)

// An entry is the body of one message of the catalog.
type entry struct {
	Record     *wire.Record     `cbor:"1,keyasint,omitempty"`
	Revocation *wire.Revocation `cbor:"2,keyasint,omitempty"`
	// Size is that of the run in Record or Grown. While the run is live, it is the size that it may reach.
	Size  int64      `cbor:"3,keyasint,omitempty"`
	Grown *wire.Name `cbor:"4,keyasint,omitempty"`
	// Retention and Expired count only with a node's MAC.
	Retention *wire.Retention `cbor:"5,keyasint,omitempty"`
	Expired   []wire.Expiry   `cbor:"6,keyasint,omitempty"`
	Barrier   bool            `cbor:"7,keyasint,omitempty"`
}

// CatchUp reads what has been added to the catalog, by this node or another.
// The methods that take no context answer as of the last call.
func (l *Ledger) CatchUp(ctx context.Context) error {
	x := &l.index
	select {
	case x.catchingUp <- struct{}{}:
		defer func() { <-x.catchingUp }()
	case <-time.After(StepTimeout):
		return context.DeadlineExceeded
	}
	for {
		message, err := next(ctx, l.catalog, "acrec.catalog.>", x.read)
		if message == nil {
			return err
		}
		var e entry
		if err := l.decode(ctx, message, &e); err != nil && !errors.Is(err, wire.ErrRefused) {
			return err
		}
		if !l.isAuthentic(message) {
			e.Retention, e.Expired = nil, nil
		}
		x.apply(e, message)
	}
}

// mac keeps whoever controls only the storage from ordering a deletion, or passing one off as an expiry.
func (l *Ledger) mac(body []byte) string {
	h := hmac.New(sha256.New, l.secret)
	h.Write(body)
	return hex.EncodeToString(h.Sum(nil))
}

func (l *Ledger) isAuthentic(message *jetstream.RawStreamMsg) bool {
	return message.Subject == retentionSubject && hmac.Equal([]byte(message.Header.Get(macHeader)), []byte(l.mac(message.Data)))
}

// Announce lists a run as begun or, once its summary is no longer live, as whole. The
// catalog is kept for good, so the run's command line and seal stay out of it.
func (l *Ledger) Announce(ctx context.Context, summary wire.Summary, token string, size int64) error {
	prefix := sealPrefix
	if summary.State == event.Live {
		prefix = openPrefix
	}
	return l.putEntry(ctx, summary.Run, subjectOf(prefix, summary.Run), entry{Record: &wire.Record{Summary: summary, Token: token}, Size: size})
}

// Revoke stores a revocation.
func (l *Ledger) Revoke(ctx context.Context, r wire.Revocation) error {
	name := wire.Name{Host: r.Machine, ID: strconv.FormatInt(int64(r.Until), 10)}
	return l.putEntry(ctx, name, subjectOf("acrec.catalog.revoke", name), entry{Revocation: &r})
}

// putEntry stores a subject's only entry, unless it has one.
func (l *Ledger) putEntry(ctx context.Context, run wire.Name, subject string, e entry) error {
	body, err := wire.Encode(e)
	if err != nil {
		return err
	}
	return l.putOnce(ctx, l.catalog, run, subject, body)
}

// Revoked reports whether a token has been revoked.
func (l *Ledger) Revoked(e *wire.Enrolment) bool {
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	for _, r := range l.index.revoked[e.Subject] {
		if r.Covers(e) {
			return true
		}
	}
	return false
}

// KeyRevoked reports whether one of a machine's keys was revoked by name.
func (l *Ledger) KeyRevoked(machine string, key token.PublicKey) bool {
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	return slices.ContainsFunc(l.index.revoked[machine], func(r wire.Revocation) bool { return r.Key == key })
}

// List returns some of the runs whose ids start with prefix, from a cursor that an earlier List gave or from 0.
func (l *Ledger) List(prefix string, cursor uint64) wire.Reply {
	x := &l.index
	x.mu.RLock()
	defer x.mu.RUnlock()
	reply, total := wire.Reply{Cursor: cursor, Lost: x.lostEntries()}, uint64(len(x.runs))
	for size := 0; reply.Cursor < total && size < wire.BatchSize; reply.Cursor++ {
		if run := x.runs[reply.Cursor]; run != nil && strings.HasPrefix(run.summary.Run.ID, prefix) {
			s := run.summary
			s.ExpiredThrough = x.expiredThrough[seriesOf(&s)]
			reply.Summaries = append(reply.Summaries, s)
			size += summarySize(&s)
		}
	}
	reply.More = reply.Cursor < total
	return reply
}

func summarySize(s *wire.Summary) int {
	const fixedSize = 256 // the id, times and revisions
	size := fixedSize + len(s.Run.Host) + len(s.Case)
	for key, value := range s.Labels {
		size += len(key) + len(value) + 8
	}
	for _, planned := range s.Planned {
		size += len(planned.Case) + len(planned.File) + 32
		for _, fix := range planned.Fixes {
			size += len(fix) + 8
		}
	}
	return size
}

// Sealed reports whether a run is listed as whole.
func (l *Ledger) Sealed(name wire.Name) bool {
	run, ok := l.index.find(name)
	return ok && run.summary.State != event.Live
}

// Record returns a run's latest record, or nil.
func (l *Ledger) Record(ctx context.Context, name wire.Name) (*wire.Record, error) {
	run, ok := l.index.find(name)
	if !ok {
		return nil, nil
	}
	message, err := l.catalog.GetMsg(ctx, run.record)
	if err != nil {
		return nil, err
	}
	var e entry
	err = l.decode(ctx, message, &e)
	return e.Record, err
}
