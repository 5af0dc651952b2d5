package main_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/acrec/acrec/fixtures/rig"
)

// A recording starts acrec three times, and each start runs every package's initialisers.
// What they allocate stands in for their time, which a test cannot measure.
func TestInitialisersStayCheap(t *testing.T) {
	const mostAllocations = 10_000
	trace := rig.New(t).Sh("GODEBUG=inittrace=1 acrec version").Exits(0).Stderr
	total := 0
	for _, match := range regexp.MustCompile(`(\d+) allocs`).FindAllStringSubmatch(trace, -1) {
		count, _ := strconv.Atoi(match[1])
		total += count
	}
	if total == 0 || total > mostAllocations {
		t.Errorf("initialisers made %d allocations, want at most %d; put off what is new with sync.OnceValue:\n%s", total, mostAllocations, trace)
	}
}
