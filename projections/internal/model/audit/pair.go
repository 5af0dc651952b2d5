package audit

import (
	"cmp"
	"slices"
	"sort"

	"github.com/acrec/acrec/bus/event"
)

// pair gives as many spans as it can one of the sorted times each, and no time to two. It returns
// the index of each span's time, or -1. The times after settled may yet get spans of their own.
func pair(spans []span, times []event.Time, settled event.Time) []int {
	chosen := pairEarliest(spans, times)
	// To take more of those than it must would leave an earlier time over, which would look unlogged.
	limit := sort.Search(len(times), func(i int) bool { return times[i] > settled })
	for _, i := range chosen {
		limit = max(limit, i+1)
	}
	drawNearer(spans, times[:limit], chosen)
	return chosen
}

func pairEarliest(spans []span, times []event.Time) []int {
	order := make([]int, len(spans))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(spans[a].to, spans[b].to) })

	// Giving the span that ends first the earliest free time pairs the most.
	chosen, free := make([]int, len(spans)), newFreeList(len(times))
	for _, i := range order {
		first, _ := slices.BinarySearch(times, spans[i].from)
		if chosen[i] = free.next(first); chosen[i] < len(times) && times[chosen[i]] <= spans[i].to {
			free.take(chosen[i])
		} else {
			chosen[i] = -1
		}
	}
	return chosen
}

// drawNearer moves each pair on to the free time that is nearest to its own,
// keeping their order. What is left over is then what no record stands beside.
func drawNearer(spans []span, times []event.Time, chosen []int) {
	var paired []int
	for i, t := range chosen {
		if t >= 0 {
			paired = append(paired, i)
		}
	}
	slices.SortFunc(paired, func(a, b int) int { return chosen[b] - chosen[a] })
	limit := len(times)
	for _, i := range paired {
		s, free := spans[i], times[chosen[i]:limit]
		n := sort.Search(len(free), func(k int) bool { return free[k] > s.at })
		switch {
		case n == 0:
		case n == len(free), free[n] > s.to, s.at-free[n-1] <= free[n]-s.at:
			n-- // the time before s.at is the nearer, or the only one
		}
		chosen[i] += n
		limit = chosen[i]
	}
}

// A freeList finds the first index that is not taken, at or after a given one.
type freeList []int32

func newFreeList(n int) freeList {
	list := make(freeList, n+1)
	for i := range list {
		list[i] = int32(i)
	}
	return list
}

func (f freeList) next(i int) int {
	for int(f[i]) != i {
		f[i] = f[f[i]]
		i = int(f[i])
	}
	return i
}

func (f freeList) take(i int) { f[i] = int32(i + 1) }

// pairByTime pairs logged things with things that happened, which are in order of time.
func pairByTime[L, H any](logged []L, spanOf func(L) span, happened []H, timeOf func(H) event.Time, settled event.Time, join func(L, H)) {
	if len(logged) == 0 || len(happened) == 0 {
		return
	}
	for i, chosen := range pair(convert(logged, spanOf), convert(happened, timeOf), settled) {
		if chosen >= 0 {
			join(logged[i], happened[chosen])
		}
	}
}

func convert[From, To any](all []From, to func(From) To) []To {
	converted := make([]To, len(all))
	for i, v := range all {
		converted[i] = to(v)
	}
	return converted
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, v := range all {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// groups keeps lists by key, in the order in which the keys came.
type groups[K comparable, V any] struct {
	keys  []K
	lists map[K][]V
}

func (g *groups[K, V]) add(key K, v V) {
	if g.lists == nil {
		g.lists = map[K][]V{}
	}
	if g.lists[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.lists[key] = append(g.lists[key], v)
}
