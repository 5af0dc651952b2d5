package wire

import "github.com/acrec/acrec/bus/event"

// Search asks what a hub's index knows of its runs: Question, Cursor -> Index, Cursor, More.
const Search Verb = "search"

// MaxQuestion bounds the size of a search's question.
const MaxQuestion = 16 << 10

// An IndexPage is some of the runs of a hub's index. A run that is on no page must be fetched to be searched.
type IndexPage struct {
	Runs []Indexed `cbor:"1,keyasint,omitempty"`
	// Tokens are the enrolments under which those runs arrived.
	Tokens []IndexedToken `cbor:"2,keyasint,omitempty"`
	// Backlog counts the sealed runs that the hub is still going to index.
	Backlog int `cbor:"3,keyasint,omitempty"`
}

// An IndexedToken is as in a Record.
type IndexedToken struct {
	Token   string `cbor:"1,keyasint"`
	Revoked bool   `cbor:"2,keyasint,omitempty"`
}

// Indexed describes a run that a hub has checked against its seal, and read.
type Indexed struct {
	Run Name `cbor:"1,keyasint"`
	// Token is a place in the page's Tokens.
	Token  int        `cbor:"2,keyasint,omitempty"`
	Signer string     `cbor:"3,keyasint"`
	Head   string     `cbor:"4,keyasint"`
	Count  uint64     `cbor:"5,keyasint"`
	Ended  event.Time `cbor:"6,keyasint,omitempty"`
	// RuledOut means that the run's events hold no match. Coverage says what they may lack.
	RuledOut bool     `cbor:"7,keyasint,omitempty"`
	Coverage Coverage `cbor:"8,keyasint,omitzero"`
}

// Coverage has a run's gaps, and says whether it holds digests.
type Coverage struct {
	Gaps       []event.Gap `cbor:"1,keyasint,omitempty"`
	HasDigests bool        `cbor:"2,keyasint,omitempty"`
}
