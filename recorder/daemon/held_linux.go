package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// pageSize is about the most that one reply to List or Fetch holds.
const pageSize = 256 << 10

// find returns the caller's copy of one of their runs.
func (s *session) find(id string) (archive.Entry, bool) {
	trust := token.TrustKeys(s.server.Key.Public())
	whole, found := s.server.Folder.Whole(s.caller.uid).Find(id, trust)
	if handed, differs := s.server.Folder.Handed(s.caller.uid).Find(id, trust); differs {
		return handed, true
	}
	return whole, found
}

// awaitInterrupted lets the runs of the user's dead clients be sealed, so that none is shown as live.
func (s *session) awaitInterrupted() {
	ctx, cancel := context.WithTimeout(s.ctx, 30*time.Second)
	defer cancel()
	for other, done := range s.user.sessions.Range {
		if other != s && hasHungUp(other.(*session).socket) {
			select {
			case <-done.(chan struct{}):
			case <-ctx.Done():
			}
		}
	}
}

func hasHungUp(socket *net.UnixConn) bool {
	state := []unix.PollFd{{}}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails once the session has ended
			state[0].Fd = int32(fd)
			_, _ = unix.Poll(state, 0)
		})
	}
	return state[0].Revents&unix.POLLHUP != 0
}

func (s *session) list(list *protocol.List) (*protocol.Reply, error) {
	s.awaitInterrupted()
	s.user.reading.Lock()
	defer s.user.reading.Unlock()
	ids, err := s.server.Folder.Whole(s.caller.uid).IDs()
	if err != nil {
		return nil, err
	}
	first, _ := slices.BinarySearch(ids, list.After+"\x00")
	reply, size := &protocol.Reply{}, 0
	for _, id := range ids[first:] {
		if err := s.user.rate.WaitN(s.ctx, blockSize); err != nil {
			return nil, err
		}
		entry, found := s.find(id)
		if !found || list.Project != "" && entry.Run.Start.Project != list.Project {
			continue
		}
		held := protocol.Held{Start: entry.Run.Start, End: entry.Run.End, State: entry.Run.State, Head: entry.Run.Head}
		held.Start.ID, held.Start.Planned = id, nil
		reply.Held = append(reply.Held, held)
		encoded, _ := archive.Marshal(held) // it was decoded from the same form
		if size += len(encoded); size >= pageSize {
			break
		}
	}
	return reply, nil
}

func (s *session) fetch(fetch *protocol.Fetch) (*protocol.Reply, error) {
	if fetch.Offset == 0 {
		if err := s.openCopy(fetch.ID); err != nil {
			return nil, err
		}
	}
	if s.fetching == nil {
		return nil, errors.New("a run must be fetched from its start")
	}
	data := make([]byte, pageSize)
	n, err := s.fetching.ReadAt(data, fetch.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &protocol.Reply{Data: data[:n]}, nil
}

// openCopy reads the run through first. If the caller's copy has been deleted, the whole one must not go out in its place.
func (s *session) openCopy(id string) (err error) {
	s.fetching.Close()
	s.fetching = nil
	s.awaitInterrupted()
	s.user.reading.Lock()
	defer s.user.reading.Unlock()
	entry, found := s.find(id)
	switch {
	case !found:
		return fmt.Errorf("the daemon holds no run %.40q of yours", id)
	case entry.Run.File == "":
		return fmt.Errorf("run %s is not sealed yet", id)
	}
	const unpacking = 16
	if err := s.user.rate.WaitN(s.ctx, int(min(unpacking*sizeOf(entry.Run.File), burst))); err != nil {
		return err
	}
	run := entry.Load()
	if run.State == event.Damaged || anyWithheld(run.Events) || anyWithheld(run.Carried) {
		return fmt.Errorf("your copy of run %s is damaged or has gone; ask the machine's administrator", id)
	}
	s.fetching, err = os.Open(entry.Run.File)
	return err
}

func anyWithheld(events iter.Seq[*event.Event]) bool {
	if events == nil {
		return false
	}
	for e := range events {
		if e.Flags&event.OtherCredentials != 0 {
			return true
		}
	}
	return false
}
