package model

import (
	"fmt"
	"hash/maphash"
)

// A service that replaces itself, by exec or by forking and leaving, has a line of ancestors
// with no end. This file keeps such lines short.

const (
	// WholeDepth is the number of generations, of processes or of programs, that are always kept as they were.
	WholeDepth = 64
	// maxDepth bounds a line of programs that keep differing.
	maxDepth = 1024
)

// shortenAncestry gives a program an earlier parent in place of its own, if the two are alike
// and nothing new ran between them. A policy's `under` then finds the same programs as before.
func (m *Model) shortenAncestry(s *Step, p *Program) {
	parent := p.Parent
	if parent == nil {
		return
	}
	if parent.depth >= WholeDepth {
		p.Parent = earliestAlike(parent)
	}
	if p.Parent.depth >= maxDepth {
		for p.Parent.depth > maxDepth/2 {
			p.Parent = p.Parent.Parent
		}
		m.doubt(s, p, fmt.Sprintf("more than %d different programs started one another, and acrec does not remember them all", maxDepth))
	}
	p.depth = p.Parent.depth + 1
}

func earliestAlike(p *Program) *Program {
	p.compareWithAncestors()
	found := p
	for up := p; up.repeats; {
		if up = up.Parent; up.likeness == p.likeness {
			found = up
		}
	}
	return found
}

var likenessSeed = maphash.MakeSeed()

// compareWithAncestors notes whether a program repeats one above it. Arguments may differ in their digits, as counters and pids do.
func (p *Program) compareWithAncestors() {
	if p.likeness != 0 {
		return
	}
	var h maphash.Hash
	h.SetSeed(likenessSeed)
	maphash.WriteComparable(&h, struct {
		program, script, role any
		phase                 agentPhase
	}{p.who.Program, p.who.Script, p.Role, p.agent.phase})
	for _, arg := range p.Argv {
		for _, c := range []byte(arg + "\x00") {
			if c < '0' || c > '9' {
				h.WriteByte(c)
			}
		}
	}
	p.likeness = h.Sum64()
	for up := p.Parent; up != nil && up.depth >= WholeDepth && !p.repeats; up = up.Parent {
		p.repeats = up.likeness == p.likeness
	}
}

// skipEndedAncestors takes those that have ended out of a long line of processes.
func (p *Process) skipEndedAncestors() {
	for ; p.depth > WholeDepth; p = p.Parent {
		kept := p.Parent
		for kept.depth > WholeDepth && kept.Exit != nil {
			kept = kept.Parent
		}
		// The skipped ones let go of each other too, since a Program may hold on to one.
		for skipped := p; skipped != kept; {
			next := skipped.Parent
			skipped.Parent, skipped = kept, next
		}
	}
}
