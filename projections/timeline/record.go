package timeline

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/wording"
)

// A Record is one event. Of the objects from `start` on, it has the one for its kind.
type Record struct {
	Run  string `json:"run"`
	Host string `json:"host"`
	// User is whose run it is, as in `runs`.
	User string     `json:"user,omitempty"`
	Seq  uint64     `json:"seq"`
	Time event.Time `json:"time"`
	// Source is `runner`, `kernel`, `app` or `recorder`.
	Source event.Source `json:"source"`
	// Kind is `run.start`, `run.end`, `fork`, `exec`, `exit`, `file`, `net`, `privilege`, `claim`, `case`, `check`, `step`, `gap`,
	// `note` or `digest`.
	Kind event.Kind `json:"kind"`

	PID    int32 `json:"pid,omitempty"`
	Parent int32 `json:"parent,omitempty"`
	// Program is the name of what the process was running at that moment. For an `exec` it is the caller.
	Program string `json:"program,omitempty"`
	// Role and RoleName are the process's. An `exec` has the role of what it starts. Under --follow, what only an agent's log
	// tells, such as a call of a built-in file tool, may be missing.
	Role     policy.Role `json:"role,omitempty"`
	RoleName string      `json:"role_name,omitempty"`
	// Op is, for a `file` event, `open`, `create`, `truncate`, `rename`, `link`, `symlink`, `unlink`, `mkdir`, `rmdir`, `chmod`,
	// `chown`, `utime` or `xattr`. For `net` it is `connect`, `accept`, `bind`, `send`, `socket` or `lookup`. For `privilege` it is
	// `setid`, `capset`, `namespace`, `mount`, `sandbox`, `trace` or `kernel`.
	Op event.Op `json:"op,omitempty"`
	// Access holds `read`, `write` or both.
	Access *event.Access `json:"access,omitempty"`
	// Path is the real path on the host, and Given the program's own spelling, made absolute.
	Path  string `json:"path,omitempty"`
	Given string `json:"given,omitempty"`
	// To and ToGiven are the same for a new name.
	To      string `json:"to,omitempty"`
	ToGiven string `json:"to_given,omitempty"`
	// Private says whether the file lay on a mount that the host does not see.
	Private *bool `json:"private,omitempty"`
	// Flags can hold `shadowed` (that mount hides a host folder), `folder`, `exchange` (a rename that swapped its ends),
	// `anonymous`, `truncating` (an open that empties the file), `existing` (found on attaching) and `other-credentials` (only in
	// the daemon's copy).
	Flags []string `json:"flags,omitempty"`
	// Cut means that a path or the arguments were too long to keep whole.
	Cut bool `json:"cut,omitempty"`
	// Outcome is `ok`, `denied`, `failed`, `pending` or `unknown`, and Errno is a name such as `EACCES`.
	Outcome event.Outcome `json:"outcome,omitempty"`
	Errno   event.Errno   `json:"errno,omitempty"`

	Argv []string `json:"argv,omitempty"`
	// Address is the other end, and Name the host name that was asked for.
	Address string `json:"address,omitempty"`
	Name    string `json:"name,omitempty"`

	// Detail adds one object, named for the kind of event.
	event.Detail
}

var flagNames = []struct {
	flag event.Flags
	name string
}{
	{event.Shadowed, "shadowed"}, {event.Folder, "folder"}, {event.Exchange, "exchange"}, {event.Anonymous, "anonymous"}, {event.Truncating, "truncating"},
	{event.Existing, "existing"}, {event.OtherCredentials, "other-credentials"},
}

// NewRecord describes an event of a run.
func NewRecord(run *event.Run, s *model.Step) Record {
	e := s.Event
	r := Record{
		Run: run.SegmentOf(e.Seq), Host: run.Start.Host, User: run.User(), Seq: e.Seq, Time: e.Time, Source: e.Source, Kind: e.Kind,
		PID: e.PID, Parent: e.Parent, Op: e.Op, Path: e.Path, Given: e.Spelled(), To: e.To, ToGiven: e.ToGiven,
		Flags: flagsOf(e), Cut: e.Flags&event.Cut != 0, Outcome: wording.Outcome(e), Errno: e.Errno, Detail: e.Detail,
	}
	if s.Process != nil {
		r.Program, r.Role, r.RoleName = s.Program.Name(), s.Role().Kind, s.Role().Name
	}
	if e.Path != "" {
		r.Private = new(e.Flags&event.Private != 0)
	}
	switch {
	case e.Kind == event.KindFile:
		r.Access = new(e.Access)
	case e.Start != nil:
		r.Argv = e.Start.Argv
	case e.Exec != nil:
		r.Argv = e.Exec.Argv
	case e.Net != nil:
		r.Address = e.Net.Address
		if len(e.Net.Names) > 0 {
			r.Name = e.Net.Names[0]
		}
	}
	return r
}

func flagsOf(e *event.Event) (names []string) {
	for _, f := range flagNames {
		if e.Flags&f.flag != 0 {
			names = append(names, f.name)
		}
	}
	return names
}
