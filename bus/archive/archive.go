// Package archive writes and reads the sealed file that holds one run. It knows
// nothing of where files are kept. docs/run-format.md describes the bytes.
package archive

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/guard/token"
)

// Extension ends the name of a run file.
const Extension = ".acrec"

// MaxFrameSize bounds one frame, and a seal.
const MaxFrameSize = frame.MaxSize

const (
	version = 1
	// The line ending shows up a transfer that rewrote the file as text.
	name       = "acrec-run\r\n"
	headerSize = 1 + len(name)

	frameRecord    = 'F'
	sealRecord     = 'S'
	recordOverhead = 5 // the type and the length
	trailerSize    = 4 // the seal's length again, so that it can be found from the end
)

func errNewer(format int) error {
	return fmt.Errorf("it is in format %d, and this acrec reads format %d: upgrade acrec", format, version)
}

const idLength = 12

// NewID makes a random run id.
func NewID() string { return strings.ToLower(rand.Text()[:idLength]) }

// ValidID reports whether id has the form of a run id, which makes it safe in a
// file name or a subject.
func ValidID(id string) bool {
	return len(id) == idLength && !strings.ContainsFunc(id, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

// FrameNumber returns a frame's place in its run, from 1.
func FrameNumber(data []byte) (uint64, error) {
	header, err := frame.ReadHeader(data)
	return header.Number, err
}

// A Writer writes a run file. The same frames and seal always give the same bytes.
type Writer struct {
	w     io.Writer
	chain Chain
	err   error
}

// NewWriter starts a run file.
func NewWriter(w io.Writer) *Writer {
	_, err := w.Write(append([]byte{version}, name...))
	return &Writer{w: w, err: err}
}

// Add writes the next frame.
func (w *Writer) Add(data []byte) error {
	if w.err == nil {
		w.err = w.chain.Add(data)
	}
	return w.record(frameRecord, data)
}

// Frames is the number of frames written.
func (w *Writer) Frames() uint64 { return w.chain.frames }

// Sign ends the file with a new seal. A run with no end is sealed as interrupted.
func (w *Writer) Sign(key token.Key, start event.RunStart, end *event.RunEnd) error {
	seal := &Seal{
		State: event.Sealed, Frames: w.chain.frames, Events: w.chain.events,
		Head: hex.EncodeToString(w.chain.head[:]), Start: start, End: end,
	}
	if end == nil {
		seal.State = event.Interrupted
	}
	var err error
	if seal.Text, err = seal.sign(key); err != nil {
		return err
	}
	return w.Finish(seal)
}

// Finish ends the file with an existing seal, which must be that of the frames written.
func (w *Writer) Finish(seal *Seal) error {
	if w.err == nil {
		w.err = w.chain.Check(seal)
	}
	if err := w.record(sealRecord, []byte(seal.Text)); err != nil {
		return err
	}
	return binary.Write(w.w, binary.BigEndian, uint32(len(seal.Text)))
}

func (w *Writer) record(kind byte, data []byte) error {
	if w.err == nil {
		_, w.err = w.w.Write(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(data))))
	}
	if w.err == nil {
		_, w.err = w.w.Write(data)
	}
	return w.err
}
