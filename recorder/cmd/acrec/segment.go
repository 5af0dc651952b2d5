package main

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/recorder"
)

func (r *record) segmentFlag(cmd *cobra.Command) {
	cmd.Flags().Func("segment", "seal a segment this often, as a `time` like 1h; SIGINT or SIGTERM then ends the recording normally", func(text string) (err error) {
		if r.opts.Segment, err = parseDuration(text); err == nil && r.opts.Segment < recorder.MinSegment {
			err = fmt.Errorf("a segment lasts at least %s", recorder.MinSegment)
		}
		return err
	})
}

// stoppedAsAsked reports whether the command's status only says that it obeyed a request to stop.
func stoppedAsAsked(end *event.RunEnd) bool {
	if end.Stopped != event.StoppedOnRequest || end.Exit == nil {
		return false
	}
	return slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM}, syscall.Signal(end.Exit.Status()-128))
}

// wholeRecording joins a recording's last segment to those before it. If one has gone,
// the rest cannot pass for the whole.
func (r *record) wholeRecording(last event.Run) event.Run {
	segments, trust := []event.Run{last}, token.TrustKeys(token.PublicKey(last.Signer))
	for first := &last; archive.Place(first).Number > 1; first = &segments[len(segments)-1] {
		entry := archive.Open(r.opts.Site.Store.Path(first.Start.Segment.Previous)).Entry(trust)
		if entry.Run.Signer == "" || archive.Place(&entry.Run).Number >= first.Start.Segment.Number {
			archive.MarkIncomplete(&segments[len(segments)-1], archive.MissingBefore(first, 1))
			break
		}
		segments = append(segments, entry.LoadSegment())
	}
	slices.Reverse(segments)
	return archive.Join(segments...)
}

// describeRecorded says what was recorded, given its last run, and the name by which commands take all of it.
func describeRecorded(last *event.Run) (name, text string) {
	place := archive.Place(last)
	events := render.Count(place.EventsBefore+last.Count, "event")
	if place.Number == 1 {
		return last.Start.ID, fmt.Sprintf("run %s: %s", last.Start.ID, events)
	}
	name = "series:" + place.Series
	return name, fmt.Sprintf("%s: %s in %d segments", name, events, place.Number)
}
