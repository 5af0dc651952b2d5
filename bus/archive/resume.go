package archive

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
)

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
