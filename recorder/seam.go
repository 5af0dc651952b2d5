package recorder

import (
	"cmp"
	"errors"
	"slices"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/store"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/producers/runner"
	"github.com/acrec/acrec/recorder/daemon/protocol"
	"github.com/acrec/acrec/recorder/internal/carried"
)

// Cut seals all that has been recorded as a segment, and returns it. The witnesses go on into the
// next segment. end holds what only the caller knows, such as the command's exit and its survivors.
//
// After an error that matches store.ErrNotCut, the segment goes on as it was, and Cut can be tried again.
// After any other, the next segment has begun, and Seal returns the error too. Call Seal in either case.
func (r *Recording) Cut(end event.RunEnd) (event.Run, error) {
	r.sealing.Lock()
	defer r.sealing.Unlock()
	// This comes before the comparison, so that every change falls within one segment or both.
	snapshot := runner.TakeSnapshot(&r.start, r.opts.Site.repository())
	if end.Exit != nil {
		r.daemon.need(protocol.Writes) // for commandEnd
	}
	if r.monitor != nil {
		r.monitor.Sync() // a loss belongs to the segment that lacks the events
	}
	if event.AllIdle(end.Survivors) { // the work is done, and such helpers may never end
		r.digests.Finish(r)
	}
	r.describeSeam(&end)
	r.noteLosses()
	r.repeats.SetCutting(true, r.publishAgain)
	path, err := r.keeper.Cut(*r.masker.Detail(event.Detail{End: &end}).End, r.nextStart())
	r.repeats.SetCutting(false, r.publishAgain)
	if errors.Is(err, store.ErrNotCut) {
		return event.Run{}, err
	}
	r.segmentSnapshot = &snapshot
	if watch := r.agents.Load(); watch != nil && watch.missedLog() != nil {
		r.lasting = withGap(r.lasting, *watch.missedLog())
	}
	if err != nil {
		r.seamErr = cmp.Or(r.seamErr, err)
		r.Publish(event.NewNote(event.SourceRecorder, "segment-not-stored", err.Error()))
	}
	sealed := r.carryFrom(path)
	if err != nil {
		return event.Run{}, err
	}
	if r.opts.Sealed != nil {
		r.opts.Sealed(sealed)
	}
	return sealed, nil
}

// ListSurvivors has each later Cut ask which processes the command has left running, unless its caller says.
func (r *Recording) ListSurvivors(list func() []event.Survivor) {
	r.sealing.Lock()
	defer r.sealing.Unlock()
	r.survivors = list
}

func (r *Recording) describeSeam(end *event.RunEnd) {
	end.Revision = r.revisionAtEnd()
	r.compareFiles(end)
	if watch := r.agents.Load(); watch != nil {
		end.Agents, end.OpenGaps = watch.seam()
	}
	if r.tailer != nil {
		end.OpenGaps = append(end.OpenGaps, r.tailer.Seam()...)
	}
	end.OpenGaps = append(end.OpenGaps, r.lasting...)
	if end.Survivors == nil && r.survivors != nil {
		end.Survivors = r.survivors()
	}
	if end.Exit != nil {
		r.left.Store(newCommandEnd(*end))
	}
}

// publishAgain stores a gap past the filter of repeats.
func (r *Recording) publishAgain(gap *event.Event) {
	gap.Detail = r.masker.Detail(gap.Detail)
	r.keeper.Publish(gap)
}

// withGap adds a gap to a list, unless one of its kind is there.
func withGap(gaps []event.Gap, gap event.Gap) []event.Gap {
	if slices.ContainsFunc(gaps, func(other event.Gap) bool { return other.Kind == gap.Kind }) {
		return gaps
	}
	return append(gaps, gap)
}

func (r *Recording) read(path string) event.Run {
	return archive.Open(path).Run(token.TrustKeys(r.keeper.Signer()))
}

// carryFrom reads a sealed segment back, and stores what the new one needs of it. If that
// fails, acrec has lost track of the live processes, which spoils every later segment.
func (r *Recording) carryFrom(path string) event.Run {
	sealed := r.read(path)
	if sealed.State != event.Sealed {
		reason := "an earlier segment is lost, and with it what is known of the processes that ran then"
		r.lasting = withGap(r.lasting, event.Gap{Kind: event.GapMissingRun, Reason: reason, Spoils: []event.Evidence{event.Everything}})
	}
	if local, ok := r.keeper.(*localKeeper); ok { // the daemon carries from its own copy
		local.Carry(carried.From(sealed))
	}
	return sealed
}

// nextStart describes the next segment. It says what the first did of the command, its code and its
// folders: looking again would let the command choose which links and files are trusted. Only the
// machine's name servers are brought up to date, since a new lease changes them.
func (r *Recording) nextStart() event.RunStart {
	start, now := r.start, event.RunStart{Host: r.start.Host, UID: r.start.UID}
	runner.Describe(&now, r.opts.Env)
	start.ID, start.Planned = archive.NewID(), nil
	start.Resolvers, start.SearchDomains = union(start.Resolvers, now.Resolvers), union(start.SearchDomains, now.SearchDomains)
	return start
}

func union(first, more []string) []string {
	return slices.Concat(first, slices.DeleteFunc(more, func(s string) bool { return slices.Contains(first, s) }))
}
