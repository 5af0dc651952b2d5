package report

import (
	"fmt"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/compliance"
	"github.com/acrec/acrec/projections/internal/wording"
	"github.com/acrec/acrec/projections/render"
)

// How much of one finding the page is sure to hold.
const (
	maxOccurrences = 12 // runs
	firstProofs    = 20 // events in the first of them
	laterProofs    = 2  // events in each of the others
	maxQuoted      = 3  // events written out beside the finding
	neighbours     = 5  // events on each side of the first
)

// A judgement says how a violation of the policy counts.
type judgement string

const (
	found   judgement = "finding"
	blocked judgement = "blocked"
	waived  judgement = "waived"
)

// A finding is one violation, as the first run to show it has it.
type finding struct {
	compliance.Finding
	Judgement judgement
	Seen      listing[occurrence]
	// Ancestry and Quoted are filled in from the first run's sample.
	Ancestry []string
	Quoted   []row
	// Number tells the finding from the others on the page.
	Number int
}

// An occurrence is a finding in one run.
type occurrence struct {
	Run   *run
	Count uint64
	Link  string
}

type gap struct {
	Kind       event.GapKind
	Text, Link string
	Run        *run
}

// A proof is one event that proves a violation.
type proof struct {
	seq       uint64
	violation *violation
}

// A violation is a finding in one run, whether or not the page lists it.
type violation struct {
	// judgement is empty if the finding was withdrawn later in the run.
	judgement judgement
	rule      compliance.Rule
	id        string
	listed    *finding
}

type violationKey struct {
	id      string
	attempt bool
}

// violations holds those of one run. It is filled in while the policy is applied.
type violations map[violationKey]*violation

func (all violations) of(f *compliance.Finding) *violation {
	key := violationKey{f.ID, f.Attempt}
	if all[key] == nil {
		all[key] = new(violation)
	}
	return all[key]
}

func (r *content) judgePolicy(runs []event.Run, missing []compliance.Gap) {
	var each []compliance.Result
	for _, run := range r.Runs {
		each = append(each, run.judged)
	}
	result := compliance.Join(runs, each).Lacking(missing)
	r.Findings = r.group(result.Findings, found)
	r.Blocked = r.group(result.Blocked, blocked)
	r.Waived = r.group(result.Waived, waived)
	r.Gaps, r.MinorGaps = r.listGaps(result.Gaps), r.listGaps(slices.Concat(result.WaivedGaps, result.OtherGaps))
	var policies []string
	for _, judged := range result.Runs {
		r.byID[judged.ID].worsen(judged.Status)
		r.JobNotes = append(r.JobNotes, judged.Job.Lines()...)
		if judged.Policy == policy.BuiltinName {
			judged.Policy = "the built-in policy"
		}
		policies = append(policies, judged.Policy)
	}
	r.JobNotes = wording.Distinct(r.JobNotes)
	r.Answers = slices.Insert(r.Answers, 0, answer{"Policy", "findings", result.Status, r.policyText(policies)})
}

func (r *content) policyText(policies []string) string {
	if len(policies) == 0 {
		return "Nothing was judged"
	}
	text := render.Count(r.Findings.Total(), "finding")
	if n := r.Blocked.Total(); n > 0 {
		text += ", " + render.Count(n, "blocked attempt")
	}
	if n := r.Waived.Total(); n > 0 {
		text += fmt.Sprintf(", %d waived", n)
	}
	if text += " under " + nameOrCount(policies, "policy file"); r.Gaps.Total() > 0 && r.Findings.Total() == 0 {
		text += "; missing evidence could hide a finding"
	}
	return text
}

// group lists each finding once, however many runs have it.
func (r *content) group(list []compliance.Finding, as judgement) (grouped listing[*finding]) {
	first, byID := len(r.listed()), map[string]*finding{}
	for _, f := range list {
		if _, known := byID[f.ID]; !known {
			if byID[f.ID] = nil; grouped.hasRoom() {
				byID[f.ID] = &finding{Finding: f, Judgement: as, Number: first + len(grouped.Items)}
				grouped.Items = append(grouped.Items, byID[f.ID])
			}
		}
		*r.byID[f.Run].violations.of(&f) = violation{as, f.Rule, f.ID, byID[f.ID]}
		if listed := byID[f.ID]; listed != nil {
			listed.see(r.byID[f.Run], &f)
		}
	}
	return grouped
}

// listed returns the findings on the page, in the order of their numbers.
func (r *content) listed() []*finding {
	return slices.Concat(r.Findings.Items, r.Blocked.Items, r.Waived.Items)
}

func (f *finding) see(in *run, there *compliance.Finding) {
	switch len(f.Seen.Items) {
	case maxOccurrences:
		f.Seen.More++
		return
	case 0:
		in.pin(there.Events, firstProofs)
		for seq := there.Events[0] - min(there.Events[0], neighbours); seq <= there.Events[0]+neighbours; seq++ {
			in.pinned[seq] = true
		}
	default:
		in.pin(there.Events, laterProofs)
	}
	f.Seen.Items = append(f.Seen.Items, occurrence{in, there.Count, fmt.Sprintf("%s&only=finding-%d", in.Link(), f.Number)})
}

func (r *content) listGaps(gaps []compliance.Gap) (listed listing[gap]) {
	for _, g := range gaps {
		if !listed.hasRoom() {
			continue
		}
		item := gap{Kind: g.Kind, Text: g.String(), Run: r.byID[g.Run]}
		if item.Run != nil {
			item.Link = item.Run.pin(g.Events, 1)
		}
		listed.Items = append(listed.Items, item)
	}
	return listed
}

// quoteEvents adds what the sample of its first run says of a finding.
func (f *finding) quoteEvents() {
	t := f.Seen.Items[0].Run.trace
	for _, seq := range f.Events[:min(maxQuoted, len(f.Events))] {
		if quoted := t.find(seq); quoted != nil {
			f.Quoted = append(f.Quoted, *quoted)
		}
	}
	if len(f.Quoted) > 0 {
		f.Ancestry = ancestry(f.Quoted[0].program)
	}
}
