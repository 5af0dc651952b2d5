package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// A Server serves the connections of many users.
type Server struct {
	Config
	// trees holds the *tree of each sysmon.Attachment.
	trees sync.Map

	mu    sync.Mutex
	users map[uint32]*user
	// connections leaves out root's.
	connections int
}

// NewServer seals, as interrupted, the runs that an earlier daemon left.
func NewServer(config Config) *Server {
	s := &Server{Config: config, users: map[uint32]*user{}}
	for _, uid := range s.Folder.Users() {
		s.recover(s.Folder.Handed(uid))
		for _, id := range s.recover(s.Folder.Whole(uid)) {
			s.sealed(uid, s.Folder.Whole(uid).Path(id))
		}
	}
	return s
}

func (s *Server) recover(runs *store.Store) []string {
	ids, err := runs.Recover(func() (token.Key, error) { return s.Key, nil })
	if err != nil {
		s.Log.Error("recovering runs", "error", err)
	}
	return ids
}

func (s *Server) sealed(uid uint32, path string) {
	if s.Sealed != nil {
		s.Sealed(uid, path)
	}
}

// Serve returns once ctx has ended, and the runs that were live are sealed as interrupted. It closes the listener.
func (s *Server) Serve(ctx context.Context, listener *net.UnixListener) error {
	defer listener.Close()
	if err := passCredentials(listener); err != nil {
		return err
	}
	defer s.releaseUsers()
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		socket, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			s.Log.Error("accepting a connection", "error", err)
			time.Sleep(100 * time.Millisecond) // for a descriptor to come free
		default:
			sessions.Go(func() { s.serve(ctx, socket) })
		}
	}
}

func (s *Server) serve(ctx context.Context, socket *net.UnixConn) {
	peer, err := protocol.Peer(socket)
	var u *user
	if err == nil {
		err = passCredentials(socket) // it may have connected before the listener was told to
	}
	if err == nil {
		u, err = s.admit(peer.Uid)
	}
	if err != nil {
		turnAway(socket, err)
		return
	}
	defer s.leave(u)
	if u.rate.WaitN(ctx, connectionCost) != nil {
		turnAway(socket, errStopping)
		return
	}
	caller, err := identify(socket, peer)
	if err != nil {
		turnAway(socket, err)
		return
	}
	defer caller.pidfd.Close()
	newSession(ctx, s, u, caller, socket).serve()
}

// turnAway cannot block on its write, as the socket is new and the message short.
func turnAway(socket *net.UnixConn, why error) {
	data, _ := protocol.Encode(&protocol.Message{Goodbye: why.Error()})
	_, _ = socket.Write(data) // the caller may have gone
	withoutLingering(func() { socket.Close() })
}

func passCredentials(socket syscall.Conn) (err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_PASSCRED, 1) })
	return errors.Join(closed, err)
}

func (s *Server) admit(uid uint32) (*user, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.users[uid]
	switch {
	case u != nil && u.connections >= s.Limits.Connections:
		return nil, fmt.Errorf("you have %d connections to the daemon, which is the limit for one user", u.connections)
	case uid != 0 && s.connections >= s.Limits.AllConnections:
		return nil, fmt.Errorf("the daemon has %d connections, which is its limit", s.connections)
	case u == nil:
		u = newUser(s, uid)
		s.users[uid] = u
	}
	if u.connections++; uid != 0 {
		s.connections++
	}
	return u, nil
}

// A user's stream and share of the monitor stay ready for a while, unless too many users are known.
const (
	readyFor   = 10 * time.Minute
	readyUsers = 64
)

func (s *Server) leave(u *user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.connections--; u.uid != 0 {
		s.connections--
	}
	if len(s.users) > readyUsers {
		u.expiry.Reset(0)
	} else {
		u.expiry.Reset(readyFor)
	}
}

func (s *Server) expire(u *user) {
	s.mu.Lock()
	isIdle := u.connections == 0 && s.users[u.uid] == u
	if isIdle {
		delete(s.users, u.uid)
	}
	s.mu.Unlock()
	if isIdle {
		u.release()
	}
}

func (s *Server) releaseUsers() {
	s.mu.Lock()
	users := s.users
	s.users = nil
	s.mu.Unlock()
	for _, u := range users {
		u.release()
	}
}
