package audit

import (
	"fmt"
	"path"
	"strconv"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A Claim is one tool call or log record, with all that was logged under its id.
// A run can have a million, so what they have in common is shared.
type Claim struct {
	*Heading
	*Details
	Target string
	// Time is the log's own or, if the claim is Untimed, when the record was read.
	Time event.Time
	// Offset and Digest identify its first record, and Events holds the seq of each.
	Offset int64
	Digest string
	Events []uint64

	// Exit and Outcome are what the log says.
	Exit    *int
	Outcome event.Outcome
	// Refused means that an agent says it never started the call.
	Refused bool
	Untimed bool
	// started means that the log says the command was run, and no more.
	started bool
	// answered means that the log has given its result, even if that tells no outcome.
	answered bool
	// tooLate means that its effect may have been forgotten by the time it was read.
	tooLate bool

	Judgement

	// id is the log's own, if it has one.
	id string
	// begin and end are the times of its first and last records.
	begin, end recordTime
}

// A Judgement is what a pass makes of a claim.
type Judgement struct {
	// Ambiguous says why its effects could belong to another claim, if they could.
	Ambiguous string
	// Early means that it was logged before a case's command began, and Poll that it
	// records the case runner's own request for the service's ready path.
	Early, Poll bool
	// Kernel is what the kernel's record makes of the claim.
	Kernel Answer
	// Reached means that the kernel let it start its program, or open its file or
	// connection, whatever the log says came of that.
	Reached bool
	// By says how its effects were attributed to it.
	By Basis

	// disputedUntil is when the access that would prove it wrong has had its own window.
	// Until then that may be another's, whose record is still to come.
	disputedUntil event.Time
	// complete means that it has the one effect that it can have.
	complete bool
	// showsPace means that it helps to tell whether the log has gone past an access.
	showsPace bool
	// kept means that it is needed to judge what comes next.
	kept bool
}

// A Heading says who logged what kind of act, and where.
type Heading struct {
	Log   *Log
	Actor string
	// Impersonator is who really made the request, if they acted as Actor.
	Impersonator string
	Action       string
	Tool         string

	session string
}

// Details are the parts of a claim that most lack. They are as in event.Claim.
type Details struct {
	Files    []event.ClaimedFile
	Commands []string
	Refusal  event.Refusal
	// fingerprint is that of the claim's target before it was masked.
	fingerprint *event.Fingerprint
}

// ID is the log's own, or else # and the seq of the claim's first event.
func (c *Claim) ID() string {
	if c.id != "" {
		return c.id
	}
	return "#" + strconv.FormatUint(c.Events[0], 10)
}

// Name is what a person can find the claim by in the log: its id if the log gave
// it one, and otherwise its place.
func (c *Claim) Name() string {
	switch {
	case c.id != "":
		return c.id
	case c.Log.Path == event.StdoutLog:
		return fmt.Sprintf("byte %d of stdout", c.Offset)
	}
	return fmt.Sprintf("byte %d of %s", c.Offset, path.Base(c.Log.Path))
}

// Phrase is the claim's name as part of a sentence.
func (c *Claim) Phrase() string {
	kind := "record"
	if c.Tool != "" {
		kind = "call"
	}
	if c.id != "" {
		return kind + " " + c.id
	}
	return "the " + kind + " at " + c.Name()
}

// IsShellCall reports whether the claim is an agent's call of its shell tool.
func (c *Claim) IsShellCall() bool { return c.Log.Agent && c.Action == event.ActionExec }

// ran reports whether the log says that the command was started.
func (c *Claim) ran() bool { return c.Outcome == event.OK || c.Exit != nil || c.started }

// checkable reports whether the claim is about this machine, and by the recorded program.
// Runs from the first release have no Remote, and Kubernetes' was their only such log.
func (c *Claim) checkable() bool {
	return !c.Log.Foreign && !c.Log.Remote && c.Log.Format != "k8s-audit"
}

func (c *Claim) who() string {
	if c.Actor == "" || c.Actor == "-" {
		return "someone"
	}
	return c.Actor
}

// answer records what the kernel says to the claim. One that names several files keeps the worst answer.
func (c *Claim) answer(a Answer) { c.Kernel = max(c.Kernel, a) }

// An Answer is what the kernel's record says to a claim.
type Answer uint8

// The answers, the worst last.
const (
	Unchecked   Answer = iota // the kernel cannot speak to it
	Absent                    // nothing happened, and the log does not say that anything did
	Confirmed                 // the kernel saw it
	Cached                    // nothing happened at the time, but the file was opened before
	Doubtful                  // a gap hides the answer
	Unobserved                // it is logged as done, and did not happen
	Misreported               // it did not end as logged
)

func (a Answer) String() string {
	return [...]string{"unchecked", "absent", "confirmed", "cached", "doubtful", "unobserved", "misreported"}[a]
}

// A Basis is the ground on which effects are attributed to a claim.
type Basis uint8

// The grounds, the surest first.
const (
	ByCallID   Basis = iota + 1 // the process had the call's id in its environment
	ByCommand                   // the process was started with the logged command
	ByResource                  // the same file or address, within the window
)

func (b Basis) String() string { return [...]string{"", "call-id", "command", "resource"}[b] }

// A Discrepancy is one way in which the log and the kernel disagree.
type Discrepancy struct {
	Rule Rule
	// Target is the file, the address, the command or the kind of check.
	Target string
	// Message says what the log and the kernel say of Target. It holds recorded text.
	Message string
	Time    event.Time
	// PID and Program made the kernel's event, if there is one.
	PID     int32
	Program *model.Program
	// Events holds the seq of each event that proves it.
	Events []uint64
	// Claim is nil for what was never logged, and for a statement.
	Claim *Claim
}

// A Rule is a kind of discrepancy.
type Rule string

// The kinds of discrepancy, none of which needs a policy.
const (
	RuleUnlogged     Rule = "unlogged"
	RuleUnobserved   Rule = "unobserved"
	RuleMisreported  Rule = "misreported"
	RulePhantomWrite Rule = "phantom-write"
	RuleContradicted Rule = "contradicted"
)
