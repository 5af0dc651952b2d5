// Package service answers machines' requests. It stands between them and the
// ledger, and decides what each may add and read. It keeps no state of its own,
// so any node can go on where another stopped.
package service

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/acrec/acrec/bus/hub/internal/ledger"
	"github.com/acrec/acrec/bus/hub/internal/wire"
	"github.com/acrec/acrec/guard/token"
)

const (
	// requestTimeout bounds a whole request, which for a huge frame takes many steps.
	requestTimeout = time.Minute
	// maxInFlight bounds one token's requests, so that no machine crowds out the rest.
	maxInFlight = 64
)

// A Service serves the machines that are connected to one node.
type Service struct {
	Counts Counts

	log          func(format string, args ...any)
	writeFailure func() error
	ledger       atomic.Pointer[ledger.Ledger]
	search       atomic.Pointer[Search]

	// full is set from a write that found no space until a run is next stored.
	full atomic.Bool

	enrolments wire.Enrolments

	mu       sync.Mutex
	inFlight map[string]int
}

// Start answers requests on conn. Until it is given a ledger, it tells machines to wait.
// When the ledger fails, writeFailure may know why.
func Start(conn *nats.Conn, hub token.PublicKey, writeFailure func() error, log func(format string, args ...any)) (*Service, error) {
	s := &Service{enrolments: wire.Enrolments{Hub: hub}, writeFailure: writeFailure, log: log, inFlight: map[string]int{}}
	sub, err := conn.Subscribe(wire.Subject(conn.ConnectedServerId(), "*"), s.receive)
	if err != nil {
		return nil, err
	}
	return s, errors.Join(sub.SetPendingLimits(-1, 1<<30), conn.Flush())
}

// Use gives the service its ledger.
func (s *Service) Use(l *ledger.Ledger) { s.ledger.Store(l) }

// A Search answers a request of that name.
type Search func(ctx context.Context, question []byte, cursor uint64) (wire.Reply, error)

// UseSearch lets the service answer searches. Call it before Use.
func (s *Service) UseSearch(search Search) { s.search.Store(&search) }

// Ledger returns it, or nil.
func (s *Service) Ledger() *ledger.Ledger { return s.ledger.Load() }

// Full reports whether a write has found no space since a run was last stored.
func (s *Service) Full() bool { return s.full.Load() }

func (s *Service) receive(message *nats.Msg) {
	tokenID := message.Subject[strings.LastIndexByte(message.Subject, '.')+1:]
	// The sender chooses the reply subject, and NATS does not check it. To answer
	// anywhere else would let one machine speak as, or to, another.
	if !strings.HasPrefix(message.Reply, wire.Inbox(tokenID)+".") {
		return
	}
	if !s.count(tokenID, +1) {
		s.count(tokenID, -1)
		s.respond(message, wire.Reply{Unavailable: "it has too many requests from this machine at once"})
		return
	}
	go func() {
		defer s.count(tokenID, -1)
		s.respond(message, s.answer(tokenID, message.Data))
	}()
}

func (s *Service) count(tokenID string, change int) (withinLimit bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight[tokenID] += change; s.inFlight[tokenID] == 0 {
		delete(s.inFlight, tokenID)
	}
	return s.inFlight[tokenID] <= maxInFlight
}

func (s *Service) respond(message *nats.Msg, reply wire.Reply) {
	switch s.Counts.Bytes.Add(int64(len(message.Data))); {
	case reply.Refused != "":
		s.Counts.Refused.Add(1)
	case reply.Unavailable != "":
		s.Counts.Unavailable.Add(1)
	default:
		s.Counts.Answered.Add(1)
	}
	if data, err := wire.Encode(reply); err == nil {
		_ = message.Respond(data) // a machine that hears nothing asks again
	}
}

// A call is one request from a machine whose token is valid.
type call struct {
	wire.Request
	machine *wire.Enrolment
	ledger  *ledger.Ledger
	search  *Search

	enrolments *wire.Enrolments
}

