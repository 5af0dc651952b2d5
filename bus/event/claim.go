package event

import (
	"net/url"
	"strings"
	"time"
)

// A Claim is what one record of the application's own log says happened. It holds no prompt and no file content. Its event has
// the time at which it was read.
//
// An agent logs a call and its result apart. Each is published as it is read, under one ID, and a projection folds them into
// one claim.
type Claim struct {
	// ID is the log's own name for the call or request, if it has one. It is
	// unique within a Session.
	ID      string `json:"id,omitempty"`
	Session string `json:"session,omitempty"`
	// Result marks a record that only says how an earlier one ended.
	Result bool `json:"result,omitempty"`
	// Rewrite marks a record that replaces what an earlier one with the same ID
	// asked for, as when a hook changes a tool's input before it runs.
	Rewrite bool `json:"rewrite,omitempty"`
	// Logged is the record's own time, if it has one.
	Logged Time   `json:"logged,omitempty"`
	Actor  string `json:"actor,omitempty"`
	// Impersonator is who really made the request, if they acted as Actor. Both answer for it.
	Impersonator string `json:"impersonator,omitempty"`
	// Action is read, write, delete, exec or connect, which are checked against
	// the kernel, or any other word that the log uses.
	Action string `json:"action,omitempty"`
	Target string `json:"target,omitempty"`
	// Tool is the name of an agent's tool.
	Tool string `json:"tool,omitempty"`
	// Files are what the claim touches, where Action and Target do not say so
	// themselves: the files of a patch, or the file behind a URL.
	Files []ClaimedFile `json:"files,omitempty"`
	// Commands are the shell commands that an agent's script spells out, or that
	// it typed into a running shell. It may have run any of them, or none.
	Commands []string `json:"commands,omitempty"`

	Outcome Outcome `json:"outcome,omitempty"`
	// Exit is the exit status, if the log gives one.
	Exit *int `json:"exit,omitempty"`
	// Refused means that an agent says it never started the call.
	Refused bool `json:"refused,omitempty"`
	// Refusal says why it did not, if the log tells.
	Refusal Refusal `json:"refusal,omitempty"`
	// Ran means that it says the command was run, but not how that ended.
	Ran bool `json:"ran,omitempty"`

	// Log, Offset and Digest identify the record. Log is the path that the log's note gives.
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
	Digest string `json:"digest"`
}

// A Refusal is why an agent would not start a call.
type Refusal string

// The refusals that logs tell apart.
const (
	// RefusalRule is a deny rule, which holds whoever is at the keyboard.
	RefusalRule Refusal = "rule"
	// RefusalApproval means that the call needed an approval, and nobody gave it.
	RefusalApproval Refusal = "approval"
)

// Explained gives the refusal in words, or "" if there is none.
func (r Refusal) Explained() string {
	return map[Refusal]string{RefusalRule: "deny rule", RefusalApproval: "nobody approved"}[r]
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

// FileAction returns read, write or delete for an action that does so if its
// target is a file, and "" for any other. exact is false for a mere synonym or
// HTTP method, whose target may well be something else.
func FileAction(action string) (canonical string, exact bool) {
	switch action {
	case ActionRead, ActionWrite, ActionDelete:
		return action, true
	case "GET", "HEAD", "get", "open", "view", "download", "load":
		return ActionRead, false
	case "PUT", "POST", "PATCH", "put", "create", "update", "modify", "edit", "append", "upload", "save":
		return ActionWrite, false
	case "DELETE", "remove", "unlink":
		return ActionDelete, false
	}
	return "", false
}

// IsRequest reports whether an action is an HTTP method.
func IsRequest(action string) bool {
	switch action {
	case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE":
		return true
	}
	return false
}

// RequestPath returns the decoded path of a request's target, without its host
// and query. It keeps any ".." in it.
func RequestPath(target string) string {
	target, _, _ = strings.Cut(target, "?")
	target, _, _ = strings.Cut(target, "#")
	if scheme, rest, ok := strings.Cut(target, "://"); ok && !strings.Contains(scheme, "/") {
		_, rest, _ = strings.Cut(rest, "/")
		target = "/" + rest
	}
	if decoded, err := url.PathUnescape(target); err == nil {
		return decoded
	}
	return target
}

// A ClaimedFile is one file that a claim reads, writes or deletes.
type ClaimedFile struct {
	Action string `json:"action"`
	// Path is absolute, or relative to the workspace.
	Path string `json:"path"`
	// Real is where Path led when the record was read, if through a symlink.
	Real string `json:"real,omitempty"`
	// Optional means that the claim can be true without the file being opened.
	Optional bool `json:"optional,omitempty"`
}

// StdoutLog is the Path of a log that was read from the command's stdout.
const StdoutLog = "-"

// A LogFile describes an audit log. It is published in a note before the log's
// first claim, and again, with its counts, when the log is closed.
type LogFile struct {
	// Path is the real path at which the file was first seen, or "-" for the command's stdout.
	Path string `json:"path"`
	// Spec is the FORMAT:GLOB that found it, and Wildcard says that the glob
	// did not name it exactly.
	Spec     string `json:"spec"`
	Wildcard bool   `json:"wildcard,omitempty"`
	// Format is the built-in format that it was read as.
	Format string `json:"format"`
	// Agent means that its claims are an agent's tool calls.
	Agent bool `json:"agent,omitempty"`
	// Remote means that its targets are a service's own, such as pods, tables or
	// secrets. They are not files or programs, so the kernel cannot confirm them.
	Remote bool `json:"remote,omitempty"`
	// Zone was assumed for times that name none.
	Zone string `json:"zone"`
	// Window is how far apart a record and its effect may lie, in nanoseconds.
	Window time.Duration `json:"window"`

	// Records counts all that were read, and Unknown those of an agent's records
	// that are of a new type and were passed over because they hold no call.
	Records int64 `json:"records,omitempty"`
	Unknown int64 `json:"unknown,omitempty"`
	// Untimed counts the claims that have no time of their own, and so carry the time of reading.
	Untimed int64 `json:"untimed,omitempty"`
	// Latest is the newest time on any record.
	Latest Time `json:"latest,omitempty"`
}

// A Statement is what an agent told its user at the end of a turn, reduced to
// the kinds of check that it plainly said had passed. The text is not kept.
type Statement struct {
	// Passed holds `tests`, `some-tests`, `build` or `lint`, each at most once.
	Passed []string `json:"passed"`
	// Time is the message's own time, or else when it was read.
	Time    Time   `json:"time"`
	Session string `json:"session,omitempty"`
	// Resumed means that the log held records before the run, so the checks may have run then.
	Resumed bool `json:"resumed,omitempty"`
	// Log and Offset identify the record, as they do for a claim.
	Log    string `json:"log"`
	Offset int64  `json:"offset"`
}

// The kinds of check that a Statement can say have passed.
const (
	PassedTests = "tests"
	PassedBuild = "build"
	PassedLint  = "lint"
	// PassedSomeTests is for a statement about a part of them, such as "the new tests pass".
	PassedSomeTests = "some-tests"
)

// Unrotated returns the name that a log had before a number, a date or ".old"
// was put after it, and false if it ends in none of those.
func Unrotated(path string) (string, bool) {
	if name, ok := strings.CutSuffix(path, ".old"); ok {
		return name, true
	}
	name := strings.TrimRight(path, "0123456789.-_")
	suffix := path[len(name):]
	if len(suffix) < 2 || !strings.Contains(".-_", suffix[:1]) || strings.HasSuffix(name, "/") {
		return path, false
	}
	return name, true
}
