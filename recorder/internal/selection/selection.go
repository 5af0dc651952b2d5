// Package selection is the one place where runs are chosen, for every command.
// It also adds the gaps that only a choice of runs can show: that they are of
// other code than was asked about, or that one of them is missing.
package selection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/recorder"
)

// A Mode says which runs a command takes when none is named, and what it does with them.
type Mode int

// The modes. Those from JudgeRuns on give a judgement.
const (
	// Last takes the run that began last.
	Last Mode = iota
	// All takes every run.
	All
	// List is All for a command that needs no events. It takes a run as its seal
	// describes it unless it is named, as checking the rest hashes every byte.
	List
	// Search takes every run as its seal describes it. A window takes each run that lasted into it.
	Search
	// Current takes the runs of the checked-out code or, outside git, every run.
	Current
	// JudgeRuns is Current for a command that judges the runs together.
	JudgeRuns
	// JudgeCases is Current for a command that judges each case by its latest run.
	JudgeCases
	// JudgeHistory takes every run, and means the checked-out code by "now".
	JudgeHistory
)

// A Query is a choice of runs.
type Query struct {
	Mode Mode
	// Names are ids, id prefixes, "last", "series:ID", or files.
	Names  []string
	Case   CasePattern
	Labels map[string]string
	Host   string
	// Sealed leaves out what is still being recorded, such as the newest segment of a service.
	Sealed bool

	// Each of these takes every run that fits, in place of the Mode's default.
	Every        bool
	Since, Until event.Time
	// Commit is a commit's hash or the start of it.
	Commit string

	// Checkout is the code that is checked out. It is zero outside git, and need
	// only be set if usesCheckout says so.
	Checkout event.Revision
	// gitErr says why git could not read the checkout.
	gitErr error
	// Project is the checkout's folder.
	Project string
	// Require lists labels, as K=V1,V2, that must each have a run.
	Require []string

	// nesting is that of the process that asks.
	nesting recorder.Nesting
}

// isBare reports whether nothing in the query takes the place of the Mode's default.
func (q Query) isBare() bool {
	byTime := q.Since != 0 || q.Until != 0
	byScope := q.Every || q.Commit != ""
	return len(q.Names) == 0 && !byTime && !byScope
}

// usesCheckout reports whether the query asks about the checked-out code.
func (q Query) usesCheckout() bool {
	if q.Mode == JudgeHistory {
		return q.Commit == "" && q.Until == 0 // these ask about another "now"
	}
	return q.Mode >= Current && q.isBare()
}

// list chooses runs by their seals, and leaves Runs empty.
func (q Query) list(source source) (Chosen, error) {
	found, err := q.candidates(source)
	if err != nil {
		return Chosen{}, err
	}
	listing := Chosen{LeftOut: found.LeftOut, Named: len(q.Names) > 0, asked: found.asked}
	entries := inOrder(found.Entries)
	runs := runsOf(entries)
	reasons := make([]reason, len(runs))
	for _, group := range recordings(runs) {
		if run := &runs[group[0]]; run.Series() == "" {
			reasons[group[0]] = q.whyNot(run)
			continue
		}
		for n, why := range q.whyNotSegments(pick(runs, group), listing.askedOf(&runs[group[0]]), source) {
			reasons[group[n]] = why
		}
	}
	listing.Entries = entries[:0]
	for i, entry := range entries {
		if q.Mode == Search && reasons[i] == tooOld && hasEventsAfter(&entry, q.Since) {
			reasons[i] = ""
		}
		if reasons[i] != "" {
			listing.LeftOut.add(reasons[i], 1)
		} else {
			listing.Entries = append(listing.Entries, entry)
		}
	}
	listing.Unrecorded = slices.DeleteFunc(found.Unrecorded, func(run event.Run) bool { return q.whyNot(&run) != "" })
	return listing, nil
}

// candidates returns the runs that the names stand for, before any filter.
func (q Query) candidates(source source) (found Chosen, err error) {
	names := q.Names
	if q.Mode == Last && q.isBare() {
		names = []string{"last"}
	}
	if len(names) == 0 {
		if found.Entries, err = source.runs(""); err != nil {
			return found, err
		}
		if err := q.noteExpired(source, &found.LeftOut); err != nil {
			return found, err
		}
	}
	for _, name := range names {
		named, err := q.byName(source, name)
		if err != nil {
			return found, err
		}
		found.Entries = append(found.Entries, named.Entries...)
		for series, wanted := range named.asked {
			found.askFor(series, wanted)
		}
		if len(names) == 1 {
			found.LeftOut = named.LeftOut
		}
	}
	// Whoever names single runs does not miss the rest of their batch.
	wholeBatches := len(names) == 0 || slices.ContainsFunc(names, isExport)
	if q.Mode >= JudgeRuns && wholeBatches {
		found.Unrecorded = StandIns(slices.DeleteFunc(runsOf(found.Entries), q.isForeign))
	}
	return found, nil
}

