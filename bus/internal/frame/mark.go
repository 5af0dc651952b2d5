package frame

import (
	"encoding/binary"

	"github.com/acrec/acrec/bus/event"
)

// markSize is that of a zero byte, which begins no frame, and a time.
const markSize = 9

// Mark makes the message by which a recorder says that the frames before it hold every event
// up to a time. With marks, whoever follows a run can tell a quiet witness from a late one.
// They travel among the frames of a live run, and are no part of the sealed one.
func Mark(upTo event.Time) []byte { return binary.BigEndian.AppendUint64([]byte{0}, uint64(upTo)) }

// ReadMark returns the time of a mark, or false for a frame.
func ReadMark(data []byte) (upTo event.Time, ok bool) {
	if len(data) != markSize || data[0] != 0 {
		return 0, false
	}
	return event.Time(binary.BigEndian.Uint64(data[1:])), true
}
