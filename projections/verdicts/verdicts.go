// Package verdicts says whether each case holds, from the evidence in its run.
// It knows nothing of case files: what a case expects is in the run.
package verdicts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/status"
)

// A Result holds the verdicts on some runs.
type Result struct {
	Status status.Status `json:"status"`
	// Reason says what keeps the result from passing, apart from its cases.
	Reason string `json:"reason,omitempty"`
	Cases  []Case `json:"cases"`
	// Differences are the cases whose verdict depends on where they ran.
	Differences []Difference `json:"differences"`
}

// A Difference is one case with several verdicts.
type Difference struct {
	Case string `json:"case"`
	// Pass, Fail and Inconclusive list hosts, each with its labels.
	Pass         []string `json:"pass"`
	Fail         []string `json:"fail"`
	Inconclusive []string `json:"inconclusive"`
}

// Project judges the runs that were made from cases, and passes over the others.
func Project(runs []event.Run, opts Options) Result {
	var all []Case
	for _, run := range runs {
		if c, ok := Judge(run, opts); ok {
			all = append(all, c)
		}
	}
	return Collect(all, opts)
}

// Collect makes a result of the verdicts on single runs.
func Collect(all []Case, opts Options) Result {
	result := Result{Cases: MergeRepeats(all)}
	if opts.Latest {
		result.Cases = Latest(result.Cases)
	}
	slices.SortStableFunc(result.Cases, func(a, b Case) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Case, b.Case), cmp.Compare(a.Where(), b.Where()))
	})
	var verdicts []status.Status
	for _, c := range result.Cases {
		verdicts = append(verdicts, c.Verdict)
	}
	result.Status = status.Worst(verdicts...)
	if len(verdicts) == 0 {
		result.Reason = "no run was made from a case; record some with `acrec test PATH`"
	} else if !slices.ContainsFunc(result.Cases, func(c Case) bool { return !c.Advisory }) {
		result.Status = status.Worst(result.Status, status.Inconclusive)
		result.Reason = "only a recorded program has run the cases; run `acrec test` yourself, or name its runs"
	}
	result.Differences = differences(result.Cases)
	return result
}

// MergeRepeats puts the verdicts in time order, and makes one of each case's
// repeats. It is the worst of them.
func MergeRepeats(all []Case) []Case {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b Case) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Run, b.Run))
	})
	var merged []Case
	places := map[string]int{}
	for _, c := range all {
		key := fmt.Sprintf("%q %q %q %v %v", cmp.Or(c.batch, c.Run), c.Case, c.Where(), c.Revision, c.Advisory)
		if i, ok := places[key]; ok {
			merged[i] = merged[i].with(c)
		} else {
			places[key], merged = len(merged), append(merged, c)
		}
	}
	return merged
}

func (c Case) with(repeat Case) Case {
	repeats := append(slices.Clip(c.Repeats), repeat.Repeats...)
	flaky := c.Flaky || c.Verdict != repeat.Verdict
	if c.Verdict != repeat.Verdict && status.Worst(c.Verdict, repeat.Verdict) == repeat.Verdict {
		c = repeat
	}
	c.Repeats, c.Flaky = repeats, flaky
	return c
}

// Latest keeps, of verdicts in time order, each case's last for each host and set of
// labels. A run against an earlier revision never replaces one that was not. An advisory
// verdict replaces only one from the same recording, and lasts until there is one that is not advisory.
func Latest(all []Case) []Case {
	var kept []Case
	type place struct {
		name, where, outer string
		advisory           bool
	}
	places, lastOwn := map[place]int{}, map[place]int{}
	for i, c := range all {
		if !c.Advisory && !c.Revision.Earlier {
			lastOwn[place{name: c.Case, where: c.Where()}] = i
		}
	}
	for n, c := range all {
		key := place{name: c.Case, where: c.Where()}
		if c.Advisory {
			if lastOwn[key] > n {
				continue
			}
			key.advisory, key.outer = true, c.outer
		}
		if i, ok := places[key]; !ok {
			places[key], kept = len(kept), append(kept, c)
		} else if !c.Revision.Earlier || kept[i].Revision.Earlier {
			kept[i] = c
		}
	}
	return kept
}

// UserLabel names the user of a run, where one host's daemon has recorded for several.
const UserLabel = "recorded-by"

// Where names the host of a case's run, with its labels.
func (c *Case) Where() string {
	return strings.Join(append([]string{c.Host}, naming.Labels(c.Labels)...), " ")
}

// RunCount is the number of runs that the verdicts rest on.
func (r Result) RunCount() (n int) {
	for _, c := range r.Cases {
		if c.Run != "" {
			n += len(c.Repeats)
		}
	}
	return n
}

func differences(all []Case) []Difference {
	places := map[string]map[status.Status][]string{}
	for _, c := range all {
		if places[c.Case] == nil {
			places[c.Case] = map[status.Status][]string{}
		}
		if known := places[c.Case][c.Verdict]; !slices.Contains(known, c.Where()) {
			places[c.Case][c.Verdict] = append(known, c.Where())
		}
	}
	var found []Difference
	for _, name := range slices.Sorted(maps.Keys(places)) {
		by := places[name]
		if hosts := slices.Compact(slices.Concat(slices.Collect(maps.Values(by))...)); len(by) > 1 && len(hosts) > 1 {
			found = append(found, Difference{name, by[status.Pass], by[status.Fail], by[status.Inconclusive]})
		}
	}
	return found
}
