// Package protocol is what acrec and its daemon say to each other, and the client's end of the connection.
//
// A message is a 32-bit length and that much CBOR, on a Unix stream socket. The client sends
// Requests. The daemon handles them in order, and sends Messages. One connection is at most one
// run, or one series. Processes are named by pidfd, and the daemon opens no path that it is sent.
package protocol

import (
	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/cases/agents"
	"github.com/acrec/acrec/guard/token"
)

// Revision changes whenever the meaning of a message does. Hello and Welcome only ever gain fields.
const Revision = 1

// A Request has one field set.
type Request struct {
	// These are not answered. One that the daemon cannot accept ends the connection.
	Publish []Event         `cbor:"publish,omitempty"`
	Learn   []string        `cbor:"learn,omitempty"`
	Servers []agents.Server `cbor:"servers,omitempty"`
	Forward Level           `cbor:"forward,omitempty"`

	// Each of these gets a Reply.
	Hello   *Hello  `cbor:"hello,omitempty"`
	Begin   *Begin  `cbor:"begin,omitempty"`
	Watch   *Watch  `cbor:"watch,omitempty"`
	Attach  *Attach `cbor:"attach,omitempty"`
	Members TreeID  `cbor:"members,omitempty"`
	Finish  TreeID  `cbor:"finish,omitempty"`
	Sync    bool    `cbor:"sync,omitempty"`
	Pausing bool    `cbor:"pausing,omitempty"`
	Flush   bool    `cbor:"flush,omitempty"`
	Cut     *Cut    `cbor:"cut,omitempty"`
	// Seal, and Discard, end the run.
	Seal    *event.RunEnd `cbor:"seal,omitempty"`
	Discard bool          `cbor:"discard,omitempty"`
	List    *List         `cbor:"list,omitempty"`
	Fetch   *Fetch        `cbor:"fetch,omitempty"`
}

// Hello is a connection's first request.
type Hello struct {
	Revision int
	Version  string
}

// Welcome answers Hello.
type Welcome struct {
	Revision int
	Version  string
	Host     string
	// Key seals the daemon's runs.
	Key token.PublicKey
	// Refusal, if not empty, says why this caller cannot record. It can still list and fetch its runs.
	Refusal string
	// Nested means that the daemon is recording the caller. Outer is then as the caller's runs will have it.
	Nested bool
	Outer  string
}

// Begin starts the connection's run.
type Begin struct {
	// Start is masked already. The daemon overwrites what it knows better, and
	// begins a series if Segment is set. It watches nothing for the monitor "none".
	Start   event.RunStart
	Prompts agents.Prompts
}

// A TreeID is the client's number for one of its trees, from 1.
type TreeID uint32

// Watch comes with the pidfd of a child of the client. It is recorded from its next exec.
type Watch struct {
	Tree  TreeID
	Agent *event.AgentTraits
	// Bubblewrap leaves that program's set-up out of a sandboxed run. The client is still told of it.
	Bubblewrap bool
}

// Attach names a cgroup, or comes with two descriptors: the pidfd of a running process,
// and its memory in /proc, which the kernel opens only for one who could use ptrace on it.
type Attach struct {
	Tree   TreeID
	Cgroup string
	Agent  *event.AgentTraits
}

// A Level says which of its trees' events a client is told of as they happen. All are stored, whatever the level.
type Level uint8

// The levels. Each includes the one before.
const (
	NoFiles Level = iota + 1 // all but file events; the default
	Writes                   // all but opens for reading
	AllEvents
)

// Includes reports whether a client at this level is told of an event.
func (l Level) Includes(e *event.Event) bool {
	if e.Kind != event.KindFile || l >= AllEvents {
		return true
	}
	onlyReads := e.Op == event.OpOpen && e.Access&event.Write == 0
	return l == Writes && !onlyReads
}

// Cut seals a segment. The next starts as the first did, but for what the machine's resolver has gained.
type Cut struct {
	End                      event.RunEnd
	Resolvers, SearchDomains []string
}

