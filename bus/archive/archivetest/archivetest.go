// Package archivetest makes run files from made-up runs, for tests and
// benchmarks. It stands here because only the bus can build a frame.
package archivetest

import (
	"bufio"
	"errors"
	"os"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/guard/token"
)

// Write seals a run into a new file. Its first event must be its start.
func Write(path string, key token.Key, run event.Run) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	w := archive.NewWriter(buffer)
	var builder frame.Builder
	var source event.Source
	flush := func() {
		if builder.Len() > 0 {
			_ = w.Add(builder.Finish(w.Frames() + 1)) // Sign reports it
		}
	}
	for e := range run.Events {
		if e.Source != source || builder.Full() {
			flush()
		}
		source = e.Source
		builder.Add(e, e.Time)
	}
	flush()
	return errors.Join(w.Sign(key, run.Start, run.End), buffer.Flush(), file.Close())
}
