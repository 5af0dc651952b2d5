package event

// A Claim is what one record of the application's own log says happened. It
// holds no prompt and no file content.
//
// An agent logs a call and its result apart. Each is published as it is read,
// under one ID, and a projection folds them into one claim.
type Claim struct {
	ID string `json:"id"`
	// Logged is the record's own time, or zero if it has none.
	Logged Time   `json:"logged,omitempty"`
	Actor  string `json:"actor,omitempty"`
	// Action is read, write, delete, exec or connect, which are checked against
	// the kernel, or any other word that the log uses.
	Action string `json:"action,omitempty"`
	Target string `json:"target,omitempty"`
	// Tool is the name of an agent's tool.
	Tool    string  `json:"tool,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`

	// Log, Offset and Digest identify the record.
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
	Digest string `json:"digest"`
}
