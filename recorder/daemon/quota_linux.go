package daemon

import (
	"fmt"
	"os"
	"sync"
	"syscall"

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
	limit := q.limit()
	short := func() int64 { return q.sealed + q.reserved + bytes - limit }
	if !q.measured || short() > 0 {
		q.measure()
	}
	if short() > 0 && q.server.MakeRoom != nil {
		q.server.MakeRoom(q.uid, short())
		q.measure()
		limit = q.limit()
	}
	if short() > 0 && limit < q.server.Limits.Disk {
		return fmt.Errorf("the daemon's disk has only %d MiB free, and no user's runs may take more than is free", limit>>20)
	}
	if short() > 0 {
		return fmt.Errorf("your runs take all of the %d MiB that the daemon keeps for one user", q.server.Limits.Disk>>20)
	}
	q.reserved += bytes
	return nil
}

// limit lets no user take more than is left free. So any number of them cannot fill the
// file system, and when it runs low, the one who has taken most is the first to be refused.
func (q *quota) limit() int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(string(q.server.Folder), &disk) != nil || disk.Blocks == 0 { // it may not know its size
		return q.server.Limits.Disk
	}
	return min(q.server.Limits.Disk, int64(disk.Bavail)*disk.Frsize)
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
