package audit

import (
	"maps"
	"slices"
)

// Sieve returns a quick test for a reading that wants the effects of only some claims. It is false
// for an event that none of them caused and that is part of no unlogged command, wherever that is
// cheap to tell. Give it the events in order.
func (a *Audit) Sieve(wanted func(*Claim) bool) func(seq uint64) bool {
	isAttributed := func(at *layer) bool { return at != nil && (at.launch.owner != nil || at.launch.omission != nil) }
	if len(a.serverCalls) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(a.layers)), isAttributed) {
		return func(uint64) bool { return true }
	}
	var ahead []uint64
	for seq, claim := range a.matched {
		if wanted(claim) {
			ahead = append(ahead, seq)
		}
	}
	slices.Sort(ahead)
	return func(seq uint64) bool {
		for len(ahead) > 0 && ahead[0] < seq {
			ahead = ahead[1:]
		}
		return len(ahead) > 0 && ahead[0] == seq
	}
}
