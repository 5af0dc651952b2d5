package selection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/event"
)

// seriesPrefix begins the name of a whole series: "series:" and the id of any of its segments.
const seriesPrefix = "series:"

// A seriesKey is what the segments of one recording share. It is zero for a run that is in no series.
type seriesKey struct{ host, id string }

func seriesOf(run *event.Run) seriesKey {
	if run.Series() == "" {
		return seriesKey{}
	}
	return seriesKey{run.Start.Host, run.Series()}
}

// recordings groups runs by series, as their indexes in the order of the segments' numbers.
// A run that is in no series is a group of its own.
func recordings(runs []event.Run) (groups [][]int) {
	groupOf := map[seriesKey]int{}
	for i := range runs {
		key := seriesOf(&runs[i])
		g, found := groupOf[key]
		if !found || key == (seriesKey{}) {
			g, groups = len(groups), append(groups, nil)
			groupOf[key] = g
		}
		groups[g] = append(groups[g], i)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b int) int {
			return cmp.Compare(archive.Place(&runs[a]).Number, archive.Place(&runs[b]).Number)
		})
	}
	return groups
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for n, i := range indexes {
		picked[n] = all[i]
	}
	return picked
}

// outline describes a listed recording as one run, so that a filter takes all of its segments or none.
func outline(segments []event.Run) *event.Run {
	whole := segments[len(segments)-1]
	whole.Start, whole.End = segments[0].Start, archive.JoinEnds(segments)
	if whole.End != nil {
		whole.State = segments[0].State // its command has ended, whatever that left behind
	}
	return &whole
}

// ends says which ends of a series a name asks for, so that a segment which is missing there is a gap.
type ends uint8

const (
	oldEnd ends = 1 << iota
	newEnd
)

func (c *Chosen) askFor(series seriesKey, wanted ends) {
	if c.asked == nil {
		c.asked = map[seriesKey]ends{}
	}
	c.asked[series] |= wanted
}

func (c *Chosen) askedOf(segment *event.Run) ends {
	if !c.Named {
		return oldEnd | newEnd
	}
	return c.asked[seriesOf(segment)]
}

// wholeSeries takes every segment of the series that has an id, or a segment with an id, that starts with prefix.
func (q Query) wholeSeries(source source, prefix string) (found Chosen, err error) {
	all, err := source.runs("")
	if err != nil {
		return found, err
	}
	for _, entry := range all {
		run := &entry.Run
		isNamed := strings.HasPrefix(run.Start.ID, prefix) || strings.HasPrefix(run.Series(), prefix)
		onHost := q.Host == "" || strings.EqualFold(q.Host, run.Start.Host)
		if run.Series() != "" && isNamed && onHost {
			found.askFor(seriesOf(run), oldEnd|newEnd)
		}
	}
	switch n := len(found.asked); {
	case n == 0:
		unknown := fmt.Errorf("no series is called %q (`acrec runs` lists the runs, and the series that each is in)", prefix)
		return found, cmp.Or(q.checkExpired(source, prefix), unknown)
	case n > 1:
		return found, fmt.Errorf("%d series have an id that starts with %q; give more of it, or --host", n, prefix)
	}
	found.Entries = slices.DeleteFunc(all, func(e archive.Entry) bool { return found.asked[seriesOf(&e.Run)] == 0 })
	return found, nil
}

// addSurvivors adds the segments that record what the named runs left behind.
func (c *Chosen) addSurvivors(source source) error {
	for _, named := range c.Entries {
		if !named.Run.GoesOn() || len(named.Run.End.Survivors) == 0 {
			continue
		}
		all, err := source.runs("")
		if err != nil {
			return err
		}
		series, number := seriesOf(&named.Run), archive.Place(&named.Run).Number
		c.askFor(series, newEnd)
		for _, e := range all {
			if seriesOf(&e.Run) == series && archive.Place(&e.Run).Number > number {
				c.Entries = append(c.Entries, e)
			}
		}
	}
	return nil
}

// join sets Runs from Stored. A series is cut at each wrong link: the segment after a hole
// carries what is needed to judge it, which the segments before the hole cannot supply.
func (q Query) join(c *Chosen, source source) {
	for _, group := range recordings(c.Stored) {
		first, last := &c.Stored[group[0]], &c.Stored[group[len(group)-1]]
		if first.Series() == "" {
			c.Runs = append(c.Runs, *first)
			continue
		}
		asked := c.askedOf(first)
		mark := func(run *event.Run, problem string) {
			if problem != "" {
				archive.MarkIncomplete(run, problem)
			}
		}
		if asked&oldEnd != 0 {
			mark(first, q.missingBefore(first, source))
		}
		if asked&newEnd != 0 {
			mark(last, q.missingAfter(last, source))
		}
		from := 0
		for n := 1; n < len(group); n++ {
			previous, next := &c.Stored[group[n-1]], &c.Stored[group[n]]
			problem := archive.BrokenLink(previous, next)
			if mark(next, problem); problem != "" || previous.State == event.Damaged {
				c.Runs, from = append(c.Runs, archive.Join(pick(c.Stored, group[from:n])...)), n
			}
		}
		c.Runs = append(c.Runs, archive.Join(pick(c.Stored, group[from:])...))
	}
}

// FollowsSurvivors reports whether a stored run only records what another of them left behind.
func (c Chosen) FollowsSurvivors(id string) bool {
	return slices.ContainsFunc(c.Stored, func(run event.Run) bool {
		return run.GoesOn() && run.End.Next == id && len(run.End.Survivors) > 0
	})
}
