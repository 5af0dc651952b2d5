package store

import (
	"cmp"
	"slices"

	"github.com/acrec/acrec/bus/archive"
	"github.com/acrec/acrec/bus/internal/runfile"
	"github.com/acrec/acrec/guard/token"
)

// IDs returns the ids of the sealed and the live runs, in order. It reads none of them.
func (s *Store) IDs() ([]string, error) {
	live, err1 := names(s.liveDir(), "", "")
	sealed, err2 := names(s.runsDir(), "", archive.Extension)
	ids := slices.DeleteFunc(slices.Concat(live, sealed), func(id string) bool { return !runfile.ValidID(id) })
	slices.Sort(ids)
	return slices.Compact(ids), cmp.Or(err1, err2)
}

// Find lists the run with an id, which may be any text.
func (s *Store) Find(id string, trust token.Trust) (archive.Entry, bool) {
	switch {
	case !runfile.ValidID(id):
		return archive.Entry{}, false
	case s.sealed(id):
		return archive.Open(s.Path(id)).Entry(trust), true
	default:
		return s.unsealedEntry(id, trust)
	}
}
