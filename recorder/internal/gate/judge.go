package gate

import (
	_ "embed" // for policy.yaml
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/pattern"
	"github.com/acrec/acrec/guard/sandbox"
	"github.com/acrec/acrec/projections/adversarial"
	"github.com/acrec/acrec/projections/compliance"
)

//go:embed policy.yaml
var shippedPolicy string

// Policy returns the policy that a run with these options would be judged by.
func Policy(o Options) (string, error) {
	var in inputs
	err := in.loadSubjects(o)
	return policyText(in.paths(), o.Recording.Sandbox), err
}

func policyText(subjects []string, box *sandbox.Options) string {
	const workspace = "      - \"${workspace}\"\n"
	kept := workspace
	for _, name := range subjects {
		kept += "      - " + strconv.Quote("${workspace}/"+pattern.Quote(name)) + "\n"
	}
	text := shippedPolicy
	if box.AllowNetwork {
		text, _, _ = strings.Cut(text, "network:")
	}
	return strings.Replace(text, workspace, kept, 1)
}

// maxBuffered bounds the events that are held for one judgement.
const maxBuffered = 1_000_000

// An eventBuffer holds the events of a step until they are judged, because a run cannot be
// read before it is sealed.
type eventBuffer struct {
	start    event.RunStart
	subjects []string

	mu     sync.Mutex
	events []event.Event
	// used says of each subject whether it has been read or run.
	used []bool
}

func newEventBuffer(start event.RunStart, subjects []string) *eventBuffer {
	b := &eventBuffer{start: start, used: make([]bool, len(subjects))}
	for _, name := range subjects {
		b.subjects = append(b.subjects, filepath.Join(start.Workspace, name))
	}
	return b
}

// Publish implements event.Publisher.
func (b *eventBuffer) Publish(e *event.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	reads := e.Op == event.OpOpen && e.Access == event.Read
	uses := reads || e.Kind == event.KindExec
	if i := slices.Index(b.subjects, e.Path); i >= 0 && uses && e.Outcome == event.OK {
		b.used[i] = true
	}
	switch {
	case len(b.events) > maxBuffered:
	case len(b.events) == maxBuffered:
		b.events = append(b.events, *event.NewGap(event.SourceRecorder, event.GapLostEvents, "there are too many events to judge", event.Everything))
	default:
		b.events = append(b.events, *e)
	}
}

// take returns the events so far as a run of their own, and forgets them.
func (b *eventBuffer) take() event.Run {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.events
	b.events = nil
	return event.Run{
		Start: b.start, End: &event.RunEnd{}, State: event.Sealed, Trusted: true, Count: uint64(len(events)),
		Events: func(yield func(*event.Event) bool) {
			for i := range events {
				if !yield(&events[i]) {
					return
				}
			}
		},
	}
}

// judge checks the events of the last execution against the policy.
func (w *workflow) judge(what string) *ending {
	judged := compliance.Project([]event.Run{w.events.take()}, w.judgement)
	w.noteGaps(judged)
	for _, f := range judged.Findings {
		w.result.Findings = append(w.result.Findings, fmt.Sprintf("%s: %s", f.Rule, f.Message))
	}
	if found := w.result.Findings; len(found) > 0 {
		return w.record("judge-"+what, stop(adversarial.BlockedOperation, "the %s did what the policy forbids: %s", what, joinFirstFew(found)), found...)
	}
	return w.record("judge-"+what, nil)
}

// noteGaps keeps every gap but one in host names, which the policy never needs.
func (w *workflow) noteGaps(judged compliance.Result) {
	for _, gap := range slices.Concat(judged.Gaps, judged.OtherGaps) {
		text := "a gap in the recording: " + gap.Reason
		if !slices.Equal(gap.Spoils, []event.Evidence{event.Names}) && !slices.Contains(w.gaps, text) {
			w.gaps = append(w.gaps, text)
		}
	}
}
