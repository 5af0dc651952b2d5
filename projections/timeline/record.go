package timeline

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/wording"
)

// A Record is an event as JSON shows it.
type Record struct {
	Run    string       `json:"run"`
	Host   string       `json:"host"`
	User   string       `json:"user,omitempty"`
	Seq    uint64       `json:"seq"`
	Time   event.Time   `json:"time"`
	Source event.Source `json:"source"`
	Kind   event.Kind   `json:"kind"`

	PID      int32         `json:"pid,omitempty"`
	Parent   int32         `json:"parent,omitempty"`
	Program  string        `json:"program,omitempty"`
	Role     policy.Role   `json:"role,omitempty"`
	RoleName string        `json:"role_name,omitempty"`
	Op       event.Op      `json:"op,omitempty"`
	Access   *event.Access `json:"access,omitempty"`
	Path     string        `json:"path,omitempty"`
	Given    string        `json:"given,omitempty"`
	To       string        `json:"to,omitempty"`
	ToGiven  string        `json:"to_given,omitempty"`
	Private  *bool         `json:"private,omitempty"`
	Flags    []string      `json:"flags,omitempty"`
	Cut      bool          `json:"cut,omitempty"`
	Outcome  event.Outcome `json:"outcome,omitempty"`
	Errno    event.Errno   `json:"errno,omitempty"`

	Argv    []string `json:"argv,omitempty"`
	Address string   `json:"address,omitempty"`
	Name    string   `json:"name,omitempty"`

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
