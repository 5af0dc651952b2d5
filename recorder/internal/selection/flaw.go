package selection

import "github.com/acrec/acrec/bus/event"

// Flaw says what keeps a run from being whole and authentic, if anything does.
func Flaw(run event.Run) string {
	switch {
	case run.State == event.Damaged:
		return "damaged: " + run.Problem
	case run.Signer != "" && !run.Trusted:
		return "untrusted: if you know its signer, add --trust " + run.Signer
	case run.State == event.Interrupted:
		return "interrupted: its end is missing"
	case run.State == unstarted:
		return "missing: it was planned, but never made"
	case run.State != event.Sealed:
		return "live: it is still being recorded"
	default:
		return ""
	}
}
