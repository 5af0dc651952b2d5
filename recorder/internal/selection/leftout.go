package selection

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/acrec/acrec/projections/render"
)

// A reason says why runs were left out. It follows their number.
type reason string

const (
	otherCase     reason = "of other cases"
	otherLabels   reason = "with other labels"
	otherHost     reason = "from other hosts"
	tooOld        reason = "from before --since"
	tooNew        reason = "from after --until"
	otherRevision reason = "of other commits than --rev"
	otherCommit   reason = "of other commits than the one checked out (--all takes them)"
	outsideGit    reason = "made outside git (--all takes them)"
	notLast       reason = "from before the last"
	stillLive     reason = "still being recorded"
	neverStarted  reason = "whose command never started"
	madeInside    reason = "made inside a recording (`acrec runs` lists them)"
	outdated      reason = "made inside a recording, which went on to other code or ran them again"
	expiredOnHub  reason = "that expired on the hub"
	prunedButHeld reason = "pruned here and still held by the daemon"
)

// LeftOut counts the runs that were not chosen.
type LeftOut map[reason]int

func (l *LeftOut) add(why reason, runs int) {
	if *l == nil {
		*l = LeftOut{}
	}
	(*l)[why] += runs
}

// String is a sentence, or empty if no run was left out.
func (l LeftOut) String() string {
	reasons := slices.Sorted(maps.Keys(l))
	var total int
	var parts []string
	for _, why := range reasons {
		total += l[why]
		parts = append(parts, fmt.Sprintf("%d %s", l[why], why))
	}
	switch len(reasons) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("left out %s %s", render.Count(total, "run"), reasons[0])
	default:
		return fmt.Sprintf("left out %s: %s", render.Count(total, "run"), strings.Join(parts, ", "))
	}
}
