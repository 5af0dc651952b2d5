package event

// The statuses by which a shell says that it could not start a program.
const (
	ExitNotRunnable = 126
	ExitNotFound    = 127
)

// ExitTimedOut is the status of timeout(1) when it has ended its command.
const ExitTimedOut = 124

// exitBrokenPipe is the status of a program that SIGPIPE ended.
const exitBrokenPipe = 128 + 13

// NeverStarted reports whether the status is a shell's word for a program that it could not start.
func (x Exit) NeverStarted() bool { return x.Code == ExitNotRunnable || x.Code == ExitNotFound }

// ExitMakeFailed is the status of make after a recipe has failed, or was killed.
const ExitMakeFailed = 2

// startUpEvents is more than any interpreter causes before it opens its script.
const startUpEvents = 5000

// MayBeUnfinished reports whether the run's gaps must be read to know that its command
// got to its own end. SIGPIPE is a normal end: in `cmd | head` the reader has had all that it wanted.
func (r *Run) MayBeUnfinished() bool {
	switch end := r.End; {
	case end == nil:
		return false
	case end.Cancelled, end.TimedOut, end.Error != "":
		return true
	case end.Exit == nil, end.Exit.Status() == 0, end.Exit.Status() == exitBrokenPipe:
		return false
	default:
		return end.Exit.Status() >= ExitTimedOut || end.Exit.Code == ExitMakeFailed || r.Count <= startUpEvents
	}
}

// Unfinished reports whether a gap of this kind says that the command did not
// get to its end. A later whole run of the same command makes up for that.
func (k GapKind) Unfinished() bool {
	return k == GapCutShort || k == GapTimeout || k == GapNotStarted
}