func (s *Service) answer(tokenID string, data []byte) wire.Reply {
	// A deadline on the context would take the place of the ledger's own for each step.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(requestTimeout, cancel).Stop()
	c := call{ledger: s.ledger.Load(), search: s.search.Load(), enrolments: &s.enrolments}
	var reply wire.Reply
	err := s.authorize(ctx, &c, tokenID, data)
	if err == nil {
		reply, err = c.dispatchSurely(ctx)
	}
	if errors.Is(err, ledger.ErrNoRoom) {
		s.Counts.NoRoom.Add(1)
	}
	switch {
	case err == nil:
		if c.Verb == wire.Finish {
			s.full.Store(false)
		}
		reply.Seen = c.ledger.Seen()
		return reply
	case errors.Is(err, wire.ErrRefused):
		if c.machine != nil {
			s.log("refused %s: %v", c.machine.Subject, err)
		}
		return wire.Reply{Refused: err.Error()}
	case s.writeFailure() != nil:
		return wire.Reply{Refused: "it cannot write to its disk: " + s.writeFailure().Error()}
	case ledger.IsOutOfSpace(err):
		s.full.Store(true)
		s.log("refused %s: the storage is full", c.machine.Subject)
		return wire.Reply{Refused: "its storage is full"}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrNoStreamResponse):
		return wire.Reply{Unavailable: "its storage does not answer (a cluster needs a majority of its nodes)"}
	}
	return wire.Reply{Unavailable: err.Error()}
}

// authorize checks the token on every request, so that it stops working at once
// when it expires or is revoked.
func (s *Service) authorize(ctx context.Context, c *call, tokenID string, data []byte) error {
	if err := wire.Decode(data, &c.Request); err != nil || c.Version != wire.Version {
		return wire.Refuse("it cannot read the request: upgrade acrec on the hub and on this machine")
	}
	// Readers see other machines' tokens. Only the subject proves whose request this is.
	machine, err := s.enrolments.Parse(c.Token)
	if err != nil || machine.ID != tokenID {
		return wire.Refuse("the token is not the one that this connection was made with")
	}
	c.machine = machine
	if err := machine.CheckExpiry(); err != nil {
		return err
	}
	if c.ledger == nil {
		return errors.New("it is starting, or waiting for the other nodes")
	}
	if err := c.ledger.CatchUp(ctx); err != nil {
		return err
	}
	mayAskFresh := machine.Read || machine.Admin
	isBehindClient := c.Seen > c.ledger.Seen()
	c.Fresh = c.Fresh && mayAskFresh || isBehindClient
	if c.Fresh && !c.ledger.Revoked(machine) {
		if err := c.ledger.CatalogBarrier(ctx); err != nil {
			return err
		}
	}
	if c.ledger.Revoked(machine) {
		return wire.Refuse("the token of %s has been revoked", machine.Subject)
	}
	return nil
}

// dispatchSurely looks again before it refuses to add to a run or to read one. The first
// look may have been at a stale copy, or at a run that was just then expiring.
func (c *call) dispatchSurely(ctx context.Context) (wire.Reply, error) {
	reply, err := c.dispatch(ctx)
	restsOnFrames := c.Verb == wire.Append || c.Verb == wire.Finish || c.Verb == wire.Read
	if !restsOnFrames || !errors.Is(err, wire.ErrRefused) || errors.Is(err, ledger.ErrNoRoom) {
		return reply, err
	}
	if err := errors.Join(c.ledger.RunsBarrier(ctx), c.ledger.CatchUp(ctx)); err != nil {
		return wire.Reply{}, err
	}
	return c.dispatch(ctx)
}

func (c *call) dispatch(ctx context.Context) (wire.Reply, error) {
	switch c.Verb {
	case wire.Hello:
		return wire.Reply{}, nil
	case wire.Status:
		return c.status(ctx)
	case wire.Append:
		return c.append(ctx)
	case wire.Mark:
		return wire.Reply{}, c.mark(ctx)
	case wire.Finish:
		return wire.Reply{}, c.finish(ctx)
	case wire.List, wire.Read, wire.Expiries:
		return c.read(ctx)
	case wire.Search:
		if c.search != nil {
			return c.read(ctx)
		}
	case wire.Lacks:
		return c.lacks(ctx)
	case wire.Revoke, wire.Retain:
		return c.administer(ctx)
	}
	return wire.Reply{}, wire.Refuse("it knows no request %.20q", c.Verb)
}
