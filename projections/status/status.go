// Package status holds the three answers that a judgement can give, and their
// order. It knows nothing of what was judged.
package status

// Status is the answer of a judgement.
type Status string

// The answers. The zero Status is none of them, and counts as Inconclusive.
const (
	Pass         Status = "pass"
	Fail         Status = "fail"
	Inconclusive Status = "inconclusive"
)

// Worst combines answers. Fail outranks inconclusive, and nothing passes by
// being empty.
func Worst(all ...Status) Status {
	worst := Pass
	if len(all) == 0 {
		worst = Inconclusive
	}
	for _, s := range all {
		if s == Fail {
			return Fail
		}
		if s != Pass {
			worst = Inconclusive
		}
	}
	return worst
}

// ExitCode is the exit status of a command that gives this answer.
func (s Status) ExitCode() int {
	switch s {
	case Pass:
		return 0
	case Fail:
		return 1
	default:
		return 3
	}
}
