package runfile

import (
	"encoding/binary"
	"io"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/guard/token"
)

// A Writer writes a run file. The same frames and seal always give the same bytes.
type Writer struct {
	w     io.Writer
	chain Chain
	err   error
	// format is zero until the header is written.
	format byte
}

// NewWriter starts a run file.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Add writes the next frame.
func (w *Writer) Add(data []byte) error {
	if w.err == nil {
		w.err = w.chain.Add(data)
	}
	if w.err == nil {
		w.begin(data[0])
	}
	return w.record(frameRecord, data)
}

// begin writes the file's header, unless that is done.
func (w *Writer) begin(format byte) {
	if w.format == 0 && w.err == nil {
		w.format = format
		_, w.err = w.w.Write(append([]byte{format}, name...))
	}
}

// Frames is the number of frames written.
func (w *Writer) Frames() uint64 { return w.chain.frames }

// Sign ends the file with a new seal. A run with no end is sealed as interrupted.
func (w *Writer) Sign(key token.Key, start event.RunStart, end *event.RunEnd) error {
	seal, err := w.Seal(key, start, end)
	if err != nil {
		return err
	}
	return w.Finish(seal)
}

// Seal returns the seal that Sign would write.
func (w *Writer) Seal(key token.Key, start event.RunStart, end *event.RunEnd) (_ *Seal, err error) {
	if w.begin(frame.Plain); w.err != nil {
		return nil, w.err
	}
	seal := &Seal{
		Format: int(w.format), State: event.Sealed, Frames: w.chain.frames, Events: w.chain.events,
		Head: w.chain.Head(), Start: start, End: end,
	}
	if end == nil {
		seal.State = event.Interrupted
	}
	seal.Text, err = seal.sign(key)
	return seal, err
}

// Finish ends the file with an existing seal, which must be that of the frames written.
func (w *Writer) Finish(seal *Seal) error {
	w.begin(frame.Plain)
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
