package frame

import (
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// maxValues bounds the CBOR values in one frame's details. MaxSize alone would
// not bound the reader's memory: one byte can stand for a whole struct.
const maxValues = 1 << 19

// tooManyValues takes details that are well-formed CBOR.
func tooManyValues(details []cbor.RawMessage) bool {
	size, values := 0, 0
	for _, detail := range details {
		size += len(detail)
	}
	if size <= maxValues {
		return false
	}
	for _, detail := range details {
		values += countValues(detail)
	}
	return values > maxValues
}

// countValues steps from head to head (RFC 8949, section 3).
func countValues(data []byte) (count int) {
	const byteString, textString = 2, 3
	for ; len(data) > 0; count++ {
		major, argument := data[0]>>5, uint64(data[0]&31)
		data = data[1:]
		switch {
		case argument > 27: // an indefinite length, or its end
			argument = 0
		case argument >= 24:
			width := min(1<<(argument-24), len(data))
			argument = 0
			for _, b := range data[:width] {
				argument = argument<<8 | uint64(b)
			}
			data = data[width:]
		}
		if major == byteString || major == textString {
			data = data[min(argument, uint64(len(data))):]
		}
	}
	return count
}

// UnmarshalBounded is Unmarshal for data that may hold no more values than a frame.
func UnmarshalBounded(data []byte, v any) error {
	if tooManyValues([]cbor.RawMessage{data}) {
		return errTooManyValues
	}
	return Unmarshal(data, v)
}

var errTooManyValues = fmt.Errorf("it holds over the limit of %d values", maxValues)
