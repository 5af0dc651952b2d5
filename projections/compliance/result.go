package compliance

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/status"
)

// Result is the judgement of the run, once its model is finished.
func (j *Judge) Result() Result {
	if j.model.Case != nil && !j.caseKnown && !j.isLive {
		// The case came after the first process, so read the run again under the case's policy.
		m := model.New(j.model.Run)
		m.Case, j = j.model.Case, Follow(m, audit.Follow(m, j.opts.Policies), j.opts)
		m.Read()
	}
	var r Result
	j.classifyFindings(&r)
	j.classifyGaps(&r)
	switch {
	case len(r.Findings) > 0:
		r.Status = status.Fail
	case len(r.Gaps) > 0:
		r.Status = status.Inconclusive
	default:
		r.Status = status.Pass
	}
	start := j.model.Start
	run := Run{ID: start.ID, Case: start.Case, Host: start.Host, Labels: start.Labels, Nested: start.Nested, Status: r.Status, Policy: j.policy.Name, Events: j.model.Events}
	run.anchorFile, run.anchorLine, run.end = j.anchorFile(), max(j.policy.Extends, 1), r.mark()
	run.Segments = segmentsOf(&j.model.Run, r.Findings, j.spoilingGaps())
	run.Unsettled, run.Job = j.log.Waiting, j.job
	r.Runs = []Run{run}
	return r
}

// anchorFile is the policy's file, else the case's, else where a policy would stand.
func (j *Judge) anchorFile() string {
	switch own := j.model.Case; {
	case j.policy.Name != policy.BuiltinName && j.policy.Name != "":
		return j.policy.Name
	case own != nil && own.File != "":
		return own.File
	default:
		return policy.FileName
	}
}

// A disposition says what a finding or a gap does to the answer.
type disposition uint8

const (
	// failing is a finding that fails the run, or a gap that makes it inconclusive.
	failing disposition = iota
	waived
	// harmless is a blocked attempt, or a gap in evidence that is not judged.
	harmless
)

func (j *Judge) classifyFindings(r *Result) {
	lists := [...]*[]Finding{failing: &r.Findings, waived: &r.Waived, harmless: &r.Blocked}
	for _, f := range j.findings.sorted() {
		list := lists[j.classify(f)]
		*list = append(*list, *j.copyOf(f))
	}
}

// classify also gives the finding its waiver, which must hold on the day of its last event.
func (j *Judge) classify(f *Finding) disposition {
	if counts := !f.Attempt || j.policy.FailAttempts && !f.doubtful; !counts {
		return harmless
	}
	if f.Waivable() {
		f.Waiver = j.waiver(f.last, func(w *policy.Waiver) bool { return w.Finding == f.ID && !slices.Contains(f.notWaivedBy, w) })
	}
	if f.Waiver.holds() {
		return waived
	}
	return failing
}

// copyOf returns a finding as it stands, which later events leave alone.
func (j *Judge) copyOf(f *Finding) *Finding {
	now := *f
	now.Run = j.model.Run.SegmentOf(f.Events[0])
	now.Events, now.Programs = slices.Clone(f.Events), slices.Clone(f.Programs)
	now.Steps = slices.Clone(f.Steps)
	return &now
}

func (j *Judge) classifyGaps(r *Result) {
	lists := [...]*[]Gap{failing: &r.Gaps, waived: &r.WaivedGaps, harmless: &r.OtherGaps}
	for _, found := range j.allGaps() {
		g, standing := j.classifyGap(found)
		*lists[standing] = append(*lists[standing], g)
	}
}

func (j *Judge) allGaps() []*model.Gap {
	all := slices.Concat(j.model.Gaps.All, j.gaps.All, j.draftGaps)
	if j.draft != nil {
		all = slices.DeleteFunc(all, j.log.IsExcused)
	}
	// A gap with no event has the seq 0, which this puts last.
	slices.SortStableFunc(all, func(a, b *model.Gap) int { return cmp.Compare(a.Seq()-1, b.Seq()-1) })
	return all
}

// spoilingGaps returns those that make the run inconclusive.
func (j *Judge) spoilingGaps() []*model.Gap {
	return slices.DeleteFunc(j.allGaps(), func(found *model.Gap) bool {
		_, standing := j.classifyGap(found)
		return standing != failing
	})
}

func (j *Judge) classifyGap(found *model.Gap) (Gap, disposition) {
	g := Gap{
		Kind: found.Kind, Case: j.model.Start.Case, Run: j.model.Run.SegmentOf(found.Seq()),
		Reason: found.Reason, Spoils: found.Spoils, Count: found.Times, Events: slices.Clone(found.Events),
	}
	if !j.spoiledBy(found) {
		return g, harmless
	}
	if g.Kind.Waivable() {
		g.Waiver = j.waiver(j.lastGap, func(w *policy.Waiver) bool { return w.Gap != "" && w.Gap == g.Kind && j.policy.Waives(w) })
	}
	if g.Waiver.holds() {
		return g, waived
	}
	return g, failing
}

// spoiledBy reports whether a gap touches what was judged. The rule
// evidence-touched does not widen that, or no policy could judge a log alone.
func (j *Judge) spoiledBy(g *model.Gap) bool {
	alwaysCounts := len(g.Spoils) == 0 || !g.Kind.Waivable()
	spoilsDraft := j.draft != nil && g.Affects(j.draft.needs...)
	spoilsAnswer := g.Affects(event.Log, event.Digests) || g.Affects(j.needs...)
	return alwaysCounts || spoilsDraft || spoilsAnswer
}

// A Waiver is the policy's waiver for a finding or a gap.
type Waiver struct {
	policy.Waiver
	// Expired means that it no longer has any effect.
	Expired bool `json:"expired"`
}

func (w *Waiver) holds() bool { return w != nil && !w.Expired }

// waiver returns the first that passes a test and still holds, or else one that has expired.
// A recording may outlast a waiver, so the day is that of the act.
func (j *Judge) waiver(at event.Time, test func(*policy.Waiver) bool) *Waiver {
	day := cmp.Or(j.opts.AsOf, max(at, j.model.Start.Time).UTC())
	var found *Waiver
	for i := range j.policy.Waivers {
		if w := &j.policy.Waivers[i]; !found.holds() && test(w) {
			found = &Waiver{Waiver: *w, Expired: !w.Holds(day)}
		}
	}
	return found
}
