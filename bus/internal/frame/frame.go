// Package frame packs events into the compressed frames that travel through a
// stream and rest in a run file. It does no I/O.
//
// A frame is a short header and a zstd-compressed CBOR map. The map holds one
// packed column for each plain field of the events, and a list of their details.
// A later version may add keys; an absent column reads as zeros.
package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"github.com/acrec/acrec/bus/event"
)

const (
	// Plain is the version of most frames.
	Plain = 1
	// Continuing is the version of a frame which starts a later segment or holds
	// carried events, and which a reader that knows no series would misread.
	Continuing = 2

	headerSize = 12
	// MaxSize bounds a frame, both compressed and not.
	MaxSize = 32 << 20
	// maxEvents is the number of events in a full frame.
	maxEvents = 1024
)

// A Header is what can be read of a frame without unpacking it.
type Header struct {
	Version byte
	// Source is zero in a frame of carried events, which each have their own.
	Source event.Source
	// Count is the number of events.
	Count int
	// Number is the frame's place in its run, from 1.
	Number uint64
}

// ReadHeader reads the start of a frame.
func ReadHeader(data []byte) (Header, error) {
	if len(data) < headerSize || data[0] < Plain || data[0] > Continuing {
		return Header{}, errors.New("not a frame")
	}
	h := Header{
		Version: data[0],
		Source:  event.Source(data[1]),
		Count:   int(binary.BigEndian.Uint16(data[2:])),
		Number:  binary.BigEndian.Uint64(data[4:]),
	}
	if h.Count == 0 || h.Count > maxEvents {
		return Header{}, fmt.Errorf("a frame cannot hold %d events", h.Count)
	}
	return h, nil
}

// Carried reports whether the frame holds events of earlier segments, which are not the run's own.
func (h Header) Carried() bool { return h.Version == Continuing && h.Source == 0 }

// Own is the number of the run's own events in the frame.
func (h Header) Own() uint64 {
	if h.Carried() {
		return 0
	}
	return uint64(h.Count)
}

func (h Header) bytes() []byte {
	data := binary.BigEndian.AppendUint16([]byte{h.Version, byte(h.Source)}, uint16(h.Count))
	return binary.BigEndian.AppendUint64(data, h.Number)
}

// body is the stored form of a frame's events. Each column has one varint an event.
type body struct {
	Time    column `cbor:"1,keyasint,omitempty"` // the step from the event before
	Kind    column `cbor:"2,keyasint,omitempty"`
	PID     column `cbor:"3,keyasint,omitempty"` // the step from the event before
	Parent  column `cbor:"4,keyasint,omitempty"`
	Op      column `cbor:"5,keyasint,omitempty"`
	Access  column `cbor:"6,keyasint,omitempty"`
	Outcome column `cbor:"7,keyasint,omitempty"`
	Errno   column `cbor:"8,keyasint,omitempty"`
	Flags   column `cbor:"9,keyasint,omitempty"`
	// Paths has four references an event: noString, newString, or firstString
	// plus the index of a string seen before.
	Paths column `cbor:"10,keyasint,omitempty"`
	// Lengths cuts Text into the frame's distinct strings.
	Lengths column `cbor:"11,keyasint,omitempty"`
	Text    column `cbor:"12,keyasint,omitempty"`
	// Detailed is 1 where the event takes the next of Details.
	Detailed column            `cbor:"13,keyasint,omitempty"`
	Details  []cbor.RawMessage `cbor:"14,keyasint,omitempty"`
	// Only carried events have these.
	Seq    column `cbor:"15,keyasint,omitempty"` // the step from the event before
	Source column `cbor:"16,keyasint,omitempty"`
}

// empty keeps the memory of the columns for the next frame.
func (b *body) empty() {
	for _, c := range [...]*column{
		&b.Time, &b.Kind, &b.PID, &b.Parent, &b.Op, &b.Access, &b.Outcome, &b.Errno, &b.Flags,
		&b.Paths, &b.Lengths, &b.Text, &b.Detailed, &b.Seq, &b.Source,
	} {
		*c = (*c)[:0]
	}
	b.Details = nil
}

const (
	noString = iota
	newString
	firstString
)

// Strings are stored as byte strings, because paths and arguments need not be UTF-8.
var (
	cborEncoder = sync.OnceValue(func() cbor.EncMode {
		return must(cbor.EncOptions{String: cbor.StringToByteString, Sort: cbor.SortCoreDeterministic}.EncMode())
	})
	cborDecoder = sync.OnceValue(func() cbor.DecMode {
		return must(cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, MaxArrayElements: maxValues}.DecMode())
	})
	compressor = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true)))
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxSize)))
	})
)

// Marshal encodes a value as details are encoded.
func Marshal(v any) ([]byte, error) { return cborEncoder().Marshal(v) }

// Unmarshal reverses Marshal.
func Unmarshal(data []byte, v any) error { return cborDecoder().Unmarshal(data, v) }

// must is for constructors that fail only on options, which here are constant.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
