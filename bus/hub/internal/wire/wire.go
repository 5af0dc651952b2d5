// Package wire is what a machine and a hub say to each other: requests and
// replies, their subjects, and the tokens that name a machine. It does no I/O.
package wire

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/bus/internal/frame"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

const (
	// Version rises with a change that an older peer would misread.
	Version = 1
	// MaxMessage leaves room for the largest frame after a full batch, with its run's record.
	MaxMessage = frame.MaxSize + 24*BatchSize
	// BatchSize is the size at which a request or a reply takes nothing more.
	BatchSize = 1 << 20
	// ServerName is the name in every hub's certificate. A machine trusts one
	// certificate alone, so the hub can be reached at any address.
	ServerName = "acrec-hub"
)

// Subject is where the holder of a token sends requests for the node that it is
// connected to. NATS lets nobody else publish there.
func Subject(node, tokenID string) string { return "acrec.request." + node + "." + tokenID }

// Inbox is the prefix of the only subjects to which replies for a token are sent.
func Inbox(tokenID string) string { return "acrec.reply." + tokenID }

// A Verb is what a request asks for.
type Verb string

// The verbs, with the fields of the request and of the reply that each uses.
const (
	Hello  Verb = "hello"
	Status Verb = "status" // Run, Original -> Held, and one of Seal, Signer and Expired
	Append Verb = "append" // Run, Before, Frames, After -> Held
	Mark   Verb = "mark"   // Run, After, Mark
	Finish Verb = "finish" // Seal
	List   Verb = "list"   // Prefix, Cursor -> Summaries, Lost, Cursor, More
	Read   Verb = "read"   // Run, Cursor -> Frames, Mark, Seal, Cursor, More; from Cursor 0 also Record
	Revoke Verb = "revoke" // Revocation

	Retain   Verb = "retain"   // to change it, Retention and its version in Cursor -> Retention, Cursor, Usage
	Expiries Verb = "expiries" // Expiries, Cursor -> Expired, Count, Cursor, More
	Lacks    Verb = "lacks"    // IDs -> IDs, Expired
)

// A Name identifies a run. The host is part of it, so no machine can take an id from another.
type Name struct {
	Host string `cbor:"1,keyasint"`
	ID   string `cbor:"2,keyasint"`
}

// A Request goes from a machine to a hub.
type Request struct {
	Version int    `cbor:"1,keyasint"`
	Verb    Verb   `cbor:"2,keyasint"`
	Token   string `cbor:"3,keyasint"`

	Run Name `cbor:"4,keyasint"`
	// Frames lead from the chain Before to the chain After.
	Before     runfile.Chain `cbor:"6,keyasint"`
	Frames     [][]byte      `cbor:"7,keyasint,omitempty"`
	After      runfile.Chain `cbor:"8,keyasint"`
	Seal       string        `cbor:"9,keyasint,omitempty"`
	Prefix     string        `cbor:"10,keyasint,omitempty"`
	Cursor     uint64        `cbor:"11,keyasint,omitempty"`
	Revocation Revocation    `cbor:"12,keyasint"`
	// Mark is a time up to which the frames of the chain After hold every event.
	Mark event.Time `cbor:"13,keyasint,omitempty"`

	// Question is for the hub's index to decode.
	Question []byte `cbor:"14,keyasint,omitempty"`

	// Seen is that of the last reply, so that no node answers from an older list of runs.
	// Fresh asks for an answer that takes in all that the hub has acknowledged to anyone.
	Seen  uint64 `cbor:"20,keyasint,omitempty"`
	Fresh bool   `cbor:"21,keyasint,omitempty"`
	// Original is the run's own seal, if the machine has since changed its key and sends it under another.
	Original  string       `cbor:"22,keyasint,omitempty"`
	Retention *Retention   `cbor:"23,keyasint,omitempty"`
	Expiries  ExpiryFilter `cbor:"24,keyasint,omitzero"`
	IDs       []string     `cbor:"25,keyasint,omitempty"`
}

