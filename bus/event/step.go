package event

// A Step is one step of `acrec adversarial`, recorded when it ends.
type Step struct {
	Name   string `json:"name"`
	Status string `json:"status,omitempty"`
	// Message and Details are free text, and may quote what a program printed.
	Message string   `json:"message,omitempty"`
	Details []string `json:"details,omitempty"`
	// Overrides names each safeguard that the user turned off.
	Overrides []string `json:"overrides,omitempty"`
	// Digests holds the SHA-256 of each file that the step read, by its name.
	Digests map[string]string `json:"digests,omitempty"`
	// Account is what the workflow has spent and found up to here. A later
	// step's account replaces an earlier one's.
	Account *Account `json:"account,omitempty"`
}

// StepResult names a workflow's last step, whose status is that of the whole.
const StepResult = "result"

// An Account is the cost and the yield of one adversarial run.
type Account struct {
	Ticket string `json:"ticket"`
	// Model wrote the tests. It is "supplied" where the user did.
	Model       string `json:"model"`
	InputTokens int64  `json:"input_tokens"`
	// OutputTokens includes thinking, which is billed as output.
	OutputTokens int64 `json:"output_tokens"`
	// Cost is in US dollars. It is nil where the price or the usage is unknown.
	Cost           *float64 `json:"cost"`
	TestsGenerated int      `json:"tests_generated"`
	// BugsFound counts the tests that showed a claim to be false, twice.
	BugsFound   int `json:"bugs_found"`
	BrokenTests int `json:"broken_tests"`
}
