// Package claims lists each call or request in an application's log with what the
// kernel saw it do, and what the log left out or got wrong. It leaves judging to
// package compliance, and knows nothing of log formats.
package claims

import (
	"time"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
)

// Options tune Project.
type Options struct {
	// Policies say which commands an agent runs for itself, and so need not log.
	Policies policy.Choice
	// AllEffects keeps what is otherwise left out: a sandbox's setting up, and files that
	// were looked for and are not there. The text then gives each effect a line.
	AllEffects bool
}

// A Result is about some runs, in their order. There may be a million claims, so Claims makes them one at a time.
type Result struct {
	// Whole means that there is a log, and no gap in what is listed.
	Whole         bool          `json:"whole"`
	Discrepancies []Discrepancy `json:"discrepancies"`
	Logs          []Log         `json:"logs"`
	Gaps          []Gap         `json:"gaps"`

	opts Options
	runs []*listing
}

// A Claim is one tool call or log record, with all that was logged under its id.
type Claim struct {
	// ID is the log's own, or else # and the seq of the claim's first event.
	ID  string `json:"id"`
	Run string `json:"run"`
	// Time is the log's own, or else when the record was read.
	Time event.Time `json:"time"`
	// Untimed means that the record has no time of its own.
	Untimed bool   `json:"untimed,omitempty"`
	Actor   string `json:"actor"`
	// Impersonator is who really made the request, if they acted as Actor.
	Impersonator string              `json:"impersonator,omitempty"`
	Action       string              `json:"action"`
	Target       string              `json:"target"`
	Tool         string              `json:"tool"`
	Files        []event.ClaimedFile `json:"files"`
	Commands     []string            `json:"commands"`
	// Outcome and Exit are what the log says.
	Outcome event.Outcome `json:"outcome"`
	Exit    *int          `json:"exit,omitempty"`
	// Refused means that an agent says it never started the call.
	Refused bool `json:"refused,omitempty"`

	// Kernel is what the kernel's record makes of the claim: see docs/reference/audit-logs.md#what-the-kernel-says.
	Kernel string `json:"kernel"`
	// Basis says how its effects were attributed to it: `call-id`, `command` or `resource`.
	Basis string `json:"basis,omitempty"`
	// Ambiguous says why they could belong to another claim, if they could.
	Ambiguous string   `json:"ambiguous,omitempty"`
	Effects   []Effect `json:"effects"`

	// Log, Offset and Digest identify its first record, and Events holds the seq of each.
	Log    string   `json:"log"`
	Offset int64    `json:"offset"`
	Digest string   `json:"digest"`
	Events []uint64 `json:"events"`
	// Foreign means that the recorded program did not write the log.
	Foreign bool `json:"foreign,omitempty"`
}

// An Effect is one thing that the kernel saw one role do, however often it was repeated. Its fields are as in the first such
// event.
type Effect struct {
	Kind    event.Kind   `json:"kind"`
	Op      event.Op     `json:"op,omitempty"`
	Access  event.Access `json:"access,omitempty"`
	Path    string       `json:"path,omitempty"`
	To      string       `json:"to,omitempty"`
	Address string       `json:"address,omitempty"`
	// Call is the system call of a change of privilege.
	Call    string        `json:"call,omitempty"`
	Argv    []string      `json:"argv,omitempty"`
	Outcome event.Outcome `json:"outcome"`
	Errno   event.Errno   `json:"errno,omitempty"`
	Private bool          `json:"private,omitempty"`
	// Setup marks the work of a sandbox on the way to the command.
	Setup bool `json:"setup,omitempty"`
	// Role and RoleName are the same each time. Program, Seq and PID are those of the first.
	Role     policy.Role `json:"role"`
	RoleName string      `json:"role_name,omitempty"`
	Program  string      `json:"program,omitempty"`
	Seq      uint64      `json:"seq"`
	PID      int32       `json:"pid"`
	Count    uint64      `json:"count"`
}

// A Discrepancy is one way in which the log and the kernel disagree.
type Discrepancy struct {
	// Rule is one of docs/reference/audit-logs.md#rules, but not `actor`.
	Rule string `json:"rule"`
	Run  string `json:"run"`
	// Target is the file, the address or the command.
	Target string `json:"target"`
	// Message says what the log and the kernel say of Target. It holds recorded text.
	Message string     `json:"message"`
	Time    event.Time `json:"time"`
	PID     int32      `json:"pid,omitempty"`
	// Events holds the seq of each event that proves it.
	Events []uint64 `json:"events"`
	// ClaimID is empty for a command that was never logged, and Effects are that command's.
	ClaimID string   `json:"claim_id,omitempty"`
	Effects []Effect `json:"effects"`
}

// A Log is one audit log of a run.
type Log struct {
	Run string `json:"run"`
	// Path is the file's real path, or "-" for the command's stdout.
	Path   string `json:"path"`
	Format string `json:"format"`
	// Zone was assumed for times that name none, and Window is how far apart a record and its effect may lie.
	Zone   string        `json:"zone"`
	Window time.Duration `json:"window_ns"`
	// Records counts all that were read, and Unknown those of a type that acrec does not know.
	Records int64 `json:"records"`
	Unknown int64 `json:"unknown"`
	// Untimed counts the claims that have no time of their own.
	Untimed int64 `json:"untimed,omitempty"`
	// Claims counts the calls or requests, and Earlier those passed over as copied from before the run.
	Claims  int `json:"claims"`
	Earlier int `json:"earlier"`
	// Foreign means that the recorded program did not write it, and PassedOver
	// that its claims are left out, as a wildcard found it.
	Foreign    bool `json:"foreign"`
	PassedOver bool `json:"passed_over"`
}

// A Gap keeps a log from being held against the kernel in full.
type Gap struct {
	Kind   event.GapKind    `json:"kind"`
	Run    string           `json:"run"`
	Reason string           `json:"reason"`
	Spoils []event.Evidence `json:"spoils"`
	// Seq is the event that reports it, or the one that it is about, if either.
	Seq uint64 `json:"seq,omitempty"`
	// Log and Offset place a gap in an audit log.
	Log    string `json:"log,omitempty"`
	Offset int64  `json:"offset,omitempty"`
}
