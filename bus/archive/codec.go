package archive

import "github.com/acrec/acrec/bus/internal/frame"

// Marshal encodes a value as a run file does its details: in CBOR, with strings as bytes.
func Marshal(v any) ([]byte, error) { return frame.Marshal(v) }

// Unmarshal reverses Marshal. It refuses more values than a frame may hold, which bounds the memory that it takes.
func Unmarshal(data []byte, v any) error { return frame.UnmarshalBounded(data, v) }
