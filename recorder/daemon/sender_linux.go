package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/hub"
	"github.com/acrec/acrec/guard/token"
)

// A sender gets every whole copy to the hub. Sealed runs go over one connection, each user's in turn,
// and a run that lasts is streamed while it is live. A nil sender has no hub, and does nothing.
type sender struct {
	folder Folder
	log    *slog.Logger
	// target reads the credentials each time, so that renewing them takes no restart.
	target func() (hub.Target, error)
	wake   chan struct{}

	mu   sync.Mutex
	live map[string]*liveRun
	// streaming counts each user's liveRuns, and unsent holds the ids of their sealed runs, oldest first.
	streaming map[uint32]int
	unsent    map[uint32][]string
	// failing means that the last try to reach the hub failed.
	failing bool
	// checked is when the hub was last asked whether it still has what it acknowledged. Only run uses it.
	checked time.Time
}

// A liveRun holds its first frames back until it has a feed.
type liveRun struct {
	uid   uint32
	early [][]byte
	feed  *hub.Feed
}

const (
	// streamAfter spares a short run a connection of its own.
	streamAfter = time.Second
	// maxStreaming bounds one user's connections to the hub, and frames in memory. Further runs go once they are sealed.
	maxStreaming = 8
	// longestPause is the longest between two tries to reach the hub, and refusedPause that before a refused run is offered again.
	longestPause = 30 * time.Second
	refusedPause = time.Hour
	// checkPause is the time between two such questions as findLost asks.
	checkPause = time.Hour
)

func newSender(o Options, dir Folder, key token.Key, log *slog.Logger) (*sender, error) {
	if o.Hub == "" {
		return nil, nil
	}
	addresses, err := hub.ParseAddresses(o.Hub)
	if err != nil {
		return nil, err
	}
	s := &sender{folder: dir, log: log, wake: make(chan struct{}, 1), live: map[string]*liveRun{}, streaming: map[uint32]int{}, unsent: map[uint32][]string{}}
	s.target = func() (hub.Target, error) {
		credentials, err := hub.LoadCredentials(o.Creds)
		return hub.Target{Addresses: addresses, Credentials: credentials, Key: key}, err
	}
	target, err := s.target()
	if err != nil {
		return nil, err
	}
	if machine, enrolled := target.Credentials.Machine(); machine != o.Host || enrolled != key.Public() {
		return nil, fmt.Errorf("%s is for the machine %q with the key %s; enroll the daemon with `acrec hub enroll DIR --machine %s --key %s`",
			o.Creds, machine, enrolled, o.Host, key.Public())
	}
	for _, uid := range dir.Users() {
		for _, file := range sealedFiles(dir.Whole(uid)) {
			if _, err := os.Stat(dir.Sent(file.id)); err != nil {
				s.sealed(uid, file.id)
			}
		}
	}
	return s, nil
}

func (s *sender) begin(start *event.RunStart) {
	if s == nil {
		return
	}
	id, uid := start.ID, uint32(start.Daemon.UID)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streaming[uid] < maxStreaming {
		s.streaming[uid]++
		s.live[id] = &liveRun{uid: uid}
		time.AfterFunc(streamAfter, func() { s.stream(id) })
	}
}

func (s *sender) stream(id string) {
	target, err := s.target()
	s.mu.Lock()
	defer s.mu.Unlock()
	run := s.live[id]
	if run == nil || err != nil {
		s.forget(id)
		return
	}
	run.feed = hub.NewFeed(target)
	for _, data := range run.early {
		run.feed.Tap(data)
	}
	run.early = nil
}

func (s *sender) tap(id string, data []byte) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch run := s.live[id]; {
	case run == nil:
	case run.feed != nil:
		run.feed.Tap(data)
	default:
		run.early = append(run.early, bytes.Clone(data))
	}
}

// withdraw reports whether the hub has been told nothing of a live run, and keeps it so.
func (s *sender) withdraw(id string) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if run := s.live[id]; run != nil && run.feed != nil {
		return false
	}
	s.forget(id)
	return true
}

func (s *sender) forget(id string) {
	if run := s.live[id]; run != nil {
		s.streaming[run.uid]--
		delete(s.live, id)
		if run.feed != nil {
			run.feed.Stop()
		}
	}
}

