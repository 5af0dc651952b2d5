package activity

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/naming"
	"github.com/acrec/acrec/projections/render"
)

// An Act is one thing that one role did, however often. Its lists and Count cover every time, and the rest describes the first.
// All tool calls count as one role, with the first one's RoleName.
//
// It is the JSON of `summary` and `diff`.
type Act struct {
	// Action is `exec`, `write`, `delete`, `read`, `connect`, `listen` or `privilege`. A look-up is a `connect` to `dns:NAME`.
	Action model.Action `json:"action"`
	// Subject is what `diff` compares: a path or an address, with the run's folders as variables and `*` for what was made up for
	// the moment. Target is the first real one.
	Subject string        `json:"subject"`
	Target  string        `json:"target"`
	Outcome event.Outcome `json:"outcome"`
	Errno   event.Errno   `json:"errno,omitempty"`
	// Private means that the file was on a mount that the host does not see.
	Private bool `json:"private,omitempty"`
	// By is the name of the first program that did it, and Programs names up to 100.
	By       string      `json:"by,omitempty"`
	Programs []string    `json:"programs,omitempty"`
	Role     policy.Role `json:"role"`
	RoleName string      `json:"role_name,omitempty"`
	// Calls holds the ids of up to 100 of the agent's calls during which it happened.
	Calls []string `json:"calls,omitempty"`
	// Argv holds the arguments of a program that was run.
	Argv  []string `json:"argv,omitempty"`
	Seq   uint64   `json:"seq"`
	Count uint64   `json:"count"`
	// Routine marks what programs do as a matter of course: loading libraries,
	// using caches, making and removing scratch files.
	Routine    bool `json:"routine,omitempty"`
	Credential bool `json:"credential,omitempty"`

	// Targets holds every real path or address that has the subject.
	Targets []string `json:"-"`
	// LastSeq is the last time that it happened.
	LastSeq uint64 `json:"-"`
	// Scratch marks a temporary file or folder that the run itself made.
	Scratch bool `json:"-"`
	// Cache marks a change to a build tool's cache.
	Cache bool `json:"-"`
	// Folder marks a read that listed a folder.
	Folder bool `json:"-"`
	// Metadata marks a write that changed only a mode, an owner, times or attributes.
	Metadata bool `json:"-"`
	// Net is the other end of a connection, and Served says that the run itself listened there.
	Net    *event.Net `json:"-"`
	Served bool       `json:"-"`

	// lastBy and lastCall are the program and the call of the last time.
	lastBy   *model.Program
	lastCall string
	// onSecret means that the target is a secret, which may yet have been read only by its owner.
	onSecret bool
	// packageFolder is the subject of an install script's own folder.
	packageFolder string
}

// A Key is what two acts must share to be the same, in one run or in two.
type Key struct {
	Subject string
	Role    model.Role
	Action  model.Action
	Outcome event.Outcome
	Private bool
}

// Key returns the act's key.
func (a *Act) Key() Key { return Key{a.Subject, a.Group(), a.Action, a.Outcome, a.Private} }

// Group is the role under which the act is listed.
func (a *Act) Group() model.Role { return model.Role{Kind: a.Role, Name: a.RoleName}.Group() }

// InWorkspace reports whether the act is on the workspace, or on something in it.
func (a *Act) InWorkspace() bool { return strings.HasPrefix(a.Subject, naming.Workspace) }

// add counts in a later act of the same role.
func (a *Act) add(later *Act) {
	if a.Count += later.Count; later.LastSeq > a.LastSeq {
		a.LastSeq, a.lastBy, a.lastCall = later.LastSeq, later.lastBy, later.lastCall
	}
	a.Programs, a.Calls = union(a.Programs, later.Programs...), union(a.Calls, later.Calls...)
	a.Routine, a.Scratch = a.Routine && later.Routine, a.Scratch && later.Scratch
	a.Metadata = a.Metadata && later.Metadata
	a.Credential, a.Served = a.Credential || later.Credential, a.Served || later.Served
}

// Merge joins the acts that have one key into the first of them.
func Merge(acts []*Act) (merged []*Act) {
	byKey := make(map[Key]*Act, len(acts))
	for _, act := range acts {
		if first := byKey[act.Key()]; first != nil {
			first.add(act)
			first.Targets = append(first.Targets, act.Target)
		} else {
			act.Targets, byKey[act.Key()] = []string{act.Target}, act
			merged = append(merged, act)
		}
	}
	return merged
}

// LastTime returns the act as if it had happened only the last time.
func (a *Act) LastTime() *Act {
	last := *a
	last.Seq, last.Count, last.By = a.LastSeq, 1, a.lastBy.Name()
	last.Programs, last.Calls = union(nil, last.By), union(nil, a.lastCall)
	if a.Role == policy.RoleToolCall {
		last.RoleName = a.lastCall
	}
	return &last
}

// maxNames bounds the programs and the calls that one act lists.
const maxNames = 100

// union appends the names that a list lacks. It never writes to the list, which acts may share.
func union(list []string, names ...string) []string {
	for _, name := range names {
		if name != "" && len(list) < maxNames && !slices.Contains(list, name) {
			list = append(slices.Clip(list), name)
		}
	}
	return list
}

// Compare orders acts by action and subject.
func Compare(a, b *Act) int {
	if order := cmp.Or(cmp.Compare(a.Action, b.Action), strings.Compare(a.Subject, b.Subject), cmp.Compare(a.Outcome, b.Outcome)); order != 0 {
		return order
	}
	return CompareRoles(a.Group(), b.Group())
}

// longestSubject is the length past which a subject loses its middle.
const longestSubject = 200

// String says what was done to what, how that ended, and by whom:
// "write   ./a, by sh (install script of left-pad)".
func (a *Act) String() string { return a.describe(a.Action.String(), a.shortSubject()) }

func (a *Act) shortSubject() string {
	return render.Shorten(naming.Relative(a.Subject), longestSubject)
}

func (a *Act) describe(verb, object string) string {
	text := fmt.Sprintf("%-7s %s", verb, object)
	if a.Private {
		text += " (private mount)"
	}
	if a.Outcome != event.OK {
		text += " [" + strings.TrimSpace(a.Outcome.String()+" "+a.Errno.String()) + "]"
	}
	if len(a.Programs) > 0 {
		text += ", by " + Some(a.Programs, 3)
	}
	if role := RolePhrase(model.Role{Kind: a.Role, Name: a.RoleName}, a.Calls...); role != "" {
		text += " (" + role + ")"
	}
	return text
}

// Some lists the first few names, and counts the rest: "a, b and 3 more".
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// ProgramName is what a person calls the program that an act ran: gcc, not x86_64-linux-gnu-gcc-12.
func (a *Act) ProgramName() string {
	name := path.Base(a.Subject)
	if len(a.Argv) > 0 && strings.Contains(name, path.Base(a.Argv[0])) {
		return path.Base(a.Argv[0])
	}
	return name
}
