package daemon

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/recorder/daemon/protocol"
)

// clientKinds lists what a client may publish. The kernel's events, and a run's start and end, are the daemon's.
var clientKinds = map[event.Source][]event.Kind{
	event.SourceRunner:   {event.KindCase, event.KindCheck, event.KindDigest, event.KindStep, event.KindGap, event.KindNote},
	event.SourceApp:      {event.KindClaim, event.KindGap, event.KindNote},
	event.SourceRecorder: {event.KindStep, event.KindGap, event.KindNote},
}

// daemonTopics are those of the notes that projections take for the monitor's word.
var daemonTopics = []string{event.TopicNested, event.TopicAcrec, "attached"}

// clientEvent builds the event to store from the parts that its kind has, and nothing else that was sent.
func clientEvent(sent *protocol.Event, now event.Time) (*event.Event, error) {
	if !slices.Contains(clientKinds[sent.Source], sent.Kind) {
		return nil, fmt.Errorf("a client cannot publish an event of the kind %s from the source %s", sent.Kind, sent.Source)
	}
	e := &event.Event{Time: min(sent.Time, now), Source: sent.Source, Kind: sent.Kind, PID: sent.PID}
	switch detail := sent.Unpack().Detail; e.Kind {
	case event.KindCase:
		e.Case = detail.Case
	case event.KindCheck:
		e.Check = detail.Check
	case event.KindDigest:
		e.Path, e.Digest = sent.Path, detail.Digest
	case event.KindStep:
		e.Step = detail.Step
	case event.KindClaim:
		e.Claim, e.Fingerprint = detail.Claim, detail.Fingerprint
	case event.KindGap:
		e.Gap = detail.Gap
	case event.KindNote:
		e.Note = detail.Note
	}
	if e.Complete(); e.Note != nil && slices.Contains(daemonTopics, e.Note.Topic) {
		return nil, fmt.Errorf("a client cannot publish a note on the topic %q", e.Note.Topic)
	}
	return e, nil
}
