package policy

import "github.com/acrec/acrec/guard/pattern"

// A JobPlace says where a program stands in a CI job that is recorded whole. A condition names
// it as it does a role, and a program has it beside its role.
type JobPlace struct {
	// InJob is @ci-job: any program of such a job.
	InJob bool
	// Runner is @ci-runner: the worker itself.
	Runner bool
	// Action is the OWNER/REPO of @ci-action, if the program's step uses one.
	Action string
	// Subprocess is @ci-subprocess: what a command of the workflow's script started, other than by sudo.
	// The tests that `npm test` runs are such, and npm itself is not.
	Subprocess bool
}

// is takes a role without its @, and a pattern for the action's name.
func (p JobPlace) is(role, name string) bool {
	switch role {
	case "ci-job":
		return p.InJob
	case "ci-runner":
		return p.Runner
	case "ci-action":
		return p.Action != "" && (name == "" || pattern.Text(name, p.Action))
	case "ci-subprocess":
		return p.Subprocess
	default:
		return false
	}
}
