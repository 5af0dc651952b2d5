// Package report gathers the other projections into one web page that needs no
// server. It adds no judgement of its own: its answer is the worst of theirs.
//
// The answer, findings and grids are HTML, which reads without scripts. The
// calls, timeline, process tree and event list are drawn by assets/*.js from a bounded
// sample of each run.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/fixes"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/matrix"
	"github.com/acrec/acrec/projections/render"
	"github.com/acrec/acrec/projections/status"
)

// Options say how the runs are judged.
type Options struct {
	Compliance compliance.Options
	// Latest keeps only each case's latest verdict for each host and set of labels.
	Latest bool
	// MissingRuns are the gaps that no run is there to hold.
	MissingRuns []compliance.Gap
	// Unrecorded holds a stand-in for each case that was planned and has no whole run.
	Unrecorded []event.Run
	// StaleCases take the place of the runs with their ids, for verdicts alone: there each case must be fresh by itself.
	StaleCases []event.Run
	// Expected is what the cells of a permission matrix are held against.
	Expected matrix.Expected
	// Fixes is the fix coverage to show, or nil. It may rest on older runs too.
	Fixes *fixes.Result
}

// A Report is a page that is ready to be written.
type Report struct {
	// Status is the page's answer: the worst of all that it shows.
	Status status.Status

	content *content
}

// A content is all that the page shows. Its exported names are for the templates.
type content struct {
	// Status passes only if every one of Answers does.
	Status  status.Status
	Answers []answer

	Findings, Blocked, Waived listing[*finding]
	// Gaps count against the answer, and MinorGaps are waived or spoil nothing that is judged.
	Gaps, MinorGaps  listing[gap]
	Verdicts, Matrix *grid
	Fixes            *coverage
	Runs             []*run
	// Signers are the keys that sealed the runs.
	Signers []string
	// JobNotes say whether recorded CI jobs could reach those keys.
	JobNotes []string

	byID map[string]*run
}

// An answer is one projection's result, in a line.
type answer struct {
	Title, Section string
	Status         status.Status
	Text           string
}

// A listing is the start of a list that may be too long for a page.
type listing[T any] struct {
	Items []T
	More  int
}

// maxListed is the length of a listing.
const maxListed = 200

// hasRoom reports whether one more item fits. One that does not is counted in More.
func (l *listing[T]) hasRoom() bool {
	if len(l.Items) >= maxListed {
		l.More++
	}
	return l.More == 0
}

// Total counts the items, listed or not.
func (l listing[T]) Total() int { return len(l.Items) + l.More }

// Project judges runs, which are oldest first. It reads each twice: to judge
// it, and to sample its events around what was found.
func Project(runs []event.Run, opts Options) *Report {
	runs = withDistinctIDs(runs)
	r := &content{byID: map[string]*run{}}
	for i, source := range runs {
		r.Runs = append(r.Runs, newRun(i, source))
		r.byID[source.Start.ID] = r.Runs[i]
		for _, part := range source.Parts {
			r.byID[part.ID] = r.Runs[i]
		}
		r.Runs[i].read(source, opts.Compliance)
	}
	r.judgeCases(runs, opts)
	r.judgePolicy(runs, opts.MissingRuns)
	r.addFixes(opts.Fixes)
	r.judgeEvidence()
	r.Status = status.Pass
	for _, a := range r.Answers {
		r.Status = status.Worst(r.Status, a.Status)
	}
	r.sampleRuns(runs)
	return &Report{Status: r.Status, content: r}
}

// withDistinctIDs numbers the runs that claim an earlier one's id, as a damaged or
// forged copy does, so that what is found in one is not shown as the other's.
func withDistinctIDs(runs []event.Run) []event.Run {
	runs, taken := slices.Clone(runs), map[string]bool{}
	for i := range runs {
		start := &runs[i].Start
		for id, n := start.ID, 2; taken[start.ID]; n++ {
			start.ID = fmt.Sprintf("%s (%d)", id, n)
		}
		taken[start.ID] = true
		runs[i].Parts = slices.Clone(runs[i].Parts)
		for n := range runs[i].Parts {
			if n == 0 {
				runs[i].Parts[0].ID = start.ID
			}
			taken[runs[i].Parts[n].ID] = true
		}
	}
	return runs
}

// Subject names what was recorded: a case, or a number of runs.
func (r *content) Subject() string {
	if len(r.Runs) == 1 {
		return r.Runs[0].Name
	}
	return render.Count(len(r.Runs), "run")
}

// Origin says where and when the runs were made.
func (r *content) Origin() string {
	var hosts, commits []string
	var newest event.Time
	for _, run := range r.Runs {
		hosts, commits, newest = append(hosts, run.Host), append(commits, run.Commit), max(newest, run.start.Time)
	}
	origin := wording.Join(" · ", nameOrCount(hosts, "host"), nameOrCount(commits, "commit"), day(newest))
	if len(r.Runs) == 1 {
		return wording.Join(" · ", r.Runs[0].Ending, origin)
	}
	return origin
}

// nameOrCount names up to three distinct things, and counts more.
func nameOrCount(names []string, noun string) string {
	if names = wording.Distinct(names); len(names) > 3 {
		return render.Count(len(names), noun)
	}
	return wording.Join(", ", names...)
}

func (r *content) judgeEvidence() {
	a := answer{Title: "Evidence", Section: "runs", Status: status.Inconclusive}
	problems := map[string]int{}
	for _, run := range r.Runs {
		for _, problem := range run.problems() {
			problems[problem]++
		}
		if run.Signer != "" {
			r.Signers = append(r.Signers, run.Signer)
		}
	}
	var parts []string
	for _, problem := range slices.Sorted(maps.Keys(problems)) {
		parts = append(parts, render.Count(problems[problem], "run")+" "+problem)
	}
	switch {
	case len(r.Runs) == 0:
		parts = []string{"No run"}
	case r.Gaps.Total() > 0:
		if len(problems) == 0 {
			parts = []string{render.Count(len(r.Runs), "run") + ", sealed and trusted"}
		}
		parts, a.Section = append(parts, render.Count(r.Gaps.Total(), "gap")+" in the evidence"), "gaps"
	case len(problems) == 0:
		parts, a.Status = []string{render.Count(len(r.Runs), "run") + ", whole and trusted"}, status.Pass
	}
	if n := r.MinorGaps.Total(); n > 0 {
		parts = append(parts, render.Count(n, "gap")+" waived or outside the policy")
	}
	a.Text, r.Signers = strings.Join(parts, "; "), wording.Distinct(r.Signers)
	r.Answers = append(r.Answers, a)
}
