package wire

import (
	"bytes"
	"errors"
	"testing"

	"github.com/acrec/acrec/bus/event"
)

// Whatever a peer sends is either refused or means the same when it is sent on.
func FuzzDecode(f *testing.F) {
	start := &event.RunStart{ID: "0123456789ab", Host: "h", Labels: map[string]string{"k": "v"}}
	for _, message := range []any{
		Request{Version: Version, Verb: Append, Token: "t", Run: Name{"h", start.ID}, Frames: [][]byte{{1}}},
		Reply{Summaries: []Summary{Summarize(start, event.Live)}, Record: &Record{Start: start}, More: true},
	} {
		data, err := Encode(message)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		settles[Request](t, data)
		settles[Reply](t, data)
	})
}

func settles[T any](t *testing.T, data []byte) {
	var first, second T
	if Decode(data, &first) != nil {
		return
	}
	once, err1 := Encode(first)
	err2 := Decode(once, &second)
	twice, err3 := Encode(second)
	if err := errors.Join(err1, err2, err3); err != nil || !bytes.Equal(once, twice) {
		t.Errorf("%+v came back as %+v: %v", first, second, err)
	}
}
