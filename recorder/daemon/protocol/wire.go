package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/acrec/acrec/bus/archive"
)

// The largest Request, and the largest Message, which has room for any frame.
const (
	MaxRequest = 4 << 20
	MaxMessage = 33 << 20

	lengthSize = 4
)

// ErrTooLarge matches the error for a message that is over its limit.
var ErrTooLarge = errors.New("the message is too large")

// Encode returns a Request or a Message as it is sent.
func Encode(v any) ([]byte, error) {
	body, err := archive.Marshal(v)
	if err != nil {
		return nil, err
	}
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+len(body)), uint32(len(body))), body...), nil
}

// Read returns the next message's CBOR, for Decode. It reads no further.
func Read(r io.Reader, limit int) ([]byte, error) {
	size, err := ReadSize(r, limit)
	if err != nil {
		return nil, err
	}
	body := make([]byte, size)
	_, err = io.ReadFull(r, body)
	return body, err
}

// ReadSize reads how many bytes of CBOR follow.
func ReadSize(r io.Reader, limit int) (int, error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return 0, err
	}
	size := int64(binary.BigEndian.Uint32(length[:]))
	if size > int64(limit) {
		return 0, tooLarge(size, limit)
	}
	return int(size), nil
}

// Decode fills in a Request or a Message.
func Decode(body []byte, v any) error {
	if err := archive.Unmarshal(body, v); err != nil {
		return fmt.Errorf("the message cannot be read: %w", err)
	}
	return nil
}

func tooLarge(size int64, limit int) error {
	return fmt.Errorf("%w: it has %d bytes, and the limit is %d MiB", ErrTooLarge, size, limit>>20)
}
