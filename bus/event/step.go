package event

// A Step is one stage of a workflow.
type Step struct {
	Name   string `json:"name"`
	Status string `json:"status,omitempty"`
}
