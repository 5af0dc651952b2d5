package runfile

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/acrec/acrec/bus/internal/frame"
)

// A Chain is the running hash over a run's frames. The zero Chain is empty.
type Chain struct {
	head           [sha256.Size]byte
	frames, events uint64
}

// Add extends the chain by the run's next frame.
func (c *Chain) Add(data []byte) error {
	header, err := frame.ReadHeader(data)
	if err != nil {
		return fmt.Errorf("frame %d: %w", c.frames+1, err)
	}
	return c.add(header, sha256.Sum256(data))
}

func (c *Chain) add(header frame.Header, digest [sha256.Size]byte) error {
	if header.Number != c.frames+1 {
		return fmt.Errorf("frame %d stands where frame %d should", header.Number, c.frames+1)
	}
	c.head = sha256.Sum256(append(c.head[:], digest[:]...))
	c.frames++
	c.events += header.Own()
	return nil
}

// Check reports whether the frames added are exactly those that were sealed.
func (c *Chain) Check(seal *Seal) error {
	if c.frames != seal.Frames {
		return fmt.Errorf("it has %d frames, and %d were sealed", c.frames, seal.Frames)
	}
	if c.Head() != seal.Head || c.events != seal.Events {
		return errors.New("its frames are not the ones that were sealed")
	}
	return nil
}

// Head is the end of the chain, in hex.
func (c Chain) Head() string { return hex.EncodeToString(c.head[:]) }

// Events is the number of the run's own events in the chain.
func (c Chain) Events() uint64 { return c.events }

// Frames is the number of frames in the chain.
func (c Chain) Frames() uint64 { return c.frames }

// MarshalBinary saves a chain, so that another process can go on with it.
func (c Chain) MarshalBinary() ([]byte, error) {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(c.head[:], c.frames), c.events), nil
}

// UnmarshalBinary reverses MarshalBinary.
func (c *Chain) UnmarshalBinary(data []byte) error {
	if len(data) != sha256.Size+16 {
		return errors.New("not a hash chain")
	}
	counts := data[copy(c.head[:], data):]
	c.frames, c.events = binary.BigEndian.Uint64(counts), binary.BigEndian.Uint64(counts[8:])
	return nil
}
