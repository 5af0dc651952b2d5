package selection

import (
	"errors"
	"slices"
	"time"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/token"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/status"
	"github.com/acrec/acrec/projections/verdicts"
	"github.com/acrec/acrec/recorder"
	"github.com/acrec/acrec/recorder/daemon/folder"
)

// A Retention says which runs to keep. A run is kept if any field says so.
type Retention struct {
	Since  event.Time
	Newest uint
	// Fixes keeps the runs that the state of a fix rests on.
	Fixes fixes.Options
	// Checkout keeps the runs by which that code does not pass, under the policies of Fixes.
	// Outside git it is zero, and keeps the runs that fail.
	Checkout event.Revision
}

// Pruned says what a Retention does to a store.
type Pruned struct {
	Expired []event.Run
	// Proofs and Failures count the runs that were old enough to go, and are kept for Fixes and for Checkout.
	Proofs, Failures int

	series   []prunedSeries
	restorer *restorer
}

// A prunedSeries is one that loses its segments up to a number.
type prunedSeries struct {
	id      string
	through int
	// gone means that it has no others.
	gone bool
}

// Plan works out which runs to delete. A live run is never among them, and a series
// loses only its oldest segments.
func (r Retention) Plan(site *recorder.Site) (Pruned, error) {
	if daemon := folder.Around(site.Store.Dir()); daemon != "" {
		return Pruned{}, errDaemonsFolder(daemon)
	}
	// Trusting every signer keeps the proofs that a reader with --trust would accept.
	source := siteSource(site, token.TrustAny)
	all, err := Query{Mode: All}.choose(source)
	if err != nil {
		return Pruned{}, err
	}
	var proofs []string
	if r.Checkout.Known() {
		r.Fixes.Now = &r.Checkout
	}
	if len(r.Fixes.Fixes) > 0 {
		r.Fixes.Retired = site.Retired(all.Runs)
		checkedOut := fixes.Project(all.Runs, r.Fixes)
		// The checked-out code may have no runs yet. Its first will need the newest commit's proofs.
		r.Fixes.Now = nil
		newest := fixes.Project(all.Runs, r.Fixes)
		proofs = append(checkedOut.Evidence(), newest.Evidence()...)
	}
	failures, err := r.failures(source, proofs)
	pruned := Pruned{restorer: source.restorer}
	firstKept := r.firstOfNewest(all.Stored)
	for _, group := range recordings(all.Stored) {
		segments := pick(all.Stored, group)
		old := 0
		for old < len(group) && group[old] < firstKept && r.isOld(segments[old:]) {
			old++
		}
		// What is kept of a command's survivors needs the segment that names them.
		for old > 0 && old < len(segments) && archive.LeftOnlyIdle(&segments[old-1]) {
			old--
		}
		expired := segments[:old]
		if i := slices.IndexFunc(expired, func(run event.Run) bool { return slices.Contains(proofs, run.Start.ID) }); i >= 0 {
			pruned.Proofs, expired = pruned.Proofs+len(expired)-i, expired[:i]
		}
		if i := slices.IndexFunc(expired, func(run event.Run) bool { return failures[run.Start.ID] }); i >= 0 {
			pruned.Failures, expired = pruned.Failures+len(expired)-i, expired[:i]
		}
		pruned.add(expired, len(expired) == len(segments))
	}
	return pruned, err
}

// firstOfNewest returns the index from which runs are kept as the newest. Nested runs do not push others out.
func (r Retention) firstOfNewest(runs []event.Run) int {
	first := len(runs)
	for counted := uint(0); first > 0 && counted < r.Newest; {
		if first--; !runs[first].Start.Nested {
			counted++
		}
	}
	return first
}

// seamTime is far longer than a recorder takes from sealing one segment to listing the next.
const seamTime = time.Minute

// isOld reports whether the first of a recording's segments is old enough to go.
func (r Retention) isOld(segments []event.Run) bool {
	run := dated(segments[0])
	if run.File == "" || run.Start.Time >= r.Since || reaches(&run, r.Since) {
		return false
	}
	// A recorder reads its newest sealed segment to begin the next.
	if len(segments) > 1 {
		return segments[1].State != event.Live
	}
	return !run.GoesOn() || time.Since(run.End.Time.UTC()) > seamTime
}

func (p *Pruned) add(expired []event.Run, gone bool) {
	for _, run := range expired {
		p.Expired = append(p.Expired, dated(run))
	}
	if n := len(expired); n > 0 && expired[n-1].Series() != "" {
		p.series = append(p.series, prunedSeries{expired[n-1].Series(), archive.Place(&expired[n-1]).Number, gone})
	}
}

// failures returns the ids of the runs without which the checked-out code would
// look better than it is. Its cases stay or go together: a later pass may have
// replaced a failure, and the first run of a batch would miss the others.
func (r Retention) failures(source source, proofs []string) (map[string]bool, error) {
	current, err := Query{Mode: JudgeCases, Checkout: r.Checkout}.choose(source)
	policies, today := r.Fixes.Policies, time.Now().UTC()
	kept := map[string]bool{}
	var caseRuns []string
	keepCases := false
	// Outside git no later commit retires a run, so a mere gap would stay for ever.
	inGit := r.Checkout.Known()
	mayGo := func(s status.Status) bool { return s == status.Pass || !inGit && s != status.Fail }
	passes := func(run event.Run) bool {
		return mayGo(compliance.Project([]event.Run{run}, compliance.Options{Policies: policies, AsOf: today}).Status)
	}
	for _, run := range current.Runs {
		if isUnreadable(&run) {
			continue // it has no commit, and would stay for ever
		}
		id := run.Start.ID
		if !passes(run) {
			kept[current.firstAtFault(&run, passes)] = true
		}
		if run.Case() != nil {
			caseRuns = append(caseRuns, id)
			isProof := inGit && slices.Contains(proofs, id)
			keepCases = keepCases || kept[id] || isProof
		}
	}
	if keepCases || !mayGo(verdicts.Project(current.Cases(), verdicts.Options{Latest: true, Policies: policies, AsOf: today}).Status) {
		for _, id := range caseRuns {
			kept[id] = true
		}
	}
	return kept, err
}

// firstAtFault returns the id of the first segment of a run that does not pass by itself.
// The honest ones before it can go, or a service that lives on could never be pruned.
func (c Chosen) firstAtFault(run *event.Run, passes func(event.Run) bool) string {
	for _, part := range run.Parts {
		i := slices.IndexFunc(c.Stored, func(stored event.Run) bool { return stored.Start.ID == part.ID })
		if !passes(c.Stored[i]) {
			return part.ID
		}
	}
	return run.Start.ID
}

// Delete removes the expired runs from the store. It signs a note of what each series loses,
// by which a reader tells pruned segments from missing ones.
func (p Pruned) Delete(site *recorder.Site) (err error) {
	if p.restorer != nil {
		if err := p.restorer.notePruned(p.Expired); err != nil {
			return err
		}
	}
	for _, series := range p.series {
		key, err := site.Key()
		if err == nil {
			err = site.Store.NotePruned(series.id, series.through, key)
		}
		if err != nil {
			return err
		}
	}
	stuck := map[string]bool{} // to go on past a segment that stays would make a hole
	for _, run := range p.Expired {
		if p.restorer.standsIn(&run) {
			continue
		}
		if series := run.Series(); series == "" || !stuck[series] {
			failure := site.Store.Remove(run.File)
			stuck[series], err = failure != nil, errors.Join(err, failure)
		}
	}
	for _, series := range p.series {
		if series.gone && !stuck[series.id] {
			site.Store.ForgetPruned(series.id)
		}
	}
	return err
}
