package event

import "strings"

// JobPrefix starts the Attached of a run that records a whole CI job.
const JobPrefix = "job:"

// The variables in which GitHub's runner tells a step its id, and the folder of the composite action that it is part of.
const (
	GitHubAction     = "GITHUB_ACTION"
	GitHubActionPath = "GITHUB_ACTION_PATH"
)

// The keys of Folders that only the run of a job on GitHub's runner has. No runner sets them.
const (
	// RunnerRoot is where the runner is installed.
	RunnerRoot = "RUNNER_ROOT"
	// RunnerProc is the worker's folder in /proc.
	RunnerProc = "RUNNER_PROC"
)

// IsWholeJob reports whether the run records a CI job from outside, and not one command in it.
func (s *RunStart) IsWholeJob() bool { return strings.HasPrefix(s.Attached, JobPrefix) }

// Source is the revision that the run is of. A whole job begins before its checkout.
func (r *Run) Source() Revision {
	if r.Start.IsWholeJob() {
		return r.FinalRevision()
	}
	return r.Start.Revision
}
