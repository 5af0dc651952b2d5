package report

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

// A sample keeps a run's events in one pass and bounded memory. It takes each rank whole before the
// next. The rank that does not fit is shared between its classes, and spread evenly over each.
type sample struct {
	budget int
	// events is the size of the run.
	events uint64
	pinned []row
	// ranks holds a pool for each class that has events of that rank.
	ranks [rankRepeat + 1][]*pool
	// held counts the rows of all the pools.
	held int
}

// A pool holds every stride-th event of one class and rank. The stride is a power of two.
type pool struct {
	class        class
	rows         []*row
	seen, stride uint64
}

// An omission counts the events of one class that the page lacks.
type omission struct {
	Class class  `json:"class"`
	Count uint64 `json:"count"`
	// Distinct counts those of them that repeat no earlier access.
	Distinct uint64 `json:"distinct,omitempty"`
}

// offer calls describe only for an event that may be kept.
func (s *sample) offer(c class, r rank, describe func() row) {
	i := slices.IndexFunc(s.ranks[r], func(p *pool) bool { return p.class == c })
	if i < 0 {
		i, s.ranks[r] = len(s.ranks[r]), append(s.ranks[r], &pool{class: c, stride: s.firstStride(c, r)})
	}
	in := s.ranks[r][i]
	if in.seen&(in.stride-1) == 0 {
		in.rows = append(in.rows, new(describe()))
		s.held++
	}
	if in.seen++; s.held > 2*s.budget {
		s.thin()
	}
}

// firstStride spares a very large run the describing of repeated reads that would only be thinned out again.
func (s *sample) firstStride(c class, r rank) uint64 {
	if isBulk := c == classRead || c == classRoutine; r != rankRepeat || !isBulk {
		return 1
	}
	return 1 << bits.Len64(s.events/uint64(2*s.budget))
}

// thin halves the largest pool of the last rank that has any rows. Since twice the budget is
// held, that leaves the pool no fewer rows than it will get.
func (s *sample) thin() {
	for _, pools := range slices.Backward(s.ranks[:]) {
		if !slices.ContainsFunc(pools, func(p *pool) bool { return len(p.rows) > 0 }) {
			continue
		}
		in := slices.MaxFunc(pools, func(a, b *pool) int { return cmp.Compare(len(a.rows), len(b.rows)) })
		kept := len(in.rows) / 2
		s.held -= len(in.rows) - kept
		in.rows, in.stride = spread(in.rows, kept), 2*in.stride
		return
	}
}

// take shares the budget out. Within a rank, a small pool is kept whole, and the large ones get equal parts of the rest.
func (s *sample) take() (rows []row, omitted []omission) {
	var kept []*row
	lost := map[class]omission{}
	for r, pools := range s.ranks {
		slices.SortStableFunc(pools, func(a, b *pool) int { return cmp.Compare(len(a.rows), len(b.rows)) })
		for i, p := range pools {
			own := spread(p.rows, (s.budget-len(kept))/(len(pools)-i))
			kept = append(kept, own...)
			if n := p.seen - uint64(len(own)); n > 0 {
				o := lost[p.class]
				if o.Class, o.Count = p.class, o.Count+n; rank(r) != rankRepeat {
					o.Distinct += n
				}
				lost[p.class] = o
			}
		}
	}
	for i := range s.pinned {
		kept = append(kept, &s.pinned[i])
	}
	slices.SortFunc(kept, func(a, b *row) int { return cmp.Compare(a.Seq, b.Seq) })
	rows = make([]row, len(kept))
	for i, r := range kept {
		rows[i] = *r
	}
	return rows, slices.SortedFunc(maps.Values(lost), func(a, b omission) int { return cmp.Compare(a.Class, b.Class) })
}

// spread keeps at most n items, evenly spaced, in place.
func spread[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	for i := range n {
		items[i] = items[i*len(items)/n]
	}
	return items[:n]
}
