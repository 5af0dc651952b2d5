package archive

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
)

// StartOf returns the start of the run whose first frame this is. For any other frame or mark it is nil, and costs next to nothing.
func StartOf(data []byte) *event.RunStart {
	if header, err := frame.ReadHeader(data); err != nil || header.Number != 1 {
		return nil
	}
	start, _ := frame.ReadStart(data) // nil if it cannot be read
	return start
}
