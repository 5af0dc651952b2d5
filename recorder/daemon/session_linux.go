package daemon

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"runtime/debug"

	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A session is one connection. Its requests are handled one at a time.
type session struct {
	server *Server
	user   *user
	caller *caller
	socket *net.UnixConn
	in     *inbox
	out    *outbox
	ctx    context.Context
	// abort ends the session, and so interrupts its run. Anyone may call it.
	abort context.CancelCauseFunc

	welcome *protocol.Welcome
	// run is nil before Begin, and again after the run's end.
	run      *run
	hasBegun bool
	// weight is the memory that the request in hand may take. The other two are kept for the run.
	weight, startWeight, serversWeight int64
	// fetching is the file that the last Fetch read from.
	fetching *os.File
	// afterReply is work for which the client need not wait.
	afterReply []func()
}

var errStopping = errors.New("the daemon is stopping")

func newSession(ctx context.Context, server *Server, u *user, c *caller, socket *net.UnixConn) *session {
	s := &session{server: server, user: u, caller: c, socket: socket, in: newInbox(socket, c.pid)}
	s.ctx, s.abort = context.WithCancelCause(ctx)
	s.out = newOutbox(socket, server.Folder, u.disk, s.abort)
	return s
}

func (s *session) serve() {
	done := make(chan struct{})
	s.user.sessions.Store(s, done)
	defer s.user.sessions.Delete(s)
	defer close(done)
	context.AfterFunc(s.ctx, func() { _ = s.socket.CloseRead() }) // it may be closed already
	for s.ctx.Err() == nil {
		s.guard(func() {
			if err := s.serveRequest(); err != nil {
				s.abort(err)
			}
		})
	}
	why := context.Cause(s.ctx)
	if errors.Is(why, context.Canceled) {
		why = errStopping
	}
	if s.run != nil {
		s.server.Log.Info("a run was interrupted", "uid", s.caller.uid, "run", s.run.id(), "cause", why)
		s.guard(s.run.interrupt)
	}
	s.catchUp()
	s.out.close(why)
	withoutLingering(func() { s.socket.Close() })
	s.fetching.Close()
	s.user.kept.Release(s.startWeight + s.serversWeight)
}

// guard keeps a bug that one client's input meets from ending everybody's runs.
func (s *session) guard(do func()) {
	defer func() {
		if fault := recover(); fault != nil {
			s.server.Log.Error("a bug ended a connection", "uid", s.caller.uid, "panic", fault, "stack", string(debug.Stack()))
			s.abort(errors.New("the daemon met a bug; see its log"))
		}
	}()
	do()
}

func (s *session) serveRequest() error {
	defer s.in.closeDescriptors()
	defer s.releaseRequest()
	request, err := s.read()
	if err != nil {
		return err
	}
	if (s.welcome == nil) != (request.Hello != nil) {
		return errors.New("a connection must begin with a hello, and have only one")
	}
	if request.Hello == nil && isOneWay(request) {
		return s.accept(request)
	}
	reply, err := s.answer(request)
	if err != nil {
		reply = protocol.Failure(err)
	}
	s.out.post(&protocol.Message{Reply: cmp.Or(reply, &protocol.Reply{})})
	s.catchUp()
	return nil
}

// later leaves some work until the reply has been posted.
func (s *session) later(do func()) { s.afterReply = append(s.afterReply, do) }

func (s *session) catchUp() {
	for len(s.afterReply) > 0 {
		do := s.afterReply[0]
		s.afterReply = s.afterReply[1:]
		s.guard(do)
	}
}

func isOneWay(r *protocol.Request) bool {
	addsToRun := r.Publish != nil || r.Learn != nil || r.Servers != nil
	return addsToRun || r.Forward != 0
}

var errNoRun = errors.New("this connection has no run")

func (s *session) accept(r *protocol.Request) error {
	switch {
	case s.run == nil && s.hasBegun:
		return nil // as in any run, what comes after the end is dropped
	case s.run == nil:
		return errNoRun
	case r.Publish != nil:
		return s.run.publishAll(r.Publish)
	case r.Learn != nil:
		return s.run.learn(r.Learn)
	case r.Servers != nil:
		s.run.setServers(r.Servers)
		return s.keep(&s.serversWeight)
	default:
		s.run.level.Store(uint32(r.Forward))
		return nil
	}
}

func (s *session) answer(r *protocol.Request) (*protocol.Reply, error) {
	switch {
	case r.Hello != nil:
		return s.hello(r.Hello), nil
	case r.List != nil:
		return s.list(r.List)
	case r.Fetch != nil:
		return s.fetch(r.Fetch)
	case r.Begin != nil:
		return s.begin(r.Begin)
	case s.run == nil:
		return nil, errNoRun
	case r.Watch != nil:
		return nil, s.run.watch(r.Watch)
	case r.Attach != nil:
		return nil, s.run.attach(r.Attach)
	case r.Members != 0:
		return &protocol.Reply{Members: s.run.members(r.Members)}, nil
	case r.Finish != 0:
		return nil, s.run.finish(r.Finish)
	case r.Sync:
		s.run.sync()
		return nil, nil
	case r.Pausing:
		return &protocol.Reply{Pausing: s.run.monitor.Pausing()}, nil
	case r.Flush:
		return nil, s.run.copies.flush()
	case r.Cut != nil:
		return s.run.cut(r.Cut)
	case r.Seal != nil:
		defer s.endRun()
		return s.run.seal(*r.Seal)
	case r.Discard:
		defer s.endRun()
		return nil, s.run.discard()
	default:
		return nil, errors.New("the daemon does not know this request")
	}
}

func (s *session) hello(hello *protocol.Hello) *protocol.Reply {
	s.welcome = &protocol.Welcome{Revision: protocol.Revision, Version: s.server.Version, Host: s.server.Host, Key: s.server.Key.Public()}
	refusal := s.caller.checkNamespaces()
	// An older daemon would drop the fields of events that it does not know.
	if hello.Revision != protocol.Revision || hello.Version != s.server.Version {
		refusal = protocol.Mismatch(s.server.Version, hello.Version)
	}
	if refusal = s.welcomeNested(refusal); refusal != nil {
		s.welcome.Refusal = refusal.Error()
	}
	return &protocol.Reply{Welcome: s.welcome}
}

func (s *session) begin(begin *protocol.Begin) (_ *protocol.Reply, err error) {
	switch {
	case s.welcome.Refusal != "":
		return nil, errors.New(s.welcome.Refusal)
	case s.hasBegun:
		return nil, errors.New("a connection is for one run")
	}
	if err := s.keep(&s.startWeight); err != nil {
		return nil, err
	}
	if s.run, err = beginRun(s, begin); err != nil {
		return nil, err
	}
	s.hasBegun = true
	return &protocol.Reply{Start: &s.run.start}, nil
}

func (s *session) endRun() {
	s.run = nil
	s.later(s.user.prepareStream)
}
