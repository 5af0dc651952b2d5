// Package event is the vocabulary that every other package speaks: what a
// witness can report, and how a run is handed to a projection. It knows nothing
// of storage, transport or policy.
//
// Strings hold bytes, not UTF-8: a path or an argument is kept as the kernel
// gave it. The numbers of the enumerations and the json names of the details are
// the stored format, so both may only be added to.
package event

import "time"

// An Event is one observation by one witness.
//
// The fields outside Detail are cheap to store and cover the events that come
// by the million. Copying an Event is safe: a Detail is never changed once it
// has been published.
type Event struct {
	// Seq is the event's place in its run, in time order, from 1. Readers
	// assign it; producers leave it zero.
	Seq uint64
	// Time is when the witness saw it. A zero Time is stamped on publishing.
	// Within a source, time never runs backwards.
	Time   Time
	Source Source
	Kind   Kind

	// PID is the process, never the thread, as the recorder's pid namespace
	// numbers it. For a fork it is the child.
	PID int32
	// Parent is the process that forked. Only forks have it.
	Parent int32

	Op      Op
	Access  Access
	Outcome Outcome
	Errno   Errno
	Flags   Flags

	// Path is the real, absolute path on the host, with symlinks resolved. With
	// the Private flag there is no such path, and it is the path as the process
	// sees it. For a rename or a link it is the existing name.
	Path string
	// Given is the path as the program spelled it, made absolute but with no
	// symlink resolved. It is empty where it equals Path.
	Given string
	// To and ToGiven are the same for the new name of a rename or a hard link.
	// For a symlink, Path is the link that was made and To is its text.
	To      string
	ToGiven string

	Detail
}

// Detail holds what only one kind of event has. At most one field is set,
// apart from Fingerprint.
type Detail struct {
	Start     *RunStart  `json:"start,omitempty"`
	End       *RunEnd    `json:"end,omitempty"`
	Exec      *Exec      `json:"exec,omitempty"`
	Exit      *Exit      `json:"exit,omitempty"`
	Net       *Net       `json:"net,omitempty"`
	Privilege *Privilege `json:"privilege,omitempty"`
	Claim     *Claim     `json:"claim,omitempty"`
	Case      *Case      `json:"case,omitempty"`
	Check     *Check     `json:"check,omitempty"`
	Step      *Step      `json:"step,omitempty"`
	Gap       *Gap       `json:"gap,omitempty"`
	Note      *Note      `json:"note,omitempty"`
	Digest    *Digest    `json:"digest,omitempty"`

	// Fingerprint goes with an Exec, or with a Claim whose Target is a command. It is never shown.
	Fingerprint *Fingerprint `json:"-" cbor:"fingerprint,omitempty"`
}

// Complete gives e an empty Detail of its kind if it has none, and turns an event
// that only a later acrec knows into a gap. Readers call it, so that no run,
// however it was made, can surprise a projection or slip past it.
func (e *Event) Complete() {
	if int(e.Kind) >= len(kindNames) || int(e.Op) >= len(opNames) || int(e.Outcome) >= len(outcomeNames) {
		gap := NewGap(e.Source, GapDamaged, "the run has an event that this acrec does not know: upgrade acrec", Everything)
		gap.Seq, gap.Time = e.Seq, e.Time
		*e = *gap
	}
	switch e.Kind {
	case KindRunStart:
		fill(&e.Start)
	case KindRunEnd:
		fill(&e.End)
	case KindExec:
		fill(&e.Exec)
	case KindExit:
		fill(&e.Exit)
	case KindNet:
		fill(&e.Net)
	case KindPrivilege:
		fill(&e.Privilege)
	case KindClaim:
		fill(&e.Claim)
	case KindCase:
		fill(&e.Case)
	case KindCheck:
		fill(&e.Check)
	case KindStep:
		fill(&e.Step)
	case KindGap:
		fill(&e.Gap)
	case KindNote:
		fill(&e.Note)
	case KindDigest:
		fill(&e.Digest)
	}
}

func fill[T any](p **T) {
	if *p == nil {
		*p = new(T)
	}
}

// Spelled returns the absolute path as the program wrote it.
func (e *Event) Spelled() string {
	if e.Given != "" {
		return e.Given
	}
	return e.Path
}

// A Publisher takes events into a run. It is safe for concurrent use, and
// blocks when the stream falls behind. It copies the event, and keeps its Detail.
// A failure to store is reported to whoever seals the run, not to the witness.
type Publisher interface {
	Publish(e *Event)
}

// PublisherFunc makes a function a Publisher.
type PublisherFunc func(e *Event)

// Publish calls f.
func (f PublisherFunc) Publish(e *Event) { f(e) }

// Time is nanoseconds since the Unix epoch, by the recording host's clock.
type Time int64

// At converts t. The zero time.Time becomes the zero Time.
func At(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixNano())
}

// UTC converts t.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// String gives RFC 3339 in UTC, at a fixed width so that it sorts as text.
func (t Time) String() string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339Nano, string(text))
	*t = At(parsed)
	return err
}
