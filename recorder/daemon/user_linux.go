package daemon

import (
	osuser "os/user"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/producers/sysmon"
)

// A user is what the connections of one uid share.
type user struct {
	server *Server
	uid    uint32
	name   func() string
	// connections is guarded by the server's lock.
	connections int
	expiry      *time.Timer

	rate  *rate.Limiter
	disk  *quota
	trees atomic.Int32
	// sessions holds, for each *session, a channel that is closed when it has ended.
	sessions sync.Map
	// These let only one of a user's connections at a time do work that takes much memory or time.
	carrying, reading, listing sync.Mutex
	// inHand and kept count the memory of requests.
	inHand, kept *semaphore.Weighted

	mu       sync.Mutex
	monitor  *sysmon.UserMonitor
	spare    *stream
	released bool
}

// A stream is ready for a run.
type stream struct {
	id   string
	live *store.Live
}

func newUser(s *Server, uid uint32) *user {
	u := &user{server: s, uid: uid, rate: rate.NewLimiter(rate.Limit(s.Limits.Rate), burst), disk: newQuota(s, uid)}
	u.inHand, u.kept = semaphore.NewWeighted(requestMemory), semaphore.NewWeighted(requestMemory)
	u.expiry = time.AfterFunc(readyFor, func() { s.expire(u) })
	u.name = sync.OnceValue(func() string {
		if account, err := osuser.LookupId(strconv.FormatUint(uint64(uid), 10)); err == nil {
			return account.Username
		}
		return ""
	})
	return u
}

func (u *user) openMonitor() (_ *sysmon.UserMonitor, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.monitor == nil {
		u.monitor, err = u.server.Monitor.For(u.uid)
	}
	return u.monitor, err
}

// takeStream returns the stream that is ready, or else a new one.
func (u *user) takeStream() (*stream, error) {
	u.mu.Lock()
	spare := u.spare
	u.spare = nil
	u.mu.Unlock()
	if spare != nil && !spare.live.Deleted() {
		return spare, nil
	}
	if spare != nil {
		spare.live.Discard()
	}
	return u.newStream()
}

func (u *user) newStream() (*stream, error) {
	id := archive.NewID()
	live, err := u.server.Folder.Whole(u.uid).Prepare(id)
	return &stream{id, live}, err
}

// prepareStream gets the next run's stream ready. If that fails, so will that run, and say why.
func (u *user) prepareStream() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.spare != nil || u.released {
		return
	}
	if spare, err := u.newStream(); err == nil {
		u.spare = spare
	}
}

func (u *user) release() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.expiry.Stop()
	u.released = true
	if u.spare != nil {
		u.spare.live.Discard()
	}
	if u.monitor == nil {
		return
	}
	if err := u.monitor.Close(); err != nil {
		u.server.Log.Error("closing a user's monitor", "uid", u.uid, "error", err)
	}
}
