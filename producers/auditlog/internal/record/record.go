// Package record cuts the text of a log into records, and defines what a parser
// makes of one.
package record

import (
	"io/fs"
	"time"

	"github.com/acrec/acrec/bus/event"
)

// A Record is one line or JSON value of a log, or a span that could not be read.
type Record struct {
	Text         string
	Offset, Size int64
	// Fault says why the span has no text.
	Fault error
	// Time and Program come from an envelope such as syslog's, if there is one.
	Time    event.Time
	Program string
}

// A Parser reads the records of one log, in order.
//
// Every record is understood, or is of a kind that the format knows to be
// irrelevant, or is an error, which becomes a gap. A parser may add claims and
// still fail, so that a violation in a half-understood record is not lost.
type Parser interface {
	Parse(r Record, e *Entry) error
}

// A Finisher is a Parser that holds something back until the log ends.
type Finisher interface {
	Finish(e *Entry) error
}

// An Entry is what one record says. An irrelevant record says nothing.
type Entry struct {
	Claims []event.Claim
	// Time is the record's own, for each claim that has none.
	Time event.Time
	// Statement is what an agent told its user in the turn that this record ends.
	Statement *event.Statement
	// Unknown marks an agent's record of a new type that holds no call.
	Unknown bool
	// Layout marks a line that is no record: a header, a comment, an empty row.
	Layout bool
}

// Add appends a claim.
func (e *Entry) Add(c event.Claim) { e.Claims = append(e.Claims, c) }

// An Origin says where a log comes from.
type Origin struct {
	// Path is the log's real path.
	Path string
	// Written is when it was last written.
	Written time.Time
	// Files is the root of the machine that writes it, and Home the user's folder
	// there. Files is nil for an old log, whose machine may be another.
	Files fs.FS
	Home  string
}

// ExitOutcome is what an exit status says.
func ExitOutcome(code int) event.Outcome {
	if code == 0 {
		return event.OK
	}
	return event.Failed
}