// List asks for some of the caller's runs, in the order of their ids.
type List struct {
	// Project, if not empty, is compared with that of each run, as text.
	Project string
	After   string
}

// Held describes the caller's copy of a run that the daemon holds.
type Held struct {
	// Start has no Planned. End and Head are as in an event.Run.
	Start event.RunStart
	End   *event.RunEnd
	State event.State
	Head  string
}

// Fetch asks for a part of the caller's copy of a sealed run.
type Fetch struct {
	ID     string
	Offset int64
}

// A Message has one field set.
type Message struct {
	Reply    *Reply    `cbor:"reply,omitempty"`
	Frame    *Frame    `cbor:"frame,omitempty"`
	Observed *Observed `cbor:"observed,omitempty"`
	// Empty says that no process is left in a tree.
	Empty TreeID `cbor:"empty,omitempty"`
	// Goodbye says why the daemon ends the connection.
	Goodbye string `cbor:"goodbye,omitempty"`
}

// A Reply answers the oldest request that has no answer yet.
type Reply struct {
	Error string `cbor:"error,omitempty"`
	// NotCut and ProcessDone make Error match store.ErrNotCut and os.ErrProcessDone.
	NotCut      bool `cbor:"not_cut,omitempty"`
	ProcessDone bool `cbor:"process_done,omitempty"`

	Welcome *Welcome        `cbor:"welcome,omitempty"`
	Start   *event.RunStart `cbor:"start,omitempty"`
	Members []int           `cbor:"members,omitempty"`
	Pausing bool            `cbor:"pausing,omitempty"`
	Sealed  *Sealed         `cbor:"sealed,omitempty"`
	// Held and Data are empty once there is no more.
	Held []Held `cbor:"held,omitempty"`
	Data []byte `cbor:"data,omitempty"`
}

// A Frame is a stored frame of the caller's copy, or a mark.
type Frame struct {
	Run  string
	Data []byte
}

// Observed tells of a tree's events, before they are masked. Those of other credentials are left out.
type Observed struct {
	Tree TreeID
	// Secrets are variables of an attached tree's programs. They come before the events.
	Secrets []string
	Events  []Event
}

// Sealed comes after all the frames of its run.
type Sealed struct {
	Run string
	// Seal is the text of the seal.
	Seal string
}

// An Event is an event.Event, in a form that is quick to encode.
type Event struct {
	_           struct{} `cbor:",toarray"`
	Time        event.Time
	Source      event.Source
	Kind        event.Kind
	PID, Parent int32
	Op          event.Op
	Access      event.Access
	Outcome     event.Outcome
	Errno       event.Errno
	Flags       event.Flags
	Path, Given string
	To, ToGiven string
	Detail      *event.Detail
}

// Pack copies an event.
func Pack(e *event.Event) Event {
	packed := Event{
		Time: e.Time, Source: e.Source, Kind: e.Kind, PID: e.PID, Parent: e.Parent,
		Op: e.Op, Access: e.Access, Outcome: e.Outcome, Errno: e.Errno, Flags: e.Flags,
		Path: e.Path, Given: e.Given, To: e.To, ToGiven: e.ToGiven,
	}
	if e.Detail != (event.Detail{}) {
		packed.Detail = new(e.Detail)
	}
	return packed
}

// Unpack reverses Pack.
func (e *Event) Unpack() event.Event {
	unpacked := event.Event{
		Time: e.Time, Source: e.Source, Kind: e.Kind, PID: e.PID, Parent: e.Parent,
		Op: e.Op, Access: e.Access, Outcome: e.Outcome, Errno: e.Errno, Flags: e.Flags,
		Path: e.Path, Given: e.Given, To: e.To, ToGiven: e.ToGiven,
	}
	if e.Detail != nil {
		unpacked.Detail = *e.Detail
	}
	return unpacked
}