func (s *sender) sealed(uid uint32, id string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(id)
	s.unsent[uid] = append(s.unsent[uid], id)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// run sends sealed runs until ctx ends.
func (s *sender) run(ctx context.Context) {
	if s == nil {
		return
	}
	var pause time.Duration
	for {
		wake, retry := s.wake, time.After(checkPause+time.Minute)
		if err := s.sendAll(ctx); err != nil && ctx.Err() == nil {
			s.setFailing(err)
			pause = min(max(2*pause, 250*time.Millisecond), longestPause)
			wake, retry = nil, time.After(pause)
		} else {
			pause = 0
		}
		select {
		case <-wake:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (s *sender) setFailing(err error) {
	s.mu.Lock()
	was := s.failing
	s.failing = err != nil
	s.mu.Unlock()
	if err != nil && !was {
		s.log.Warn("runs wait for the hub", "error", err)
	} else if err == nil && was {
		s.log.Info("the hub is back")
	}
}

// oldest returns the next run to send of each user.
func (s *sender) oldest() map[uint32]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := map[uint32]string{}
	for uid, ids := range s.unsent {
		if len(ids) > 0 {
			next[uid] = ids[0]
		}
	}
	return next
}

func (s *sender) sendAll(ctx context.Context) error {
	checkIsDue := time.Since(s.checked) > checkPause
	if len(s.oldest()) == 0 && !checkIsDue {
		return nil
	}
	target, err := s.target()
	if err != nil {
		return err
	}
	client, err := hub.Dial(ctx, target)
	if err != nil {
		return err
	}
	defer client.Close()
	s.setFailing(nil)
	if checkIsDue {
		if err := s.findLost(ctx, client); err != nil {
			return err
		}
		s.checked = time.Now()
	}
	for turn := s.oldest(); len(turn) > 0; turn = s.oldest() {
		for uid, id := range turn {
			if err := s.send(ctx, client, uid, id); err != nil {
				return err
			}
			s.mu.Lock()
			s.unsent[uid] = s.unsent[uid][1:]
			s.mu.Unlock()
		}
	}
	return nil
}

// findLost queues the runs that the hub acknowledged and no longer has, as after it was restored from an old backup.
func (s *sender) findLost(ctx context.Context, client *hub.Client) error {
	for _, uid := range s.folder.Users() {
		var sent []string
		for _, file := range sealedFiles(s.folder.Whole(uid)) {
			if _, err := os.Stat(s.folder.Sent(file.id)); err == nil {
				sent = append(sent, file.id)
			}
		}
		lost, _, err := client.Lacks(ctx, sent)
		if err != nil && !errors.Is(err, hub.ErrRefused) {
			return err
		}
		if len(lost) > 0 {
			s.log.Warn("the hub has lost runs that it had acknowledged; sending them again", "uid", uid, "runs", len(lost))
		}
		for _, id := range lost {
			os.Remove(s.folder.Sent(id))
			s.sealed(uid, id)
		}
	}
	return nil
}

// send returns an error only if other runs would fail too.
func (s *sender) send(ctx context.Context, client *hub.Client, uid uint32, id string) error {
	runs := s.folder.Whole(uid)
	if sealed, _ := runs.Has(id); !sealed {
		return nil // it has expired
	}
	_, err := client.Push(ctx, archive.Open(runs.Path(id)), nil)
	switch {
	case errors.Is(err, hub.ErrRefused), errors.Is(err, hub.ErrDamaged):
		s.log.Error("the hub did not take a run", "uid", uid, "run", id, "error", err)
		time.AfterFunc(refusedPause, func() { s.sealed(uid, id) })
	case err != nil:
		return err
	default:
		_ = os.WriteFile(s.folder.Sent(id), nil, 0o600) // without the note it is only offered again
	}
	return nil
}

// awaitSent gives a hub that answers some time to take the last runs. The rest go at the next start.
func (s *sender) awaitSent(limit time.Duration) {
	for end := time.Now().Add(limit); s != nil && len(s.oldest()) > 0 && time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		failing := s.failing
		s.mu.Unlock()
		if failing {
			return
		}
	}
}
