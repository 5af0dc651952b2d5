package compliance

import (
	"fmt"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/flows"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
	"github.com/acrec/acrec/projections/render"
)

// A Finding is one forbidden thing in one run, however often it was repeated.
// All but Count, Events and Also describe the first time.
type Finding struct {
	// ID depends only on the rule, the subject and any role but command.
	ID string `json:"id"`
	// Rule is one of docs/reference/policy.md#findings.
	Rule Rule   `json:"rule"`
	Case string `json:"case"`
	Run  string `json:"run"`
	// Target is the real path, the address (by name, where it has one) or the call.
	Target string `json:"target"`
	// Subject is the target without what differs from run to run. The ID is made from it.
	Subject string `json:"subject"`
	// Given is the path as the program spelled it, where that differs.
	Given string `json:"given,omitempty"`
	// Address is where a host name led.
	Address string `json:"address,omitempty"`
	// Also lists up to 5 more targets that have the same subject.
	Also []string `json:"also,omitempty"`

	Count uint64 `json:"count"`
	// Events holds the seq of the first 20 events that prove it.
	Events  []uint64      `json:"events"`
	Time    event.Time    `json:"time"`
	Outcome event.Outcome `json:"outcome,omitempty"`
	Errno   event.Errno   `json:"errno,omitempty"`
	// Attempt means that it was tried, and did not happen.
	Attempt bool    `json:"attempt,omitempty"`
	Process Process `json:"process,omitzero"`
	// Program is the name of the first program that did it, and Programs lists up to 20, all of one role.
	Program  string   `json:"program,omitempty"`
	Programs []string `json:"programs,omitempty"`
	// Role is the part that they played, and RoleName names the call, server, hook or package.
	Role     policy.Role `json:"role,omitempty"`
	RoleName string      `json:"role_name,omitempty"`
	// Step names the first step of a CI job that did it, and Steps lists the first few.
	Step  string   `json:"step,omitempty"`
	Steps []string `json:"steps,omitempty"`

	// Message says in one line who did what. It holds recorded text.
	Message string `json:"message"`
	// Policy is the line that it breaks. It is nil for a rule that needs none.
	Policy *policy.Rule `json:"policy,omitempty"`
	Waiver *Waiver      `json:"waiver,omitempty"`
	// Claim is the logged call or record that it belongs to.
	Claim *Cause `json:"claim,omitempty"`
	// Clients are the recorded processes that the process was serving, if it is a server.
	Clients []*flows.End `json:"clients,omitempty"`

	origin audit.Origin
	// key is the finding's place in its ledger.
	key ledgerKey
	// lastWho caused the last of its events, and notWaivedBy holds the waivers whose conditions some did not meet.
	lastWho     *policy.Who
	notWaivedBy []*policy.Waiver
	lastStep    *model.JobStep
	// segments holds the id of each segment in which it occurred, if its run was joined from several.
	segments []string
	// serving holds the seq of each accept that the process was serving when it did it.
	serving []uint64
	// doubtful marks an attempt that may have been aimed at something allowed.
	doubtful bool
	// overflow marks the finding that stands for all beyond the limit.
	overflow bool
	// last is the time of its latest event.
	last event.Time
	// withdrawn means that it has left the ledger.
	withdrawn bool
}

// Waivable reports whether a policy may accept the finding.
func (f *Finding) Waivable() bool { return f.Rule != EvidenceTouched && !f.overflow }

// String is the whole finding on one line. It holds recorded text.
func (f *Finding) String() string {
	line := f.Message
	if f.Count > 1 && !f.overflow {
		line += fmt.Sprintf(", %d times", f.Count)
	}
	if len(f.Programs) > 1 {
		line += " (also by " + render.Shorten(strings.Join(f.Programs[1:], ", "), 80) + ")"
	}
	if len(f.Steps) > 0 {
		line += "," + inSteps(f.Steps)
	}
	switch {
	case f.Claim == nil:
	case f.Claim.own:
		line += " (" + f.Claim.String() + ")"
	case f.Role == policy.RoleMCPServer:
		line += fmt.Sprintf(", during %s (%s)", f.Claim.phrase, f.Claim.Tool)
	default:
		line += ", " + f.Claim.String()
	}
	if f.Policy != nil {
		line += "; " + f.Policy.String()
	}
	return line + f.Waiver.note()
}

func (w *Waiver) note() string {
	switch {
	case w == nil:
		return ""
	case w.Expired:
		return fmt.Sprintf("; its waiver expired on %s (%s:%d)", w.Expires, w.File, w.Line)
	default:
		return fmt.Sprintf("; waived until %s: %s", w.Expires, w.Reason)
	}
}

// A Process is who did something.
type Process struct {
	PID int32 `json:"pid"`
	// Program is the real path of what it was running.
	Program string   `json:"program,omitempty"`
	Argv    []string `json:"argv,omitempty"`

	name string
	role model.Role
}

// String names the program and its pid. It holds recorded text.
func (p Process) String() string {
	switch {
	case p.PID == 0:
		return "the command"
	case p.name == "":
		return fmt.Sprintf("pid %d", p.PID)
	case p.role.IsCommand():
		return fmt.Sprintf("%s (pid %d)", render.Shorten(p.name, 40), p.PID)
	}
	return fmt.Sprintf("%s (pid %d, %s)", render.Shorten(p.name, 40), p.PID, render.Shorten(p.role.Group().String(), 80))
}

// processOf returns who made an event.
func processOf(s *model.Step) Process {
	if s.Program == nil {
		return Process{PID: s.PID}
	}
	return Process{PID: s.PID, Program: s.Program.Path, Argv: s.Program.Argv, name: s.Program.Name(), role: s.Role()}
}
