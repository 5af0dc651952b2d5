package runfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/acrec/acrec/bus/internal/frame"
)

// A Span is where one frame lies in a file.
type Span struct {
	frame.Header
	offset int64
	size   int
	digest [sha256.Size]byte
}

// Read returns the frame again, in buffer if it fits.
func (s Span) Read(r io.ReaderAt, buffer []byte) ([]byte, error) {
	data, err := readAt(r, s.offset, s.size, buffer)
	if err == nil && sha256.Sum256(data) != s.digest {
		return nil, errors.New("it changed after it was checked")
	}
	return data, err
}

// ReadSeal reads and checks the seal alone.
func ReadSeal(r *io.SectionReader) (*Seal, error) {
	seal, _, err := readSeal(r)
	return seal, err
}

// Check calls visit with each frame, as far as they go, even where the seal is
// bad. It returns the seal if its signature holds, and the first fault.
func Check(r *io.SectionReader, visit func(Span, []byte) error) (*Seal, error) {
	seal, end, sealErr := readSeal(r)
	if sealErr != nil {
		end = r.Size()
	}
	chain, err := walk(r, end, visit)
	if err = cmp.Or(sealErr, err); err != nil {
		return seal, err
	}
	return seal, chain.Check(seal)
}

func walk(r io.ReaderAt, end int64, visit func(Span, []byte) error) (*Chain, error) {
	var chain Chain
	var data []byte
	for offset := int64(headerSize); offset < end; offset += int64(recordOverhead + len(data)) {
		var err error
		if data, err = readRecord(r, frameRecord, offset, end, data); err != nil {
			return nil, err
		}
		s := Span{offset: offset + recordOverhead, size: len(data), digest: sha256.Sum256(data)}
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
	format, err := readHeader(r)
	if err != nil {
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
	if err == nil && seal.Format != format {
		return nil, 0, errors.New("it is not in the format that its seal names")
	}
	return seal, offset, err
}

func readHeader(r io.ReaderAt) (format int, err error) {
	var header [headerSize]byte
	if _, err := r.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	switch {
	case string(header[1:]) != name || header[0] == 0:
		return 0, errors.New("it does not begin as a run file does")
	case header[0] > version:
		return 0, errNewer(int(header[0]))
	}
	return int(header[0]), nil
}

func readRecord(r io.ReaderAt, kind byte, offset, end int64, buffer []byte) ([]byte, error) {
	var head [recordOverhead]byte
	_, err := r.ReadAt(head[:], offset)
	length := int64(binary.BigEndian.Uint32(head[1:]))
	if err != nil || head[0] != kind || length > min(frame.MaxSize, end-offset-recordOverhead) {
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