func (q Query) byName(source source, name string) (Chosen, error) {
	if name == "last" {
		return q.last(source)
	}
	if id, ok := strings.CutPrefix(name, seriesPrefix); ok {
		return q.wholeSeries(source, strings.ToLower(id))
	}
	if name != "" && !strings.ContainsAny(name, "/.") {
		entries, err := source.runs(strings.ToLower(name))
		if err != nil {
			return Chosen{}, err
		}
		if fitting := q.filter(entries); len(fitting) > 1 {
			return Chosen{}, fmt.Errorf("%d runs have an id that starts with %q; give more of it, or --host", len(fitting), name)
		}
		if len(entries) > 0 {
			named := Chosen{Entries: entries}
			err := named.addSurvivors(source)
			return named, err
		}
		if err := q.checkExpired(source, strings.ToLower(name)); err != nil {
			return Chosen{}, err
		}
	}
	entries, err := source.file(name)
	return Chosen{Entries: entries}, err
}

// last takes the recording that began last, even if it is live: the one before it would be the wrong answer.
func (q Query) last(source source) (Chosen, error) {
	q.Mode, q.Names, q.Sealed = All, nil, false
	all, err := q.list(source)
	runs := runsOf(all.Entries)
	var newest []int
	for _, group := range recordings(runs) {
		if newest == nil || q.compareForLast(runs[group[0]], runs[newest[0]]) >= 0 {
			newest = group
		}
	}
	for _, group := range recordings(runs) {
		switch {
		case group[0] == newest[0]:
		case q.isForeign(runs[group[0]]):
			all.LeftOut.add(madeInside, len(group))
		default:
			all.LeftOut.add(notLast, len(group))
		}
	}
	if all.Entries = pick(all.Entries, newest); newest != nil {
		all.askFor(seriesOf(&runs[newest[0]]), oldEnd|newEnd)
	}
	return all, err
}

// filter returns the entries that fit the query's flags, oldest first.
func (q Query) filter(entries []archive.Entry) []archive.Entry {
	return slices.DeleteFunc(inOrder(entries), func(e archive.Entry) bool { return q.whyNot(&e.Run) != "" })
}

// whyNot gives the reason to leave a run out, if there is one.
func (q Query) whyNot(run *event.Run) reason {
	return cmp.Or(q.whyNotRecording(run), q.outsideWindow(run))
}

// whyNotRecording gives the reasons that hold for all the segments of a series or for none.
func (q Query) whyNotRecording(run *event.Run) reason {
	start := &run.Start
	atCommit := strings.HasPrefix(start.Revision.Commit, q.Commit) || strings.HasPrefix(run.FinalRevision().Commit, q.Commit)
	onlyCurrent := q.Checkout.Known() && q.Mode != JudgeHistory
	switch {
	case isUnreadable(run):
		return ""
	case !q.Case.Matches(start.Case):
		return otherCase
	case !hasLabels(start, q.Labels):
		return otherLabels
	case q.Host != "" && !strings.EqualFold(q.Host, start.Host):
		return otherHost
	case !atCommit:
		return otherRevision
	case !onlyCurrent || isCurrent(run, q.Checkout):
		return ""
	case run.State == event.Live && run.File == "" && start.Project == q.Project:
		return "" // it is at work in this checkout, and may have made the commit
	case run.Source() == event.Revision{}:
		return outsideGit
	default:
		return otherCommit
	}
}

// isUnreadable reports whether a run is too damaged to say what it was. No filter can rule it out.
func isUnreadable(run *event.Run) bool { return run.Start.Host == "" }

// isCurrent reports whether a run belongs to the checked-out code. That includes
// a run that made the commit, and one whose work was committed afterwards.
func isCurrent(run *event.Run, checkout event.Revision) bool {
	if run.Start.Revision.Control {
		return false // it speaks of the worktree, and not of the code
	}
	return isAtCommit(run, checkout.Commit) || run.FinalRevision().HadContentOf(checkout)
}

func isAtCommit(run *event.Run, commit string) bool {
	return run.Start.Revision.Commit == commit || run.FinalRevision().Commit == commit
}

func hasLabels(start *event.RunStart, labels map[string]string) bool {
	for key, value := range labels {
		if have, ok := start.Labels[key]; !ok || have != value {
			return false
		}
	}
	return true
}

// inOrder returns entries oldest first, each once. Two different files that
// claim one id are both kept, since one of them may be damaged or forged.
func inOrder(entries []archive.Entry) []archive.Entry {
	order := make([]int, len(entries)) // an entry is too large to move often
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := &entries[i].Run.Start, &entries[j].Run.Start
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.ID, b.ID), cmp.Compare(i, j))
	})
	return slices.CompactFunc(pick(entries, order), func(a, b archive.Entry) bool {
		if a.Run.Start.ID != b.Run.Start.ID {
			return false
		}
		return a.Run.File == b.Run.File || identityOf(a.Load()) == identityOf(b.Load())
	})
}

// An identity is what two copies of one run have in common.
type identity struct {
	state        event.State
	signer, host string
	head         string
	events       uint64
	time         event.Time
}

func identityOf(run event.Run) identity {
	return identity{run.State, run.Signer, run.Start.Host, run.Head, run.Count, run.Start.Time}
}

func runsOf(entries []archive.Entry) []event.Run {
	runs := make([]event.Run, len(entries))
	for i, entry := range entries {
		runs[i] = entry.Run
	}
	return runs
}
