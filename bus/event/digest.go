package event

// A Digest says what the file at the event's path held when the run used it or, for an output, when the command ended. A run
// has them only if it was recorded with --artifact.
type Digest struct {
	// Use is `output`, `input` or `program`.
	Use Use `json:"use"`
	// SHA256 is in lower-case hex. It is left out if the content is not known.
	SHA256 string `json:"sha256,omitempty"`
	Size   int64  `json:"size,omitempty"`
	// Unhashed says why there is no SHA256: see docs/reference/provenance.md#what-is-hashed.
	Unhashed Unhashed `json:"unhashed,omitempty"`
	// Generated marks an input or a program that the run had itself written before it used it.
	Generated bool `json:"generated,omitempty"`
}

// Use is the part that a file played in a run.
type Use string

// The uses.
const (
	UseOutput  Use = "output"  // it matches --artifact
	UseInput   Use = "input"   // it was opened for reading
	UseProgram Use = "program" // it was run
)

// Unhashed is why a file has no digest.
type Unhashed string

// The reasons.
const (
	UnhashedChanged    Unhashed = "changed"     // it may have changed between its use and its hashing
	UnhashedGone       Unhashed = "gone"        // it was deleted or moved before it could be hashed
	UnhashedCredential Unhashed = "credential"  // a digest would let guesses at it be tested
	UnhashedUnreadable Unhashed = "unreadable"  // the user may not read it, or reading failed
	UnhashedSpecial    Unhashed = "special"     // it is a FIFO, a device or a socket
	UnhashedTooLarge   Unhashed = "too-large"   // hashing it would take minutes
	UnhashedPrivate    Unhashed = "private"     // it is on a mount that the recorder does not see
	UnhashedNotWritten Unhashed = "not-written" // it matches --artifact, and the run did not write it
)