// A Reply answers a Request.
type Reply struct {
	// Refused says why the request will never succeed, and Unavailable why it
	// did not this time. Any request is safe to repeat, at any node.
	Refused     string `cbor:"1,keyasint,omitempty"`
	Unavailable string `cbor:"2,keyasint,omitempty"`

	Held      runfile.Chain `cbor:"3,keyasint"`
	Seal      string        `cbor:"4,keyasint,omitempty"`
	Summaries []Summary     `cbor:"5,keyasint,omitempty"`
	// Lost counts the entries that have gone from the hub's list of runs.
	Lost   uint64     `cbor:"6,keyasint,omitempty"`
	Record *Record    `cbor:"7,keyasint,omitempty"`
	Frames [][]byte   `cbor:"8,keyasint,omitempty"`
	Cursor uint64     `cbor:"9,keyasint,omitempty"`
	More   bool       `cbor:"10,keyasint,omitempty"`
	Mark   event.Time `cbor:"11,keyasint,omitempty"`
	Index  IndexPage  `cbor:"12,keyasint,omitzero"`

	Seen uint64 `cbor:"20,keyasint,omitempty"`
	// Signer stands in for the Seal of a run that came with another key than the caller's.
	Signer    token.PublicKey `cbor:"21,keyasint,omitempty"`
	Expired   []Expiry        `cbor:"22,keyasint,omitempty"`
	Count     uint64          `cbor:"23,keyasint,omitempty"`
	Retention *Retention      `cbor:"24,keyasint,omitempty"`
	Usage     []Usage         `cbor:"25,keyasint,omitempty"`
	IDs       []string        `cbor:"26,keyasint,omitempty"`
}

// A Summary is the little that choosing among runs needs.
type Summary struct {
	Run     Name              `cbor:"1,keyasint"`
	State   event.State       `cbor:"2,keyasint"`
	Time    event.Time        `cbor:"3,keyasint"`
	Case    string            `cbor:"4,keyasint"`
	Labels  map[string]string `cbor:"5,keyasint,omitempty"`
	Commit  string            `cbor:"6,keyasint,omitempty"`
	Earlier bool              `cbor:"7,keyasint,omitempty"`
	Planned []event.Planned   `cbor:"8,keyasint,omitempty"`
	// Ended is the revision at a sealed run's end.
	Ended *event.Revision `cbor:"9,keyasint,omitempty"`
	// Segment is the run's place in a series, and Seam how a sealed run of a series ended.
	Segment *event.Segment `cbor:"10,keyasint,omitempty"`
	Seam    *event.RunEnd  `cbor:"11,keyasint,omitempty"`
	// ExpiredThrough is not stored. It is the number of the last segment of the run's series that has expired.
	ExpiredThrough int `cbor:"20,keyasint,omitempty"`
}

// Summarize makes a run's Summary.
func Summarize(start *event.RunStart, state event.State) Summary {
	return Summary{
		Run: Name{start.Host, start.ID}, State: state, Time: start.Time,
		Case: start.Case, Labels: start.Labels, Commit: start.Revision.Commit, Earlier: start.Revision.Earlier, Planned: start.Planned,
		Segment: start.Segment,
	}
}

// End gives as much of the run's end as s holds.
func (s *Summary) End() *event.RunEnd {
	if s.Ended == nil {
		return s.Seam
	}
	end := *cmp.Or(s.Seam, &event.RunEnd{})
	end.Revision = *s.Ended
	return &end
}

// Place returns the run's series and its number there, or nothing. A run that left
// processes behind learns only at its end that it begins a series.
func (s *Summary) Place() (series Name, number int) {
	switch {
	case s.Segment != nil:
		return Name{s.Run.Host, s.Segment.Series}, s.Segment.Number
	case s.Seam != nil:
		return s.Run, 1
	default:
		return Name{}, 0
	}
}

// Start gives as much of the run's start as s holds.
func (s *Summary) Start() event.RunStart {
	return event.RunStart{
		ID: s.Run.ID, Host: s.Run.Host, Time: s.Time, Case: s.Case, Labels: s.Labels, Planned: s.Planned, Segment: s.Segment,
		Revision: event.Revision{Commit: s.Commit, Earlier: s.Earlier},
	}
}

// A Record is what a hub knows of a run, apart from its frames.
type Record struct {
	Summary Summary `cbor:"1,keyasint"`
	// Token is the enrolment under which it arrived. With it a reader checks for
	// itself that the signer was enrolled under that name.
	Token string `cbor:"2,keyasint"`
	// Start is set in a reply until the run is sealed. Only the first format stores it, and Seal.
	Start *event.RunStart `cbor:"3,keyasint,omitempty"`
	Seal  string          `cbor:"4,keyasint,omitempty"`
	// Revoked is not stored. It says that Token has been revoked since.
	Revoked bool `cbor:"5,keyasint,omitempty"`
}

// Encode gives the bytes of a message.
func Encode(message any) ([]byte, error) { return frame.Marshal(message) }

// Decode reverses Encode.
func Decode(data []byte, message any) error { return frame.Unmarshal(data, message) }

// ErrRefused matches every Refusal.
var ErrRefused = errors.New("refused")

// A Refusal is an error that trying again would not mend.
type Refusal string

// Refuse makes a Refusal.
func Refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

func (r Refusal) Error() string { return string(r) }

// Is makes r match ErrRefused.
func (r Refusal) Is(target error) bool { return target == ErrRefused }
