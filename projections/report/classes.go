package report

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/projections/internal/model"
)

// A class is a sort of event. Each is sampled apart, so that a million reads
// cannot crowd out the one write.
type class string

const (
	classProof   class = "forbidden"
	classDenied  class = "denied"
	classClaim   class = "claim"
	classProcess class = "process"
	classNetwork class = "network"
	classChange  class = "change"
	classRead    class = "read"
	classOther   class = "other"
	classRoutine class = "routine"
)

func classify(s *model.Step, isProof bool, notable func(*model.Step) bool) class {
	switch {
	case isProof:
		return classProof
	case s.Kind == event.KindClaim:
		return classClaim
	case s.Outcome == event.Denied:
		return classDenied
	case !notable(s):
		return classRoutine
	default:
		return kindOf(s)
	}
}

// kindOf says what an event did, whatever came of it and however it is judged.
func kindOf(s *model.Step) class {
	switch {
	case s.Kind == event.KindClaim:
		return classClaim
	case s.Kind == event.KindExec, s.Kind == event.KindExit, s.Kind == event.KindFork:
		return classProcess
	case s.Kind == event.KindNet:
		return classNetwork
	case s.Kind != event.KindFile:
		return classOther
	case slices.ContainsFunc(s.Accesses, func(a model.Access) bool { return a.Action.Changes() }):
		return classChange
	default:
		return classRead
	}
}

// secondKindOf names another filter that must show an event. An open may both read and write, and
// an interpreter's read runs a script. A rename counts as a read only if it is forbidden.
func secondKindOf(s *model.Step, isProof bool) class {
	reads := func(a model.Access) bool { return a.Action == model.Read && (isProof || !a.Indirect) }
	switch {
	case s.Is(model.RanScript):
		return classProcess
	case kindOf(s) == classChange && slices.ContainsFunc(s.Accesses, reads):
		return classRead
	default:
		return ""
	}
}

// A rank says how much an event adds to those before it. A sample keeps the lowest ranks first.
type rank int

const (
	// rankRare is a program's first access to a folder, and the first of anything that is no file or claim.
	rankRare rank = iota
	rankDistinct
	rankDistinctRoutine
	rankRepeat
)

// maxRemembered bounds a ranker's memory. Past it, a repeat may be taken for a new access.
const maxRemembered = 1 << 20

// A ranker remembers the accesses of a run by their hashes.
type ranker struct {
	seed maphash.Seed
	seen map[uint64]struct{}
}

func newRanker() *ranker { return &ranker{maphash.MakeSeed(), map[uint64]struct{}{}} }

// rank takes two events as one access if the same program did the same to the same target, with the same outcome.
func (r *ranker) rank(s *model.Step, c class) rank {
	target, isAccess := targetOf(s)
	switch {
	case s.Kind == event.KindFork, s.Kind == event.KindExit && c == classRoutine:
		return rankRepeat
	case !isAccess:
		return rankDistinct
	}
	act := r.mix(uint64(s.Op)<<48|uint64(s.Access)<<32|uint64(s.Errno)<<16|uint64(s.Outcome), string(c))
	if s.Program != nil {
		act = r.mix(act, s.Program.Path)
	}
	switch {
	case !r.isNew(r.mix(act, target)):
		return rankRepeat
	case c == classRoutine:
		return rankDistinctRoutine
	case c == classClaim:
		return rankDistinct
	case c != classRead && c != classChange, r.isNew(r.mix(act, s.Path[:strings.LastIndexByte(s.Path, '/')+1])):
		return rankRare
	default:
		return rankDistinct
	}
}

func targetOf(s *model.Step) (target string, ok bool) {
	switch {
	case s.Kind == event.KindFile:
		return s.Path + s.To, true
	case s.Exec != nil:
		return s.Path + strings.Join(s.Exec.Argv, "\x00"), true
	case s.Net != nil && s.Op == event.OpAccept:
		return s.Net.Local, true // each client has a port of its own
	case s.Net != nil:
		return s.Net.Question + s.Net.Address, true
	case s.Privilege != nil:
		return s.Privilege.Call + s.Privilege.Args + s.Path, true
	case s.Claim != nil:
		return s.Claim.Actor + s.Claim.Action + s.Claim.Target, true
	default:
		return "", false
	}
}

// mix adds text to a hash.
func (r *ranker) mix(hash uint64, text string) uint64 {
	const prime = 1099511628211 // that of FNV
	return hash*prime + maphash.String(r.seed, text)
}

func (r *ranker) isNew(hash uint64) bool {
	_, seen := r.seen[hash]
	if !seen && len(r.seen) < maxRemembered {
		r.seen[hash] = struct{}{}
	}
	return !seen
}
