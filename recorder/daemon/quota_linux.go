package daemon

import (
	"fmt"
	"os"
	"sync"

	"github.com/acrec/acrec/bus/store"
)

// A quota counts the disk that one user takes.
type quota struct {
	server *Server
	uid    uint32

	mu sync.Mutex
	// sealed is measured at first and when room is short, and counted up in between.
	sealed   int64
	measured bool
	// reserved is for live runs, and for messages that wait to be sent.
	reserved int64
}

// blockSize is the least that a file takes.
const blockSize = 4096

func newQuota(s *Server, uid uint32) *quota { return &quota{server: s, uid: uid} }

func (q *quota) reserve(bytes int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	short := func() int64 { return q.sealed + q.reserved + bytes - q.server.Limits.Disk }
	if !q.measured || short() > 0 {
		q.measure()
	}
	if short() > 0 && q.server.MakeRoom != nil {
		q.server.MakeRoom(q.uid, short())
		q.measure()
	}
	if short() > 0 {
		return fmt.Errorf("your runs take all of the %d MiB that the daemon keeps for one user", q.server.Limits.Disk>>20)
	}
	q.reserved += bytes
	return nil
}

func (q *quota) release(bytes int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.reserved -= bytes
}

// addSealed counts a new run file.
func (q *quota) addSealed(path string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sealed += sizeOf(path)
}

func (q *quota) measure() {
	q.sealed, q.measured = 0, true
	for _, runs := range []*store.Store{q.server.Folder.Whole(q.uid), q.server.Folder.Handed(q.uid)} {
		ids, _ := runs.IDs() // a store that cannot be read cannot be written
		for _, id := range ids {
			q.sealed += sizeOf(runs.Path(id))
		}
	}
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size() + blockSize
}
