package flows

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// A tuple is what both ends of a connection have in common.
type tuple struct {
	client, server netip.AddrPort
	// A connection that never leaves its machine has a meaning only in one
	// network namespace of one boot.
	boot      string
	namespace uint64
}

func tupleOf(e *End) (tuple, bool) {
	client, ok1 := parseAddress(e.Address)
	server, ok2 := parseAddress(e.Peer)
	if e.accepted {
		client, server = server, client
	} else if server.Addr().IsUnspecified() { // a connect to 0.0.0.0 reaches the caller's own address
		server = netip.AddrPortFrom(client.Addr(), server.Port())
	}
	t := tuple{client: client, server: server}
	if server.Addr().IsLoopback() || client.Addr() == server.Addr() {
		t.boot, t.namespace = e.machine(), e.namespace
	}
	return t, ok1 && ok2
}

func parseAddress(s string) (netip.AddrPort, bool) {
	a, err := netip.ParseAddrPort(s)
	return netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port()), err == nil && a.Port() != 0
}

func (e *End) machine() string { return cmp.Or(e.boot, e.Host) }

// A bucket is ends with one tuple, each side in time order.
type bucket struct{ connects, accepts []*End }

// match pairs the ends. Private addresses and ports are used again, later and
// elsewhere, so an end is first sought in its own run, then on its own machine,
// then anywhere. Where a choice remains, nothing is guessed.
func match(ends []*End, maxSkew time.Duration) {
	occasions := occasions(ends, maxSkew)
	for _, scope := range []func(*End) string{
		func(e *End) string { return strconv.Itoa(e.run) },
		(*End).machine,
		func(*End) string { return "" },
	} {
		var repeated []bucket
		for _, occasion := range occasions {
			for _, b := range buckets(occasion, scope) {
				if len(b.connects) == 1 && len(b.accepts) == 1 {
					pair(b.connects[0], b.accepts[0], maxSkew)
				} else {
					repeated = append(repeated, b)
				}
			}
		}
		if len(repeated) > 0 {
			skews := estimate(ends)
			for _, b := range repeated {
				b.matchRepeated(skews, maxSkew)
			}
		}
	}
}

// occasions groups the ends by tuple, and parts a group wherever it falls silent for longer than maxSkew.
func occasions(ends []*End, maxSkew time.Duration) [][]*End {
	var all [][]*End
	latest := map[tuple]int{}
	for _, e := range slices.SortedStableFunc(slices.Values(ends), byTime) {
		t, ok := tupleOf(e)
		if !ok {
			e.unmatched = NoAddress
			continue
		}
		e.unmatched = NoPeer
		if i, ok := latest[t]; ok && e.Time.Sub(all[i][len(all[i])-1].Time) <= maxSkew {
			all[i] = append(all[i], e)
		} else {
			latest[t] = len(all)
			all = append(all, []*End{e})
		}
	}
	return all
}

func byTime(a, b *End) int { return cmp.Compare(a.Time, b.Time) }

// buckets parts the unmatched ends by scope, and returns the parts that have both sides.
func buckets(ends []*End, scope func(*End) string) []bucket {
	var all []bucket
	index := map[string]int{}
	for _, e := range ends {
		if e.other != nil {
			continue
		}
		i, ok := index[scope(e)]
		if !ok {
			i, index[scope(e)] = len(all), len(all)
			all = append(all, bucket{})
		}
		if e.accepted {
			all[i].accepts = append(all[i].accepts, e)
		} else {
			all[i].connects = append(all[i].connects, e)
		}
	}
	return slices.DeleteFunc(all, func(b bucket) bool { return len(b.connects) == 0 || len(b.accepts) == 0 })
}

func pair(connect, accept *End, maxSkew time.Duration) {
	if accept.Time.Sub(connect.Time).Abs() <= maxSkew {
		connect.other, accept.other = accept, connect
		connect.unmatched, accept.unmatched = "", ""
	}
}

// matchRepeated handles a tuple that was used more than once: by time if the
// clocks can be compared, or else in order if no end is missing.
func (b bucket) matchRepeated(skews []Skew, maxSkew time.Duration) {
	for _, e := range slices.Concat(b.connects, b.accepts) {
		e.unmatched = Ambiguous
	}
	if !oneHost(b.connects) || !oneHost(b.accepts) {
		return
	}
	skew, known := between(skews, b.connects[0].Host, b.accepts[0].Host)
	for i, connect := range b.connects {
		if known {
			if accept := nearest(b.accepts, connect, skew); nearest(b.connects, accept, -skew) == connect {
				pair(connect, accept, maxSkew)
			}
		} else if len(b.connects) == len(b.accepts) {
			pair(connect, b.accepts[i], maxSkew)
		}
	}
}

func oneHost(ends []*End) bool {
	return !slices.ContainsFunc(ends, func(e *End) bool { return e.Host != ends[0].Host })
}

// nearest finds the candidate that is closest in time to e, given how far the candidates' clock is ahead.
func nearest(candidates []*End, e *End, ahead time.Duration) *End {
	want := &End{Time: e.Time.Add(ahead)}
	i, _ := slices.BinarySearchFunc(candidates, want, byTime)
	if i == len(candidates) || (i > 0 && want.Time-candidates[i-1].Time <= candidates[i].Time-want.Time) {
		i--
	}
	return candidates[i]
}
