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
)

// Cut seals all that has been recorded as a segment, and returns it. The witnesses go on into the
// next segment. end holds what only the caller knows, such as the command's exit and its survivors.
//
// After an error that matches store.ErrNotCut, the segment goes on as it was, and Cut can be tried again.
// After any other, the next segment has begun, with a gap. Call Seal in either case.
func (r *Recording) Cut(end event.RunEnd) (event.Run, error) {
	r.sealing.Lock()
	defer r.sealing.Unlock()
	// This comes before the comparison, so that every change falls within one segment or both.
	snapshot := runner.TakeSnapshot(&r.start, r.opts.Site.repository())
	if r.worksInProject() {
		end.Revision = runner.Revision(r.opts.Site.Project)
	}
	r.compareFiles(&end)
	if watch := r.agents.Load(); watch != nil {
		end.Agents = watch.met()
	}
	r.noteLosses()
	path, err := r.live.Cut(r.key, *r.masker.Detail(event.Detail{End: &end}).End, r.nextStart())
	if errors.Is(err, store.ErrNotCut) {
		return event.Run{}, err
	}
	r.segmentSnapshot = &snapshot
	var sealed event.Run
	if err == nil {
		sealed = r.read(path)
		err = r.carry(sealed)
	}
	if err != nil {
		r.Publish(event.NewGap(event.SourceRecorder, event.GapMissingRun, "an earlier segment is missing: "+err.Error(), event.Everything))
		return event.Run{}, err
	}
	if r.opts.Sealed != nil {
		r.opts.Sealed(sealed)
	}
	return sealed, nil
}

func (r *Recording) read(path string) event.Run {
	return archive.Open(path).Run(token.TrustKeys(r.key.Public()))
}

// carry stores what the new segment needs of a sealed one.
func (r *Recording) carry(sealed event.Run) error {
	if sealed.State != event.Sealed {
		return errors.New("run " + sealed.Start.ID + " cannot be read back: " + cmp.Or(sealed.Problem, string(sealed.State)))
	}
	return nil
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

// compareFiles says which protected files are as they were. That must hold since the series began, for the
// segments read together, and since this segment began, for it read alone.
func (r *Recording) compareFiles(end *event.RunEnd) {
	r.snapshot.Compare(end)
	if r.segmentSnapshot == nil {
		return
	}
	var lately event.RunEnd
	r.segmentSnapshot.Compare(&lately)
	harmless := slices.Concat(end.Unchanged, end.Committed)
	unchanged := end.Unchanged
	end.Unchanged, end.Committed = nil, nil
	for _, file := range slices.Sorted(slices.Values(harmless)) {
		switch same := slices.Contains(lately.Unchanged, file); {
		case same && slices.Contains(unchanged, file):
			end.Unchanged = append(end.Unchanged, file)
		case same, slices.Contains(lately.Committed, file):
			end.Committed = append(end.Committed, file)
		}
	}
}
