package digests

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// clockSlack is how far a file's time and an event's may disagree. The kernel stamps files by a clock that ticks every 1 to 10 ms.
const clockSlack = 20 * time.Millisecond

// A fileState is what the kernel says of a file. No program can set its change time.
type fileState struct {
	device, inode uint64
	mode          uint32
	size          int64
	// born is zero if the filesystem does not keep it.
	born, modified, changed event.Time
}

func (s *fileState) isFolder() bool { return s.mode&syscall.S_IFMT == syscall.S_IFDIR }

func (s *fileState) isSameFile(other *fileState) bool {
	if s == nil || other == nil {
		return false
	}
	return s.device == other.device && s.inode == other.inode
}

// mayHaveChangedSince reports whether the last change could have come after a use. began is exact:
// the command is started only once the kernel's clock has passed it.
func (s *fileState) mayHaveChangedSince(began, used event.Time, clockSetBack time.Duration) bool {
	return latest(s.changed).Add(clockSetBack) > max(began, used.Add(-clockSlack))
}

// latest is the last moment that a file's time can stand for. Some filesystems keep only every other second.
func latest(t event.Time) event.Time {
	for _, step := range []struct{ multipleOf, lasts time.Duration }{{time.Second, 2 * time.Second}, {10 * time.Millisecond, 10 * time.Millisecond}} {
		if time.Duration(t)%step.multipleOf == 0 {
			return t.Add(step.lasts)
		}
	}
	return t
}

// A digestResult is a file's digest, or why it has none.
type digestResult struct {
	state    *fileState
	sha256   string
	unhashed event.Unhashed
}

func (r digestResult) digest(use event.Use) event.Digest {
	if r.sha256 == "" {
		return event.Digest{Use: use, Unhashed: r.unhashed}
	}
	return event.Digest{Use: use, SHA256: r.sha256, Size: r.state.size}
}

// examine says whether a file can be hashed. It does not open it: to open a FIFO or a device has effects.
func examine(name string, maxSize int64) digestResult {
	state, err := stat(name)
	switch {
	case err != nil:
		return failure(err)
	case state.mode&syscall.S_IFMT == syscall.S_IFLNK: // the path was a real one
		return digestResult{state: state, unhashed: event.UnhashedChanged}
	case state.mode&syscall.S_IFMT != syscall.S_IFREG:
		return digestResult{state: state, unhashed: event.UnhashedSpecial}
	case state.size > maxSize:
		return digestResult{state: state, unhashed: event.UnhashedTooLarge}
	default:
		return digestResult{state: state}
	}
}

func failure(err error) digestResult {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return digestResult{unhashed: event.UnhashedGone}
	}
	return digestResult{unhashed: event.UnhashedUnreadable}
}

// read hashes a file, which must be as it was examined both before and after.
func read(name string, examined *fileState) digestResult {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
	if err != nil {
		return failure(err)
	}
	defer f.Close()
	isAsExamined := func() bool {
		now, err := statOpen(f)
		return err == nil && *now == *examined
	}
	if !isAsExamined() {
		return digestResult{unhashed: event.UnhashedChanged}
	}
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(f, examined.size+1))
	switch {
	case err != nil:
		return failure(err)
	case size != examined.size || !isAsExamined():
		return digestResult{unhashed: event.UnhashedChanged}
	default:
		return digestResult{state: examined, sha256: hex.EncodeToString(hash.Sum(nil))}
	}
}
