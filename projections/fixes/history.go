package fixes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases"
	"github.com/acrec/acrec/projections/verdicts"
)

// versionLabel is the label by which a user names what was tested.
const versionLabel = "version"

// A Subject is the state of the program that a run tested.
type Subject struct {
	Commit string `json:"commit,omitempty"`
	// Changes is a digest of the uncommitted changes.
	Changes string `json:"changes,omitempty"`
	// Version is the run's label of that name.
	Version string `json:"version,omitempty"`
}

func subjectOf(c *verdicts.Case) Subject {
	return Subject{c.Revision.Commit, c.Revision.Changes, c.Labels[versionLabel]}
}

// brief says the subject in a few characters.
func (s Subject) brief() string {
	text := s.Commit[:min(len(s.Commit), 8)]
	if s.Changes != "" {
		text += "+changes"
	}
	if s.Version != "" {
		text += " version=" + s.Version
	}
	return cmp.Or(strings.TrimSpace(text), "no revision")
}

// A history holds the verdicts of all runs, in time order.
type history struct {
	source event.Revision
	// now holds the latest verdicts on that source, and past all the others, by case.
	now  []verdicts.Case
	past map[string][]verdicts.Case
	// controls holds the runs of the day's code in a worktree.
	controls []verdicts.Case
	// linked lists the cases of each fix, by its key.
	linked map[string][]string
	// damage names a run that cannot be read, and so may be any case's.
	damage string
}

// Current returns the runs that Project takes for now, given Options.Now.
func Current(runs []event.Run, now *event.Revision) []event.Run {
	source := orNewest(now, runs)
	return slices.DeleteFunc(slices.Clone(runs), func(run event.Run) bool { return !isAt(run.Start.Revision, source) })
}

func newHistory(runs []event.Run, opts Options) *history {
	h := &history{source: orNewest(opts.Now, runs), past: map[string][]verdicts.Case{}, linked: map[string][]string{}}
	var all []verdicts.Case
	for _, run := range runs {
		switch c, ok := verdicts.Judge(run, verdicts.Options{Policies: opts.Policies}); {
		case ok && c.Definition != "":
			all = append(all, c)
		case ok && (run.Start.Time == 0 || isAt(run.Start.Revision, h.source)):
			h.damage = fmt.Sprintf("run %s is damaged, and may have been a failing case", c.Run)
		}
	}
	all = verdicts.MergeRepeats(all)
	advisory := advisoryFailures(all, h.source)
	all = slices.DeleteFunc(all, func(c verdicts.Case) bool { return c.Advisory })
	h.now = latestAt(all, h.source)
	current := map[string]bool{}
	for _, c := range h.now {
		current[c.Run] = true
	}
	for _, c := range all {
		if c.Revision.Control {
			h.controls = append(h.controls, c)
		} else if !current[c.Run] {
			h.past[c.Case] = append(h.past[c.Case], c)
		}
	}
	h.link(opts.Retired)
	h.now = append(h.now, advisory...)
	return h
}

// advisoryFailures returns all that counts of the advisory runs. They neither prove a fix nor say what is linked to it.
func advisoryFailures(all []verdicts.Case, now event.Revision) []verdicts.Case {
	current := slices.DeleteFunc(slices.Clone(all), func(c verdicts.Case) bool { return !isAt(c.Revision, now) })
	return slices.DeleteFunc(verdicts.Latest(current), func(c verdicts.Case) bool { return !c.Advisory || !failed(&c) })
}

// isAt also takes a run whose uncommitted changes have since become the commit.
func isAt(revision, now event.Revision) bool {
	return !revision.Earlier && (revision.Commit == now.Commit || revision.HadContentOf(now))
}

// orNewest goes by when each run's commit was made, so that running the cases
// again on an old checkout does not turn time back.
func orNewest(now *event.Revision, runs []event.Run) event.Revision {
	if now != nil {
		return *now
	}
	var newest event.RunStart
	age := func(s event.RunStart) event.Time { return cmp.Or(s.Revision.Committed, s.Time) }
	for _, run := range runs {
		s := run.Start
		order := cmp.Or(cmp.Compare(age(s), age(newest)), cmp.Compare(s.Time, newest.Time), cmp.Compare(s.ID, newest.ID))
		if order > 0 && !s.Revision.Earlier && !run.Advisory {
			newest = s
		}
	}
	return event.Revision{Commit: newest.Revision.Commit}
}

// latestAt takes each case's latest run on each host, and with it the runs of the
// same subject under other labels, so that one variant's pass hides no other's failure.
func latestAt(all []verdicts.Case, now event.Revision) []verdicts.Case {
	all = slices.DeleteFunc(slices.Clone(all), func(c verdicts.Case) bool { return !isAt(c.Revision, now) })
	subjects := map[[2]string]Subject{}
	for _, c := range all {
		subjects[[2]string{c.Case, whose(&c)}] = subjectOf(&c)
	}
	all = slices.DeleteFunc(all, func(c verdicts.Case) bool { return subjectOf(&c) != subjects[[2]string{c.Case, whose(&c)}] })
	return verdicts.Latest(all)
}

// controlOf returns the latest control for a run that was made in a worktree, or nil.
func (h *history) controlOf(old *verdicts.Case) *verdicts.Case {
	for _, c := range slices.Backward(h.controls) {
		sameCase := c.Case == old.Case && c.Definition == old.Definition
		if old.Revision.Earlier && sameCase && whose(&c) == whose(old) {
			return &c
		}
	}
	return nil
}

// whose names a run's host, and its user where that has several.
func whose(c *verdicts.Case) string { return c.Host + " " + c.Labels[verdicts.UserLabel] }

// link takes a case's fixes from its newest runs, as links come and go.
func (h *history) link(retired map[cases.Ref]bool) {
	// Away from the project's source every case would look deleted, and a missing shard would pass.
	isInSource := func(c verdicts.Case) bool { return c.File != "" && !retired[cases.Ref{File: c.File, Name: c.Case}] }
	if !slices.ContainsFunc(h.now, isInSource) {
		retired = nil
	}
	ids := map[string][]string{}
	for _, c := range h.now {
		ids[c.Case] = append(ids[c.Case], c.Fixes...)
	}
	for name, past := range h.past {
		_, ranNow := ids[name]
		if last := past[len(past)-1]; !ranNow && !retired[cases.Ref{File: last.File, Name: name}] {
			ids[name] = last.Fixes
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		for _, id := range ids[name] {
			if key := cases.FixKey(id); !slices.Contains(h.linked[key], name) {
				h.linked[key] = append(h.linked[key], name)
			}
		}
	}
}
