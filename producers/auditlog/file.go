package auditlog

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/producers/auditlog/internal/record"
)

const (
	chunkSize = 256 << 10
	// markSize is how much of a file's beginning, and of what was read last, is
	// kept to tell whether the file is still the one that was read.
	markSize = 1 << 10
)

// A logFile is one inode that is being followed.
type logFile struct {
	reader *reader
	file   *os.File // nil while an old file is left closed
	info   fs.FileInfo
	at     position
	// former holds the positions reached before each truncation.
	former []position
	// old is set while all up to the position is from before the run.
	old bool
	// shrunk is set while the file is shorter than the position, and may yet be
	// written again with the same beginning.
	shrunk bool
	// touched means that an old file was written to, and has not grown.
	touched bool
	// resaved means that a longer copy has been renamed over the file.
	resaved bool
	// skipped is the length of the text from before the run that the file still begins with.
	skipped int64
	// rewritten means that this text may have been written again by the run.
	rewritten bool
	// cut means that a truncation has been reported.
	cut bool
	// lossesReported counts the truncations that earlier segments have a gap for.
	lossesReported int
	// deleted means that it had no name at the last seam.
	deleted bool
	// versions counts the polls that found new claims, and firstRead is the time of the first.
	versions  int
	firstRead event.Time
	buffer    []byte
}

// A position is how far a file has been read.
type position struct {
	offset     int64
	head, tail []byte
}

func (p *position) advance(data []byte) {
	p.offset += int64(len(data))
	p.head = append(p.head, data[:min(len(data), markSize-len(p.head))]...)
	p.tail = append(p.tail, data[max(0, len(data)-markSize):]...)
	p.tail = p.tail[max(0, len(p.tail)-markSize):]
}

// holds reports whether a file still has the bytes that were read up to here.
func (p *position) holds(file *os.File) bool {
	return bytes.Equal(readAt(file, 0, len(p.head)), p.head) &&
		bytes.Equal(readAt(file, p.offset-int64(len(p.tail)), len(p.tail)), p.tail)
}

// beginsLike reports whether a file, as far as it goes, begins with what was read.
func (p *position) beginsLike(file *os.File) bool {
	return p.offset > 0 && bytes.HasPrefix(p.head, readAt(file, 0, len(p.head)))
}

func readAt(file *os.File, offset int64, size int) []byte {
	data := make([]byte, size)
	n, _ := file.ReadAt(data, offset) // a short read is a mismatch to every caller
	return data[:n]
}

// openLog returns nil if the file cannot be opened, and tells the source why.
func openLog(m match) *logFile {
	file, err := os.OpenFile(m.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	var info fs.FileInfo
	if err == nil {
		if info, err = file.Stat(); err != nil {
			file.Close()
		}
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) && m.source.matches(m.path) {
			m.source.unreadable[m.path] = errors.Unwrap(err)
		}
		return nil
	}
	delete(m.source.unreadable, m.path)
	resolved, _ := filepath.EvalSymlinks(m.path)
	return &logFile{reader: newReader(m.source, cmp.Or(resolved, m.path), info.ModTime()), file: file, info: info}
}

// skipToEnd passes over what the file holds.
func (f *logFile) skipToEnd() {
	size := f.info.Size()
	kept := min(size, markSize)
	f.resume(position{size, readAt(f.file, 0, int(kept)), readAt(f.file, size-kept, int(kept))})
	f.skipped = size
}

// learnDocument reads the old records of a document now, as it will be rewritten.
func (f *logFile) learnDocument() {
	if f.reader.opensDocument(decoded(f.at.head)) {
		f.reader.prime(f.file, f.at.offset)
	}
}

func (f *logFile) resume(at position) {
	f.at = position{at.offset, bytes.Clone(at.head), bytes.Clone(at.tail)}
	f.old = at.offset > 0
}

func (f *logFile) changed(info fs.FileInfo) bool {
	return info.Size() != f.at.offset || !info.ModTime().Equal(f.info.ModTime())
}

func (f *logFile) unlinked() bool {
	info, err := f.file.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0
}

// poll reads what has been added since the last time.
func (f *logFile) poll() {
	// This is asked first, so that the file is looked at after the truncation.
	startedAnew := f.skipped > 0 && f.use().startedAnew
	before := f.reader.claims
	if startedAnew && f.reader.isDocument() {
		f.skipped = 0
		f.reader.document.ForgetOld()
		f.readDocument()
	}
	f.readChanges()
	if stillSkipped := f.skipped > 0 && !f.shrunk; startedAnew && stillSkipped {
		f.readSkipped()
	}
	if f.reader.claims > before {
		f.versions++
		f.firstRead = cmp.Or(f.firstRead, event.At(time.Now()))
	}
}

