package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/acrec/acrec/recorder/daemon/protocol"
)

const (
	// idleTime is how long a connection with no run may stay silent. One with a run may be stopped for any time, as by Ctrl-Z.
	idleTime = 10 * time.Minute
	// requestMemory is what a user's requests may take while they are handled, and again what may be kept of them.
	requestMemory = 512 << 20
	// burst is how far a user may get ahead of Limits.Rate.
	burst = 4 * protocol.MaxRequest
	// connectionCost is the bytes that a new connection counts for.
	connectionCost = 32 << 10
)

// read waits until the user has the memory and the rate to spare for the next request. Call releaseRequest afterwards.
func (s *session) read() (*protocol.Request, error) {
	var deadline time.Time
	if s.run == nil {
		deadline = time.Now().Add(idleTime)
	}
	_ = s.socket.SetReadDeadline(deadline) // a closed socket fails the read too
	size, err := protocol.ReadSize(s.in, protocol.MaxRequest)
	if err != nil {
		return nil, explainRead(err)
	}
	if err := s.user.inHand.Acquire(s.ctx, weight(size)); err != nil {
		return nil, err
	}
	s.weight = weight(size)
	body := make([]byte, size)
	if _, err := io.ReadFull(s.in, body); err != nil {
		return nil, explainRead(err)
	}
	s.in.isFresh = false
	var request protocol.Request
	malformed := protocol.Decode(body, &request)
	if err := s.user.rate.WaitN(s.ctx, size+cost(&request)); err != nil {
		return nil, err
	}
	return &request, malformed
}

func explainRead(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the client was silent for %v", idleTime)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the client has gone")
	}
	return err
}

// weight is the most memory that a request takes. One byte can stand for a whole struct, up to the limit on values.
func weight(size int) int64 { return int64(size + min(256*size, 128<<20)) }

// cost is the bytes that a request counts for, besides its own.
func cost(r *protocol.Request) int {
	switch {
	case r.Attach != nil:
		return 8 << 20
	case r.Begin != nil, r.Cut != nil, r.List != nil, r.Fetch != nil:
		return 128 << 10
	case r.Publish != nil:
		return 1 << 10
	default:
		return 8 << 10
	}
}

func (s *session) releaseRequest() {
	s.user.inHand.Release(s.weight)
	s.weight = 0
}

// keep counts the request in hand against the user until the session ends, in place of an earlier one.
func (s *session) keep(earlier *int64) error {
	s.user.kept.Release(*earlier)
	if *earlier = 0; !s.user.kept.TryAcquire(s.weight) {
		return errors.New("your live runs take all the memory that the daemon has for one user")
	}
	*earlier = s.weight
	return nil
}
