package search

import (
	"path"
	"slices"

	"github.com/acrec/acrec/bus/event"
	"github.com/acrec/acrec/guard/policy"
	"github.com/acrec/acrec/projections/internal/model"
	"github.com/acrec/acrec/projections/internal/model/audit"
)

// Coverage says how far a run's own events can be relied on to hold a match.
type Coverage struct {
	// Gaps has one gap of each sort. Whether the run is live, interrupted or untrusted is for its reader to add.
	Gaps []event.Gap `json:"gaps,omitempty"`
	// HasDigests means that the run was made with --artifact.
	HasDigests bool `json:"has_digests,omitempty"`
}

// read folds one stored run. Indexing and matching both go through it, so they see the same steps.
func read(run event.Run, see func(*model.Step)) (c Coverage) {
	m := model.New(run)
	m.Hindsight = audit.Hindsight(run)
	for _, s := range m.Inherited() {
		see(s)
	}
	m.OnStep(func(s *model.Step) {
		if len(s.Accesses) > 0 || s.Digest != nil {
			c.see(s)
			see(s)
		}
	})
	m.Read()
	for _, gap := range m.Gaps.All {
		if !canHide(&run, &gap.Gap) {
			continue
		}
		hiding := gap.Gap
		// A file whose use was not seen was not hashed.
		if c.HasDigests && hiding.Affects(event.Files, event.Execs) {
			hiding.Spoils = append(slices.Clip(hiding.Spoils), event.Digests)
		}
		c.add(hiding)
	}
	return c
}

// neverHashed are the files that have no content, or none that the run used or made.
var neverHashed = []event.Unhashed{event.UnhashedSpecial, event.UnhashedNotWritten}

func (c *Coverage) see(s *model.Step) {
	unresolved := func(reason string, spoils event.Evidence) {
		c.add(event.Gap{Kind: event.GapUnresolved, Reason: reason, Spoils: []event.Evidence{spoils}})
	}
	switch {
	case s.Digest != nil:
		if c.HasDigests = true; s.Digest.SHA256 == "" && !slices.Contains(neverHashed, s.Digest.Unhashed) {
			unresolved("some files have no digest, such as "+s.Path, event.Digests)
		}
	case s.Kind == event.KindFile && !s.Unsuccessful():
		if s.Flags&event.Cut != 0 || !path.IsAbs(s.Path) {
			unresolved("a program reached a file whose whole path is not known", event.Files)
		}
	}
}

func (c *Coverage) add(gap event.Gap) {
	isAlike := func(other event.Gap) bool { return other.Kind == gap.Kind && slices.Equal(other.Spoils, gap.Spoils) }
	if !slices.ContainsFunc(c.Gaps, isAlike) {
		c.Gaps = append(c.Gaps, gap)
	}
}

// canHide reports whether a gap is of something that happened and was not recorded here or in a later segment.
// A command that was cut short is recorded as far as it got.
func canHide(run *event.Run, gap *event.Gap) bool {
	switch gap.Kind {
	case event.GapLive, event.GapInterrupted, event.GapUntrusted, event.GapAgent:
		return false
	case event.GapSurvivors:
		isFollowed := run.GoesOn() && slices.Contains(gap.Spoils, event.Everything)
		return !isFollowed
	default:
		isLeftToNext := run.GoesOn() && run.End.LeavesOpen(gap)
		return !gap.Kind.Unfinished() && !isLeftToNext
	}
}

var nobody = &policy.Who{Role: policy.RoleCommand}

// whoOf is the process that made a step.
func whoOf(s *model.Step) *policy.Who {
	if who := s.Who(); who != nil && who.Role != "" {
		return who
	}
	return nobody
}

// startedBy is the program that an exec asks for, or nil. A program's start is its act too, since it may make no other.
func startedBy(s *model.Step) *policy.Who {
	if s.Next == nil {
		return nil
	}
	return (&model.Step{Program: s.Next}).Who()
}

// movesAllBelow reports whether an access also changes what the paths beneath its own lead to.
func movesAllBelow(a *model.Access) bool { return a.Below || a.How == model.MadeSymlink }
