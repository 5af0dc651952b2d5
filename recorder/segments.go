package recorder

import (
	"errors"
	"syscall"
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/recorder/internal/forward"
)

// MinSegment is the least Options.Segment. A seam itself takes some tens of milliseconds.
const MinSegment = 100 * time.Millisecond

// cutRegularly cuts a seam every Options.Segment, and returns a function that ends that.
func (r *Recording) cutRegularly() (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		timer := time.NewTicker(r.opts.Segment)
		defer timer.Stop()
		for failing := false; ; {
			select {
			case <-stopping:
				return
			case <-timer.C:
			}
			if r.onlyIdleHelpersAreLeft() {
				continue // gpg-agent would fill the store with empty segments
			}
			_, err := r.Cut(event.RunEnd{}) // any other error is in the run by now, and Seal returns it
			notCut := errors.Is(err, store.ErrNotCut)
			if notCut && !failing {
				r.Publish(event.NewNote(event.SourceRecorder, "seam-failed", err.Error()+"; this segment goes on until one can be begun"))
			}
			failing = notCut
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func (r *Recording) onlyIdleHelpersAreLeft() bool {
	r.sealing.Lock()
	defer r.sealing.Unlock()
	return r.survivors != nil && event.AllIdle(r.survivors())
}

// shutdownTime is how long after a signal the end of a service is put down to it.
// One that lived on for longer took the signal for something else, as nginx takes SIGHUP.
const shutdownTime = 5 * time.Minute

// noteSignals says whether the command ended because acrec was told to stop. For a
// recording in segments, that is the normal way to end. Call it once the command has ended.
func (r *Recording) noteSignals(end *event.RunEnd, signals *forward.Forwarder) {
	end.Cancelled = signals.Cancelled()
	if r.opts.Segment == 0 || !end.Cancelled {
		return
	}
	since := time.Now().Add(-shutdownTime)
	requested := signals.GotSince(since, syscall.SIGINT, syscall.SIGTERM)
	if requested && end.Stopped == "" {
		end.Stopped = event.StoppedOnRequest
	}
	end.Cancelled = !requested && signals.GotSince(since, syscall.SIGHUP, syscall.SIGQUIT)
}
