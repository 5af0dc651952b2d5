package archive

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/guard/token"
)

// A File is a run file, whole or damaged. It holds no descriptor between uses,
// so any number can be open.
type File struct {
	name string
	open func() (*io.SectionReader, func(), error)
}

// Open refers to the run file at path.
func Open(path string) *File { return OpenSection(path, 0, -1) }

// OpenSection refers to a run file that lies within a larger file.
func OpenSection(path string, offset, size int64) *File {
	return &File{name: path, open: func() (*io.SectionReader, func(), error) {
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, nil, errors.New("it is not a regular file")
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		length := size
		if length < 0 {
			length = info.Size()
		}
		return io.NewSectionReader(file, offset, length), func() { file.Close() }, nil
	}}
}

// OpenReader refers to a run file by its content. The name is for messages.
func OpenReader(name string, r io.ReaderAt, size int64) *File {
	return &File{name: name, open: func() (*io.SectionReader, func(), error) {
		return io.NewSectionReader(r, 0, size), func() {}, nil
	}}
}

// An Entry is a run that has been listed but not yet read.
type Entry struct {
	// Run is as the seal describes it. It has no Events, and its frames may yet
	// turn out to be damaged.
	Run event.Run
	// Load checks the whole run and returns it.
	Load func() event.Run
}

// Entry lists the run, reading no more than its seal unless that is damaged.
func (f *File) Entry(trust token.Trust) Entry {
	load := func() event.Run { return f.Run(trust) }
	seal, err := f.Seal()
	if err != nil {
		return Entry{load(), load}
	}
	run := seal.Run(trust)
	run.File = f.name
	return Entry{run, load}
}

// Seal reads and checks the seal alone.
func (f *File) Seal() (*Seal, error) {
	r, done, err := f.open()
	if err != nil {
		return nil, err
	}
	defer done()
	seal, _, err := readSeal(r)
	return seal, err
}

// Verify checks every byte of the file against its seal.
func (f *File) Verify() (*Seal, error) { return f.check(func(span, []byte) error { return nil }) }

// Frames calls visit with each frame, whose bytes are valid during the call.
// Only a nil result says that they were the sealed ones.
func (f *File) Frames(visit func(data []byte) error) error {
	_, err := f.check(func(_ span, data []byte) error { return visit(data) })
	return err
}

// WriteTo copies the file's bytes, unchecked.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	r, done, err := f.open()
	if err != nil {
		return 0, err
	}
	defer done()
	return io.Copy(w, r)
}

// Run checks the whole file and returns its run. Of a damaged file it returns
// what can still be read.
func (f *File) Run(trust token.Trust) event.Run {
	var spans []span
	seal, err := f.check(func(s span, _ []byte) error {
		spans = append(spans, s)
		return nil
	})
	var run event.Run
	if seal != nil {
		run = seal.Run(trust)
	} else {
		run = f.unsealed(spans)
	}
	if err != nil {
		run.State, run.Problem = event.Damaged, err.Error()
	}
	run.File = f.name
	run.Events = f.events(spans, flaws(run))
	return run
}

// Unsealed reads a file that a Writer has not finished, as a run that is live
// or interrupted. Nobody vouches for it.
func (f *File) Unsealed(state event.State) event.Run {
	var spans []span
	_, _ = f.check(func(s span, _ []byte) error { // it has no seal to pass
		spans = append(spans, s)
		return nil
	})
	run := f.unsealed(spans)
	run.State, run.File = state, f.name
	run.Events = f.events(spans, flaws(run))
	return run
}

// unsealed describes a run from its frames.
func (f *File) unsealed(spans []span) event.Run {
	var run event.Run
	for _, s := range spans {
		run.Count += uint64(s.Count)
	}
	for e := range f.events(spans[:min(1, len(spans))], nil) {
		if e.Kind == event.KindRunStart {
			run.Start = *e.Start
		}
	}
	if !ValidID(run.Start.ID) {
		run.Start.ID = strings.TrimSuffix(filepath.Base(f.name), Extension)
	}
	return run
}

// A span is where one frame lies in the file.
type span struct {
	frame.Header
	offset int64
	size   int
	digest [sha256.Size]byte
}

// check walks the frames as far as they go, even where the seal is bad. It
// returns the seal if that holds, and the first fault.
func (f *File) check(visit func(span, []byte) error) (*Seal, error) {
	r, done, err := f.open()
	if err != nil {
		return nil, err
	}
	defer done()
	seal, end, sealErr := readSeal(r)
	if sealErr != nil {
		end = r.Size()
	}
	chain, err := walk(r, end, visit)
	switch {
	case sealErr != nil:
		return nil, sealErr
	case err != nil:
		return seal, err
	default:
		return seal, chain.Check(seal)
	}
}

func walk(r io.ReaderAt, end int64, visit func(span, []byte) error) (*Chain, error) {
	var chain Chain
	var data []byte
	for offset := int64(headerSize); offset < end; offset += int64(recordOverhead + len(data)) {
		var err error
		if data, err = readRecord(r, frameRecord, offset, end, data); err != nil {
			return nil, err
		}
		s := span{offset: offset + recordOverhead, size: len(data), digest: sha256.Sum256(data)}
		if s.Header, err = frame.ReadHeader(data); err != nil {
			return nil, fmt.Errorf("at byte %d: %w", offset, err)
		}
		if err := chain.add(s.Header, s.digest); err != nil {
			return nil, err
		}
		if err := visit(s, data); err != nil {
			return nil, err
		}
	}
	return &chain, nil
}

// readSeal also returns the offset at which the frames end.
func readSeal(r *io.SectionReader) (*Seal, int64, error) {
	if err := readHeader(r); err != nil {
		return nil, 0, err
	}
	var trailer [trailerSize]byte
	end := r.Size() - trailerSize
	if _, err := r.ReadAt(trailer[:], end); err != nil {
		return nil, 0, err
	}
	length := int64(binary.BigEndian.Uint32(trailer[:]))
	offset := end - length - recordOverhead
	text, err := readRecord(r, sealRecord, offset, end, nil)
	if err != nil || int64(len(text)) != length || offset < int64(headerSize) {
		return nil, 0, errors.New("it does not end in a seal, as if it were cut short")
	}
	seal, err := ParseSeal(string(text))
	return seal, offset, err
}

func readHeader(r io.ReaderAt) error {
	var header [headerSize]byte
	if _, err := r.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case string(header[1:]) != name || header[0] == 0:
		return errors.New("it does not begin as a run file does")
	case header[0] > version:
		return errNewer(int(header[0]))
	}
	return nil
}

func readRecord(r io.ReaderAt, kind byte, offset, end int64, buffer []byte) ([]byte, error) {
	var head [recordOverhead]byte
	_, err := r.ReadAt(head[:], offset)
	length := int64(binary.BigEndian.Uint32(head[1:]))
	if err != nil || head[0] != kind || length > min(MaxFrameSize, end-offset-recordOverhead) {
		return nil, fmt.Errorf("the record at byte %d is broken", offset)
	}
	return readAt(r, offset+recordOverhead, int(length), buffer)
}

func readAt(r io.ReaderAt, offset int64, size int, buffer []byte) ([]byte, error) {
	if cap(buffer) < size {
		buffer = make([]byte, size)
	}
	if n, err := r.ReadAt(buffer[:size], offset); n < size {
		return nil, err
	}
	return buffer[:size], nil
}
