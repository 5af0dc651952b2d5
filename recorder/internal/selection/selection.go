// Package selection chooses runs by the RUNS arguments and the flags that
// narrow them. It looks only at what seals say, wherever the runs are kept.
package selection

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

// A Default says which runs a command takes when none is named.
type Default int

// The defaults.
const (
	// Current is every run made at the newest run's commit, so that a later,
	// quiet run hides nothing.
	Current Default = iota
	Last
	All
)

// A Source is a place that holds runs.
type Source interface {
	// List returns the runs whose ids start with prefix.
	List(prefix string) ([]archive.Entry, error)
	// File returns the runs in the file of that name, or false if there is no such file.
	File(name string) ([]archive.Entry, bool, error)
}

// A Query is a choice of runs.
type Query struct {
	// Names are ids, id prefixes, "last", or files.
	Names   []string
	Default Default
	// Case is a name, or a pattern in which * and ? stand for any text and any character.
	Case   string
	Labels map[string]string
	Host   string
	// Commit is a commit's hash or the start of it.
	Commit string
	Since  event.Time
	// Planned adds the StandIns that fit the query, unless only single runs are named.
	Planned bool
}

// Select returns the chosen runs, oldest first, each once.
func (q Query) Select(source Source) ([]archive.Entry, error) {
	if len(q.Names) == 0 {
		return q.byDefault(source, q.Default)
	}
	var chosen []archive.Entry
	for _, name := range q.Names {
		entries, err := q.byName(source, name)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, entries...)
	}
	if q.Planned && slices.ContainsFunc(q.Names, isExport) {
		chosen = withStandIns(chosen)
	}
	return q.narrow(chosen), nil
}

func (q Query) byName(source Source, name string) ([]archive.Entry, error) {
	if name == "last" {
		return q.byDefault(source, Last)
	}
	if name != "" && !strings.ContainsAny(name, "/.") {
		entries, err := source.List(strings.ToLower(name))
		known := len(entries) > 0
		if entries = q.narrow(entries); len(entries) > 1 {
			return nil, fmt.Errorf("%d runs have an id that starts with %q; give more of it, or --host", len(entries), name)
		}
		if err != nil || known {
			return entries, err
		}
	}
	entries, found, err := source.File(name)
	if err == nil && !found {
		err = fmt.Errorf("no run or run file is called %q (`acrec runs` lists the runs)", name)
	}
	return entries, err
}

func (q Query) byDefault(source Source, which Default) ([]archive.Entry, error) {
	entries, err := source.List("")
	if q.Planned && len(q.Names) == 0 {
		entries = withStandIns(entries)
	}
	entries = q.narrow(entries)
	switch {
	case err != nil || which == All:
		return entries, err
	case which == Last:
		return last(entries), nil
	default:
		return current(entries), nil
	}
}

// undated reports whether a run is too damaged to say what it was. No filter
// can rule it out, and it may have been the last.
func undated(e archive.Entry) bool { return e.Run.Start.Host == "" }

func (q Query) narrow(entries []archive.Entry) []archive.Entry {
	matchCase := casePattern(q.Case)
	entries = slices.DeleteFunc(entries, func(e archive.Entry) bool {
		start := &e.Run.Start
		return !undated(e) && (!matchCase(start.Case) || !q.matches(start))
	})
	slices.SortStableFunc(entries, func(a, b archive.Entry) int {
		return cmp.Or(cmp.Compare(a.Run.Start.Time, b.Run.Start.Time), cmp.Compare(a.Run.Start.ID, b.Run.Start.ID))
	})
	// Two files that claim one id are both kept: one of them may be damaged or forged.
	return slices.CompactFunc(entries, func(a, b archive.Entry) bool {
		return a.Run.State != unstarted && a.Run.Start.ID == b.Run.Start.ID && (a.Run.File == b.Run.File || sameRun(a.Load(), b.Load()))
	})
}

func sameRun(a, b event.Run) bool {
	return a.State == b.State && a.Signer == b.Signer && a.Count == b.Count && a.Start.Time == b.Start.Time && a.Start.Host == b.Start.Host
}

func (q Query) matches(start *event.RunStart) bool {
	for key, value := range q.Labels {
		if have, ok := start.Labels[key]; !ok || have != value {
			return false
		}
	}
	return (q.Host == "" || strings.EqualFold(q.Host, start.Host)) &&
		strings.HasPrefix(start.Revision.Commit, q.Commit) && start.Time >= q.Since
}

// casePattern is no path glob: case names hold slashes, and the brackets of a matrix.
func casePattern(pattern string) func(string) bool {
	if pattern == "" {
		return func(string) bool { return true }
	}
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
	return regexp.MustCompile(`(?s)^` + expr + `(\[.*\])?$`).MatchString
}

func last(entries []archive.Entry) []archive.Entry {
	for _, e := range slices.Backward(entries) {
		if e.Run.State != event.Live {
			return []archive.Entry{e}
		}
	}
	return nil
}

// current keeps the runs of the newest run's commit. A run made on purpose at
// an older revision is the newest only if all are such.
func current(entries []archive.Entry) []archive.Entry {
	var newest *event.Revision
	for _, e := range entries {
		if rev := e.Run.Start.Revision; !undated(e) && (newest == nil || newest.Earlier || !rev.Earlier) {
			newest = &rev
		}
	}
	return slices.DeleteFunc(entries, func(e archive.Entry) bool {
		return !undated(e) && newest.Commit != "" && e.Run.Start.Revision.Commit != newest.Commit
	})
}
