package event

import "slices"

// A Gap says that evidence is missing. It makes the results that depend on that
// evidence inconclusive, and no others.
type Gap struct {
	Kind GapKind `json:"kind"`
	// Spoils lists `files`, `exec`, `network`, `names`, `privilege`, `log`, `digests` or `everything`.
	Spoils []Evidence `json:"spoils"`
	// Reason is one line for a person: what is missing and, if anything helps, what to do.
	Reason string `json:"reason"`
	// Count is the number of events or bytes lost, where it is known.
	Count uint64 `json:"count,omitempty"`
	// Log and Offset place a gap in an audit log.
	Log    string `json:"log,omitempty"`
	Offset int64  `json:"offset,omitempty"`
}

// Affects reports whether the gap spoils any of the given evidence.
func (g *Gap) Affects(evidence ...Evidence) bool {
	return slices.Contains(g.Spoils, Everything) ||
		slices.ContainsFunc(evidence, func(e Evidence) bool { return slices.Contains(g.Spoils, e) })
}

// Evidence is a part of a run that a gap can spoil.
type Evidence string

// The parts of a run.
const (
	Everything Evidence = "everything"
	Files      Evidence = "files"
	Execs      Evidence = "exec"
	Network    Evidence = "network"
	Names      Evidence = "names" // the host names of addresses
	Privileges Evidence = "privilege"
	Log        Evidence = "log"
	Digests    Evidence = "digests" // those that --artifact asked for
)

// KernelEvidence lists all that a syscall monitor supplies.
func KernelEvidence() []Evidence { return []Evidence{Files, Execs, Network, Names, Privileges} }

// GapKind is the cause of a gap. A policy waives gaps by it.
type GapKind string

// Gaps that a reader adds, about the run as a whole.
const (
	GapLive        GapKind = "live"        // the run is still being recorded
	GapInterrupted GapKind = "interrupted" // acrec died before it had sealed the run
	GapDamaged     GapKind = "damaged"     // the run does not match its seal, or cannot be read
	GapUntrusted   GapKind = "untrusted"   // the run is not sealed by a trusted key
	GapMissingRun  GapKind = "missing-run" // there is no run, or one that is required or was planned is not there
	GapStale       GapKind = "stale"       // the run is of other code than is checked out
	GapCutShort    GapKind = "cut-short"   // the command was cancelled or killed, or a program never started
)

// Gaps that a witness reports.
const (
	GapNoMonitor    GapKind = "no-monitor"    // the run was made by `ingest`, or with `--monitor none`
	GapLostEvents   GapKind = "lost-events"   // the monitor fell behind
	GapUnresolved   GapKind = "unresolved"    // a call's path, address or result could not be worked out, or a log's record could not be settled against it
	GapBlind        GapKind = "blind"         // a process put itself beyond the monitor's sight
	GapDelegated    GapKind = "delegated"     // work was handed to a daemon outside the tree
	GapSurvivors    GapKind = "survivors"     // processes were left running
	GapNotStarted   GapKind = "not-started"   // the command never ran
	GapTimeout      GapKind = "timeout"       // the command was ended before it finished
	GapNameLookup   GapKind = "name-lookup"   // a name was resolved out of sight
	GapWithheld     GapKind = "withheld"      // the daemon kept back what a process did with other credentials
	GapArtifact     GapKind = "artifact"      // an output that --artifact names is missing, or has no digest
	GapLogMissing   GapKind = "log-missing"   // an audit log never appeared
	GapLogMalformed GapKind = "log-malformed" // a record of an audit log could not be read
	GapLogTruncated GapKind = "log-truncated" // an audit log was cut or rewritten
)

// Waivable reports whether a policy may accept gaps of this kind. It may not
// accept a run that is not whole, not authentic or of other code, or whose agent did not do its part.
func (k GapKind) Waivable() bool {
	return !slices.Contains([]GapKind{GapLive, GapInterrupted, GapDamaged, GapUntrusted, GapMissingRun, GapStale, GapAgent}, k)
}

// NewGap makes the event for a gap.
func NewGap(source Source, kind GapKind, reason string, spoils ...Evidence) *Event {
	return &Event{Source: source, Kind: KindGap, Detail: Detail{Gap: &Gap{Kind: kind, Spoils: spoils, Reason: reason}}}
}

// A Note says something about the recording that spoils no evidence, such as a
// way in which the program ran differently than it would have unrecorded.
type Note struct {
	// Topic is a short, stable word: "setuid", "io_uring", "survivors".
	Topic string `json:"topic"`
	Text  string `json:"text"`
	// Quiet keeps a routine note off the terminal while recording.
	Quiet bool `json:"quiet,omitempty"`
	// Log describes an audit log, in a note whose topic is "audit-log".
	Log *LogFile `json:"log,omitempty"`
	// Statement is what an agent told its user, in a note whose topic is "statement".
	Statement *Statement `json:"statement,omitempty"`
	// Run is the id of the inner recording, in a note whose topic is "nested".
	Run string `json:"run,omitempty"`
	// Program is the real path of the inner acrec that the daemon vouches for, in a note whose topic is "acrec".
	Program string `json:"program,omitempty"`
}

// TopicAcrec is that of the daemon's note that a recorded process, the event's PID, has called it and runs the genuine acrec.
const TopicAcrec = "acrec"

// TopicNested is that of the daemon's note that a recorded process, the event's PID, has begun a recording of its own.
// Its source is the kernel, which no client can publish as.
const TopicNested = "nested"

// NewNote makes the event for a note.
func NewNote(source Source, topic, text string) *Event {
	return &Event{Source: source, Kind: KindNote, Detail: Detail{Note: &Note{Topic: topic, Text: text}}}
}
