package event

import "time"

// A Claim is what one record of the application's own log says happened. It
// holds no prompt and no file content. Its event's Time is when it was read.
//
// An agent logs a call and its result apart. Each is published as it is read,
// under one ID, and a projection folds them into one claim.
type Claim struct {
	// ID is the log's own name for the call or request, if it has one. It is
	// unique within a Session.
	ID      string `json:"id,omitempty"`
	Session string `json:"session,omitempty"`
	// Result marks a record that only says how an earlier one ended.
	Result bool `json:"result,omitempty"`
	// Logged is the record's own time, or zero if it has none.
	Logged Time   `json:"logged,omitempty"`
	Actor  string `json:"actor,omitempty"`
	// Action is read, write, delete, exec or connect, which are checked against
	// the kernel, or any other word that the log uses.
	Action string `json:"action,omitempty"`
	Target string `json:"target,omitempty"`
	// Tool is the name of an agent's tool.
	Tool string `json:"tool,omitempty"`
	// Files are what the claim touches, where Action and Target do not say so
	// themselves: the files of a patch, or the file behind a URL.
	Files []ClaimedFile `json:"files,omitempty"`
	// Commands are the shell commands that an agent's script spells out. It may
	// have run any of them, or none.
	Commands []string `json:"commands,omitempty"`

	Outcome Outcome `json:"outcome,omitempty"`
	// Exit is the exit status, if the log gives one.
	Exit *int `json:"exit,omitempty"`
	// Refused means that an agent says it never started the call.
	Refused bool `json:"refused,omitempty"`

	// Log, Offset and Digest identify the record. Log is a LogFile's Path.
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
	Digest string `json:"digest"`
}

// The actions that have a meaning to acrec.
const (
	ActionRead    = "read"
	ActionWrite   = "write"
	ActionDelete  = "delete"
	ActionExec    = "exec"
	ActionConnect = "connect"
	// ActionSearch is an agent's search through files. Its target is the pattern.
	ActionSearch = "search"
)

// A ClaimedFile is one file that a claim reads, writes or deletes.
type ClaimedFile struct {
	Action string `json:"action"`
	// Path is absolute, or relative to the workspace.
	Path string `json:"path"`
}

// StdoutLog is the Path of a log that was read from the command's stdout.
const StdoutLog = "-"

// A LogFile describes an audit log. It is published in a note before the log's
// first claim, and again, with its counts, when the log is closed.
type LogFile struct {
	// Path is the real path at which the file was first seen, or StdoutLog.
	Path string `json:"path"`
	// Spec is the FORMAT:GLOB that found it, and Wildcard says that the glob
	// did not name it exactly.
	Spec     string `json:"spec"`
	Wildcard bool   `json:"wildcard,omitempty"`
	// Format is the built-in format that it was read as.
	Format string `json:"format"`
	// Agent means that its claims are an agent's tool calls.
	Agent bool `json:"agent,omitempty"`
	// Zone was assumed for times that name none.
	Zone string `json:"zone"`
	// Window is how far apart a record and its effect may lie.
	Window time.Duration `json:"window"`

	// Records counts all that were read, and Unknown those of them that were
	// passed over because acrec does not know their type.
	Records int64 `json:"records,omitempty"`
	Unknown int64 `json:"unknown,omitempty"`
	// Latest is the newest time on any record.
	Latest Time `json:"latest,omitempty"`
}
