package alert

import (
	"bytes"
	"os"
	"sync"
)

// maxInMemory bounds the bytes of the frames that wait in memory.
const maxInMemory = 16 << 20

// A backlog holds frames between the recorder, which must not wait, and the judge,
// which may fall behind. What does not fit in memory waits in a file that has no name.
type backlog struct {
	dir   string
	limit int

	mu       sync.Mutex
	entries  []entry
	inMemory int
	file     *os.File
	fileSize int64
}

// An entry is a frame of a run. If data is nil, it is in the file.
type entry struct {
	run    string
	data   []byte
	offset int64
	size   int
}

func (b *backlog) add(run string, frame []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := entry{run: run, offset: b.fileSize, size: len(frame)}
	if b.inMemory+len(frame) <= b.limit || b.spill(frame) != nil {
		// With no room on the disk, the recording itself stops storing frames.
		e.data, b.inMemory = bytes.Clone(frame), b.inMemory+len(frame)
	}
	b.entries = append(b.entries, e)
}

func (b *backlog) spill(frame []byte) (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp(b.dir, ".backlog-"); err != nil {
			return err
		}
		_ = os.Remove(b.file.Name()) // it works with a name too
	}
	if _, err = b.file.WriteAt(frame, b.fileSize); err == nil {
		b.fileSize += int64(len(frame))
	}
	return err
}

func (b *backlog) len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.entries)
}

// next removes the oldest frame. There must be one.
func (b *backlog) next() (run string, frame []byte, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.releaseFile()
	e := b.entries[0]
	b.entries[0], b.entries = entry{}, b.entries[1:]
	if e.data != nil {
		b.inMemory -= e.size
		return e.run, e.data, nil
	}
	frame = make([]byte, e.size)
	_, err = b.file.ReadAt(frame, e.offset)
	return e.run, frame, err
}

// releaseFile gives the disk space back once the judge has caught up.
func (b *backlog) releaseFile() {
	if b.file != nil && len(b.entries) == 0 {
		b.file.Close()
		b.file, b.fileSize = nil, 0
	}
}
