package recorder

import (
	"fmt"
	"io"

	"github.com/acrec/acrec/bus/event"
)

// Ingest makes a run of the audit logs alone, each read from its start. A
// FORMAT:- log is read from stdin.
func Ingest(opts Options, stdin io.Reader) (event.Run, error) {
	opts.logsOnly = true
	r, err := Begin(opts)
	if err != nil {
		return event.Run{}, err
	}
	r.Publish(event.NewGap(event.SourceRecorder, event.GapNoMonitor, "the run was made from logs alone, so the kernel saw none of it", event.KernelEvidence()...))
	if log := r.StdoutLog(); log != nil {
		if _, err := io.Copy(log, stdin); err != nil {
			r.Discard()
			return event.Run{}, fmt.Errorf("reading the log from stdin: %w", err)
		}
	}
	return r.Seal(event.RunEnd{})
}