func (f *logFile) use() fileUse { return f.reader.source.truncations.useOf(f.reader.log.Path) }

// readSkipped reads the beginning of a log that the run started anew with the very text that it had before.
func (f *logFile) readSkipped() {
	size := f.skipped
	f.skipped, f.touched, f.rewritten = 0, false, false
	if f.old {
		f.restart()
		f.readTo(f.info.Size())
		return
	}
	again := newReader(f.reader.source, f.reader.log.Path, f.info.ModTime())
	if err := again.readFrom(io.NewSectionReader(f.file, 0, size)); err != nil {
		f.reader.source.unreadable[f.reader.log.Path] = err
	}
	again.close()
}

func (f *logFile) readChanges() {
	info, err := f.file.Stat()
	if err != nil || !f.changed(info) && !f.shrunk {
		return
	}
	f.info = info
	switch {
	case f.reader.isDocument():
		f.readDocument()
		return
	case info.Size() < f.at.offset && f.at.beginsLike(f.file):
		f.shrunk = true
		return
	case !f.at.holds(f.file):
		f.restart()
	case f.shrunk && f.old:
		f.rewritten = true
	}
	f.shrunk, f.touched = false, f.old && !f.shrunk && info.Size() == f.at.offset
	f.readTo(info.Size())
}

func (f *logFile) readTo(size int64) {
	if f.old && size > f.at.offset {
		f.old = false
		f.reader.prime(f.file, f.at.offset)
	}
	for f.at.offset < size && !f.reader.isDocument() {
		data, ok := f.readChunk(size)
		if !ok {
			f.shrunk = true // the next poll finds out what happened
			return
		}
		f.at.advance(data)
		f.reader.writeAt(data, f.at.offset-int64(len(data)))
	}
	if f.reader.isDocument() {
		f.readDocument()
	}
}

// readChunk reads on from the position. It takes the last bytes in again with
// the same call, so that a truncation cannot slip in between check and read.
func (f *logFile) readChunk(size int64) ([]byte, bool) {
	overlap := len(f.at.tail)
	want := overlap + int(min(size-f.at.offset, chunkSize))
	if cap(f.buffer) < want {
		f.buffer = make([]byte, want)
	}
	n, err := f.file.ReadAt(f.buffer[:want], f.at.offset-int64(overlap))
	if err != nil && !errors.Is(err, io.EOF) {
		f.reader.source.unreadable[f.reader.log.Path] = err
	}
	if n <= overlap || !bytes.Equal(f.buffer[:overlap], f.at.tail) {
		return nil, false
	}
	return f.buffer[overlap:n], true
}

func (f *logFile) readDocument() {
	f.old, f.touched = false, false
	f.at = position{offset: f.info.Size()}
	f.reader.rewrite(readAt(f.file, 0, int(min(f.info.Size(), record.MaxDocument+1))))
}

var (
	errTruncated = errors.New("it was truncated or rewritten, so records may have been lost")
	errReopened  = errors.New("it was truncated after the run had opened it for writing, so records may have been lost. Start a log anew only once, and append after that")
	errRewritten = errors.New("it was written again as it was before the run, so new records cannot be told from old; remove it before the run")
)

// restart reads the file from its first byte. If all that it held was from before
// the run, the program has only started its log anew, and nothing is lost.
func (f *logFile) restart() {
	f.reader.restart()
	if !f.old {
		f.reader.gap(event.GapLogTruncated, f.at.offset, 0, errTruncated)
		f.cut = true
	}
	const remembered = 8
	f.former = append(f.former[max(0, len(f.former)-remembered):], f.at)
	f.at, f.skipped = position{}, 0
	f.old, f.shrunk, f.touched, f.rewritten = false, false, false, false
}

// mayHaveLostRecords reports a truncation that only the monitor saw.
func (f *logFile) mayHaveLostRecords() bool {
	use := f.use()
	// Some agents save their logs anew all the time. A call that is lost shows as `unlogged`.
	if use.losses <= f.lossesReported || f.cut || f.reader.log.Agent {
		return false
	}
	// A program may save all its records each time. That loses nothing, and shows
	// in that every version was read, and began with the one before it.
	savesWhole := !use.appended && f.versions > use.losses && f.firstRead < use.firstLoss
	return !savesWhole
}

func (f *logFile) close() {
	if f.file == nil {
		return
	}
	defer f.file.Close()
	if f.shrunk {
		f.restart()
		f.readTo(f.info.Size())
	} else if f.touched || f.rewritten {
		f.reader.gap(event.GapLogTruncated, 0, 0, errRewritten)
	}
	if f.mayHaveLostRecords() {
		f.reader.gap(event.GapLogTruncated, 0, 0, errReopened)
	}
	f.reader.close()
}
