package event

// A Case is the expanded case that a run was made from.
type Case struct {
	// Definition is a digest that changes when the case is edited.
	Definition string `json:"definition"`
	// File is the case file, relative to the project.
	File string `json:"file,omitempty"`
	// Policy is the text of the case's own policy, if it has one.
	Policy string `json:"policy,omitempty"`
	// PolicyFile is where that text stands, relative to the project, and
	// PolicyLine the number of lines above it there.
	PolicyFile string `json:"policy_file,omitempty"`
	PolicyLine int    `json:"policy_line,omitempty"`
}

// A Check is something that the runner looked up on the host.
type Check struct {
	Name string `json:"name"`
}
