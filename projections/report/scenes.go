package report

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/flows"
)

// A budget is how much of a run the page holds, beside the events that it links to.
type budget struct{ events, processes, calls int }

// A whole page's budget, and the least that one run gets of it.
var (
	pageBudget  = budget{events: 40_000, processes: 6_000, calls: 2_000}
	leastBudget = budget{events: 100, processes: 20, calls: 20}
)

// maxLinked is how many connections are linked from end to end.
const maxLinked = 1000

// sampleRuns samples each run. Runs that talked to each other make one scene, on one clock.
func (r *content) sampleRuns(runs []event.Run) {
	var ends []*flows.Ends
	for _, run := range r.Runs {
		ends = append(ends, run.ends)
	}
	network := flows.Join(ends)
	scenes, peers := r.connect(network)
	if len(peers) > 0 {
		runs = network.Aligned()
	}
	origins := map[int]event.Time{}
	for i, run := range runs {
		origins[scenes[i]] = min(run.Start.Time, cmp.Or(origins[scenes[i]], run.Start.Time))
	}
	for i, room := range share(runs) {
		t := tracer{run: r.Runs[i], origin: origins[scenes[i]], peers: peers[r.Runs[i]]}
		r.Runs[i].trace = t.read(runs[i], room)
		r.Runs[i].trace.Scene = scenes[i]
	}
	for _, f := range r.listed() {
		f.quoteEvents()
	}
}

// share gives each run an equal part of the page, and what a small run leaves over to the larger.
func share(runs []event.Run) []budget {
	order := make([]int, len(runs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(runs[a].Count, runs[b].Count) })
	shares, left := make([]budget, len(runs)), pageBudget.events
	for done, i := range order {
		shares[i].events = max(leastBudget.events, left/(len(runs)-done))
		shares[i].processes = max(leastBudget.processes, shares[i].events*pageBudget.processes/pageBudget.events)
		shares[i].calls = max(leastBudget.calls, shares[i].events*pageBudget.calls/pageBudget.events)
		left -= int(min(runs[i].Count, uint64(shares[i].events)))
	}
	return shares
}

// connect returns each run's scene, and for each end of a connection a link to the other.
func (r *content) connect(network *flows.Network) (scenes []int, peers map[*run]map[uint64]string) {
	for i := range r.Runs {
		scenes = append(scenes, i)
	}
	if len(r.Runs) < 2 {
		return scenes, nil
	}
	peers, linked := map[*run]map[uint64]string{}, 0
	link := func(from, to *flows.End) {
		here := r.byID[from.Run]
		if peers[here] == nil {
			peers[here] = map[uint64]string{}
		}
		peers[here][from.Seq] = r.byID[to.Run].pin([]uint64{to.Seq}, 1)
	}
	for _, flow := range network.Flows() {
		if flow.Client == nil || flow.Server == nil || r.byID[flow.Client.Run] == r.byID[flow.Server.Run] {
			continue
		}
		merge(scenes, scenes[r.byID[flow.Client.Run].index], scenes[r.byID[flow.Server.Run].index])
		if linked++; linked <= maxLinked {
			link(flow.Client, flow.Server)
			link(flow.Server, flow.Client)
		}
	}
	return scenes, peers
}

func merge(scenes []int, a, b int) {
	for i, scene := range scenes {
		if scene == max(a, b) {
			scenes[i] = min(a, b)
		}
	}
}
