package activity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/render"
)

// An Action is a kind of deed.
type Action string

// The actions, in the order in which deeds are sorted.
const (
	Exec      Action = "exec"
	Write     Action = "write"
	Delete    Action = "delete"
	Read      Action = "read"
	Connect   Action = "connect"
	Listen    Action = "listen"
	Privilege Action = "privilege"
)

var actionOrder = []Action{Exec, Write, Delete, Read, Connect, Listen, Privilege}

// A Deed is one thing that a run did, however often. All but Count describe the
// first time. Packages summary and diff export this type, so its fields are promises.
type Deed struct {
	Action Action `json:"action"`
	// Subject is a path or an address, with the run's folders as variables and
	// what was made up for the moment as *. Target is the real one.
	Subject string        `json:"subject"`
	Target  string        `json:"target"`
	Outcome event.Outcome `json:"outcome"`
	Errno   event.Errno   `json:"errno,omitempty"`
	// Private means that the file was on a mount that the host does not see.
	Private bool `json:"private,omitempty"`
	// By is the name of the program that did it, and Argv the arguments of one that was run.
	By    string   `json:"by,omitempty"`
	Argv  []string `json:"argv,omitempty"`
	Seq   uint64   `json:"seq"`
	Count uint64   `json:"count"`
	// Routine marks what programs do as a matter of course: loading libraries,
	// using caches, making and removing scratch files.
	Routine    bool `json:"routine,omitempty"`
	Credential bool `json:"credential,omitempty"`
}

// An Act is a Deed, with what the projections need to know besides.
type Act struct {
	Deed
	// Targets holds every real path or address that has the subject.
	Targets []string
	// Scratch marks a temporary file or folder that the run itself made.
	Scratch bool
	// Folder marks a read that listed a folder.
	Folder bool
	// Net is the other end of a connection, and Served says that the run itself listened there.
	Net    *event.Net
	Served bool
}

// A Key is what two acts must share to be the same.
type Key struct {
	Action  Action
	Subject string
	Outcome event.Outcome
	Private bool
}

// Key returns the act's key.
func (a *Act) Key() Key { return Key{a.Action, a.Subject, a.Outcome, a.Private} }

// absorb adds a later act with the same key.
func (a *Act) absorb(later *Act) {
	a.Count, a.Targets = a.Count+later.Count, append(a.Targets, later.Target)
	a.Routine, a.Scratch = a.Routine && later.Routine, a.Scratch && later.Scratch
	a.Credential, a.Served = a.Credential || later.Credential, a.Served || later.Served
}

// Compare orders deeds by action and subject.
func Compare(a, b Deed) int {
	return cmp.Or(
		slices.Index(actionOrder, a.Action)-slices.Index(actionOrder, b.Action),
		strings.Compare(a.Subject, b.Subject), cmp.Compare(a.Outcome, b.Outcome),
	)
}

// Line puts a deed into words: what was done to what, how that ended, and by whom.
func Line(d Deed) string {
	const longest = 200
	text := fmt.Sprintf("%-7s %s", d.Action, render.Shorten(naming.Relative(d.Subject), longest))
	if d.Private {
		text += " (private mount)"
	}
	if d.Outcome != event.OK {
		text += " [" + strings.TrimSpace(d.Outcome.String()+" "+d.Errno.String()) + "]"
	}
	if d.By != "" {
		text += ", by " + d.By
	}
	return text
}
